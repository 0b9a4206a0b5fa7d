package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/ini.v1"

	"github.com/tempcache/tempcache/internal/anycase"
	"github.com/tempcache/tempcache/internal/dsn"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A serverINI is a Server.ini. Outside [TEMPCACHE], it is read as vbGORE reads it.
type serverINI struct {
	dir, path string // path is "" if the world has no Server.ini
	file      *ini.File
}

func readServerINI(dir string) (*serverINI, error) {
	dir = cmp.Or(dir, ".")
	path, err := anycase.Find(dir, "Server.ini")
	if err != nil || path == "" {
		return &serverINI{dir: dir, file: ini.Empty()}, err
	}
	data, err := text.ReadFile(path, text.MaxINISize)
	if err != nil {
		return nil, err
	}
	return parseServerINI(dir, path, data)
}

// parseServerINI leaves bytes as they are, as vbGORE does with a password's.
func parseServerINI(dir, path string, data []byte) (*serverINI, error) {
	content, err := io.ReadAll(text.Encoding("").Decode(bytes.NewReader(data)))
	content = bytes.TrimRight(content, "\x00\x1a") // Padding, and the end-of-file mark of DOS.
	if err == nil && bytes.Contains(content, []byte{0}) {
		err = errors.New("it holds NUL bytes; save it as UTF-8")
	}
	s := &serverINI{dir: dir, path: path}
	if err == nil {
		s.file, err = text.ParseINI(string(content))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// value returns the first value of a key, or "".
func (s *serverINI) value(section, key string) string {
	k, err := s.file.Section(section).GetKey(key)
	if err != nil {
		return ""
	}
	return k.Value()
}

func (s *serverINI) errorAt(section, key string, err error) error {
	return fmt.Errorf("%s: [%s] %s: %w", s.path, section, key, err)
}

// cutNumber reads the number that s starts with. As in Visual Basic, it ends at
// the first character that is not part of it.
func cutNumber(s string) (n int, rest string, ok bool) {
	s = strings.TrimSpace(s)
	rest = strings.TrimLeft(s, "0123456789")
	number, err := strconv.ParseUint(s[:len(s)-len(rest)], 10, 31)
	return int(number), strings.TrimSpace(rest), err == nil
}

// mysqlURL returns "" if there is no [MYSQL] section, or an empty one.
func (s *serverINI) mysqlURL() (string, error) {
	const section = "MYSQL"
	if len(s.file.Section(section).Keys()) == 0 {
		return "", nil
	}
	portText := cmp.Or(s.value(section, "Port"), "3306")
	port, _, ok := cutNumber(portText)
	if !ok || port > math.MaxUint16 {
		return "", s.errorAt(section, "Port", fmt.Errorf("%s is not a port number", text.Quote(portText)))
	}
	name := s.value(section, "Database")
	if name == "" {
		return "", s.errorAt(section, "Database", errors.New("it is missing"))
	}
	address := url.URL{
		Scheme: "mysql", User: url.UserPassword(cmp.Or(s.value(section, "User"), "root"), s.value(section, "Password")),
		Host: net.JoinHostPort(cmp.Or(s.value(section, "Host"), "127.0.0.1"), strconv.Itoa(port)),
		Path: "/" + name, RawPath: "/" + url.PathEscape(name),
	}
	if _, err := dsn.Parse(address.String()); err != nil {
		return "", s.errorAt(section, "Host or Database", errors.New("it is malformed; a value runs to the end of its line"))
	}
	return address.String(), nil
}

func (s *serverINI) startMaps() ([]int, error) {
	var ids []int
	for _, key := range []string{"StartPos", "ResPos"} {
		position := s.value("INIT", key)
		if position == "" {
			continue
		}
		id, _, ok := cutNumber(position)
		if !ok {
			return nil, s.errorAt("INIT", key, fmt.Errorf("%s is not map-x-y", text.Quote(position)))
		}
		ids = append(ids, id)
	}
	return slices.Compact(ids), nil
}

// addSettings adds each line under [TEMPCACHE] as if it were a flag.
func (s *serverINI) addSettings(to *settings) error {
	const section = "TEMPCACHE"
	for _, key := range s.file.Section(section).Keys() {
		for _, value := range key.ValueWithShadows() {
			line, err := s.parseLine(key.Name(), value)
			if err == nil {
				err = to.add(line)
			}
			if err != nil {
				return s.errorAt(section, firstWord(key.Name()), err)
			}
		}
	}
	return nil
}

// firstWord keeps a password out of the error for an address that lacks its DB=.
func firstWord(key string) string {
	if i := strings.IndexFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(" -_", r) }); i >= 0 {
		return key[:i] + "..."
	}
	return key
}

func (s *serverINI) parseLine(key, value string) (g Given, err error) {
	if !text.Valid(value) { // It would quietly match no name.
		return g, errors.New("its value is not valid text; save the file as UTF-8")
	}
	switch layout.Fold(key) {
	case "table":
		g.Tables = make([]loader.TableSpec, 1)
		g.Tables[0], err = loader.ParseTable(value)
	case "list":
		g.Lists = make([]loader.ListSpec, 1)
		g.Lists[0], err = loader.ParseList(value)
	case "skip":
		g.Skip = []string{value}
	case "type":
		g.Types = []string{value}
	case "index":
		g.Indexes = []string{value}
	case "ref":
		g.Refs = []string{value}
	case "db":
		g.DB = inFolder(s.dir, value)
	case "maps":
		g.MapDir = resolve(s.dir, value)
	case "blocked":
		g.Blocked = value
	case "exit":
		g.Exits = []string{value}
	case "encoding":
		g.Encoding = value
	case "codepage":
		g.CodePage = value
	case "decimal":
		g.Decimal, err = loader.ParseDecimal(value)
	case "shortrows":
		g.ShortRows, err = parseSwitch(value)
	case "recordsperfile":
		if g.RecordsPerFile, err = strconv.Atoi(value); err != nil || g.RecordsPerFile == 0 {
			err = fmt.Errorf("%s is not a number from 1 to %d", text.Quote(value), maxRecordsPerFile)
		}
	default:
		err = errors.New("unknown setting; there are Table, Skip, Type, List, Index, Ref, DB, Maps, Blocked, Exit, " +
			"Encoding, CodePage, Decimal, ShortRows and RecordsPerFile")
	}
	return g, err
}

func parseSwitch(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s is not true or false", text.Quote(value))
}
