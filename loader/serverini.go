package loader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
	"gopkg.in/ini.v1"

	"github.com/tempcache/tempcache/layout"
)

type serverINI struct {
	dir, path string // path is "" if the world has no Server.ini
	file      *ini.File
}

func readServerINI(dir string) (*serverINI, error) {
	path, err := findName(dir, "Server.ini")
	if err != nil || path == "" {
		return &serverINI{dir: dir, file: ini.Empty()}, err
	}
	data, err := readFile(path, maxINISize)
	if err != nil {
		return nil, err
	}
	return parseServerINI(dir, path, data)
}

// parseServerINI leaves bytes as they are, as vbGORE does with a password's.
func parseServerINI(dir, path string, data []byte) (*serverINI, error) {
	text, err := io.ReadAll(textEncoding("").decode(bytes.NewReader(data)))
	if err == nil && bytes.Contains(bytes.TrimRight(text, "\x00"), []byte{0}) {
		err = errors.New("it holds NUL bytes; save it as UTF-8")
	}
	s := &serverINI{dir: dir, path: path}
	if err == nil {
		s.file, err = parseINI(string(text))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func (s *serverINI) value(section, key string) string {
	return s.file.Section(section).Key(key).Value()
}

func (s *serverINI) errorAt(section, key string, err error) error {
	return fmt.Errorf("%s: [%s] %s: %w", s.path, section, key, err)
}

// database returns nil if there is no [MYSQL] section, or an empty one.
func (s *serverINI) database() (*database, error) {
	if len(s.file.Section("MYSQL").Keys()) == 0 {
		return nil, nil
	}
	port := cmp.Or(s.value("MYSQL", "Port"), "3306")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, s.errorAt("MYSQL", "Port", fmt.Errorf("%s is not a port number", quote(port)))
	}
	cfg := mysql.NewConfig()
	cfg.User, cfg.Passwd = cmp.Or(s.value("MYSQL", "User"), "root"), s.value("MYSQL", "Password")
	cfg.Net, cfg.Addr = "tcp", net.JoinHostPort(cmp.Or(s.value("MYSQL", "Host"), "127.0.0.1"), port)
	if cfg.DBName = s.value("MYSQL", "Database"); cfg.DBName == "" {
		return nil, s.errorAt("MYSQL", "Database", errors.New("it is missing"))
	}
	return &database{cfg}, nil
}

func (s *serverINI) startMaps() ([]int, error) {
	var ids []int
	for _, key := range []string{"StartPos", "ResPos"} {
		position := s.value("INIT", key)
		if position == "" {
			continue
		}
		first, _, _ := strings.Cut(position, "-")
		id, ok := parseID(first)
		if !ok {
			return nil, s.errorAt("INIT", key, fmt.Errorf("%s is not map-x-y", quote(position)))
		}
		ids = append(ids, id)
	}
	return slices.Compact(ids), nil
}

// A MapFilter is a set of map ids, as inclusive ranges. Nil has every id.
type MapFilter [][2]int

// Has reports whether id is in the set.
func (f MapFilter) Has(id int) bool {
	return f == nil || slices.ContainsFunc(f, func(r [2]int) bool { return r[0] <= id && id <= r[1] })
}

func (s *serverINI) servedMaps(server int) (MapFilter, error) {
	if server == 0 {
		return nil, nil
	}
	if s.path == "" {
		return nil, fmt.Errorf("server %d: there is no Server.ini in %s to say which maps it has", server, s.dir)
	}
	section := "SERVER" + strconv.Itoa(server)
	var filter MapFilter
	list := strings.Join(s.file.Section(section).Key("Map").ValueWithShadows(), ",")
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		} else if item == "*" {
			item = "0-" + strconv.Itoa(layout.MaxID)
		}
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		low, lowOK := parseID(from)
		high, highOK := parseID(to)
		if !lowOK || !highOK || low > high {
			return nil, s.errorAt(section, "Map", fmt.Errorf("%s is not *, a map number or a range such as 5-10", quote(item)))
		}
		filter = append(filter, [2]int{low, high})
	}
	if filter == nil {
		return nil, s.errorAt(section, "Map", errors.New("it is missing"))
	}
	return filter, nil
}

func parseID(s string) (int, bool) {
	id, err := strconv.ParseUint(strings.TrimSpace(s), 10, 31)
	return int(id), err == nil
}

// applySettings gives cfg the settings under [TEMPCACHE] that it does not have.
func (s *serverINI) applySettings(cfg *Config) error {
	var file Config
	for _, key := range s.file.Section("TEMPCACHE").Keys() {
		for _, value := range key.ValueWithShadows() {
			if err := file.set(key.Name(), value); err != nil {
				return s.errorAt("TEMPCACHE", key.Name(), err)
			}
		}
	}
	cfg.Tables, cfg.Lists = slices.Concat(file.Tables, cfg.Tables), slices.Concat(file.Lists, cfg.Lists)
	cfg.Encoding, cfg.CodePage = cmp.Or(cfg.Encoding, file.Encoding), cmp.Or(cfg.CodePage, file.CodePage)
	cfg.Decimal, cfg.RecordsPerFile = cmp.Or(cfg.Decimal, file.Decimal), cmp.Or(cfg.RecordsPerFile, file.RecordsPerFile)
	return nil
}

func (cfg *Config) set(key, value string) (err error) {
	switch layout.Fold(key) {
	case "table":
		var t TableSpec
		t, err = ParseTable(value)
		cfg.Tables = append(cfg.Tables, t)
	case "list":
		var l ListSpec
		l, err = ParseList(value)
		cfg.Lists = append(cfg.Lists, l)
	case "encoding":
		_, err = findEncoding(value)
		cfg.Encoding = value
	case "codepage":
		_, err = findEncoding(value)
		cfg.CodePage = value
	case "decimal":
		cfg.Decimal, err = ParseDecimal(value)
	case "recordsperfile":
		if cfg.RecordsPerFile, _ = parseID(value); cfg.RecordsPerFile == 0 {
			err = fmt.Errorf("%s is not a number from 1 to %d", quote(value), maxRecordsPerFile)
		}
	default:
		err = errors.New("unknown setting; there are Table, List, Encoding, CodePage, Decimal and RecordsPerFile")
	}
	return err
}
