// Package text reads text files as people save them, and quotes their values in messages.
package text

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/ini.v1"

	"github.com/tempcache/tempcache/internal/sharing"
)

// An Encoding is the canonical name of an encoding, or "" for UTF-8 by default.
type Encoding string

// FindEncoding takes a name such as windows-1251, or a code page's bare number.
func FindEncoding(name string) (Encoding, error) {
	if name == "" {
		return "", nil
	}
	for _, label := range []string{name, "windows-" + name, codePages[name]} {
		if e, err := htmlindex.Get(label); err == nil {
			canonical, err := htmlindex.Name(e)
			return Encoding(canonical), err
		}
	}
	return "", fmt.Errorf("unknown encoding %s; try utf-8, windows-1252, windows-1251, shift_jis or the like", Quote(name))
}

// codePages are the Windows code pages whose names are not windows-NUMBER.
var codePages = map[string]string{"932": "shift_jis", "936": "gbk", "950": "big5", "65001": "utf-8"}

// Decode returns r as UTF-8. A byte-order mark overrides the encoding. Bytes
// that are not valid in it are left for Valid to find.
func (e Encoding) Decode(r io.Reader) io.Reader {
	var decoder transform.Transformer = transform.Nop
	if e != "" {
		encoding, _ := htmlindex.Get(string(e)) // The name came from htmlindex.
		decoder = encoding.NewDecoder()
	}
	return transform.NewReader(r, unicode.BOMOverride(decoder))
}

// Valid reports whether s came through decoding whole.
func Valid(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, string(utf8.RuneError)) }

// MaxINISize is hundreds of times any real Server.ini or .dat.
const MaxINISize = 1 << 20

// ReadFile reads a file, unless it is larger than limit.
func ReadFile(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is %d bytes; the limit is %s", path, info.Size(), humanize.IBytes(uint64(limit)))
	}
	return sharing.ReadFile(path)
}

// ParseINI reads INI text as Windows does: a value runs to the end of its line,
// and lines that make no sense, such as vbGORE's comments, are skipped.
func ParseINI(text string) (*ini.File, error) {
	var kept strings.Builder
	for line := range strings.FieldsFuncSeq(text, IsLineBreak) {
		line = strings.TrimSpace(line)
		key, value, isKey := strings.Cut(line, "=")
		switch value = strings.TrimSpace(value); {
		case strings.HasPrefix(line, "["):
			if name, _, closed := strings.Cut(line[1:], "]"); closed && strings.TrimSpace(name) != "" {
				fmt.Fprintf(&kept, "[%s]\n", strings.TrimSpace(name))
			}
		case !isKey || strings.IndexAny(key, "/'\"`") == 0:
		case strings.HasPrefix(value, "`") || strings.HasPrefix(value, `"""`):
			fmt.Fprintf(&kept, "%s=`%s`\n", key, value) // ini would take it for the start of a multi-line value.
		default:
			kept.WriteString(line + "\n")
		}
	}
	f, err := ini.LoadSources(ini.LoadOptions{
		Insensitive: true, SkipUnrecognizableLines: true, IgnoreInlineComment: true,
		IgnoreContinuation: true, AllowShadows: true, AllowDuplicateShadowValues: true, KeyValueDelimiters: "=",
	}, []byte(kept.String()))
	if err != nil {
		return nil, errNotINI // ini's own error repeats the line, which may hold a password.
	}
	return f, nil
}

var errNotINI = errors.New("it is not INI text")

// IsLineBreak reports whether r ends a line.
func IsLineBreak(r rune) bool { return r == '\r' || r == '\n' }

// Quote shows a value from a source in a message.
func Quote(value string) string {
	const longest = 40
	if len(value) > longest {
		return fmt.Sprintf("%.*q...", longest, value)
	}
	return strconv.Quote(value)
}

// Name shows a column's name in a message, quoted only if it needs to be.
func Name(name string) string {
	if quoted := Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
