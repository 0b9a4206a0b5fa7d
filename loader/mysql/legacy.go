package mysql

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/tempcache/tempcache/internal/text"
)

// A legacyText decodes the bytes of latin1 and ascii columns.
type legacyText struct {
	name    text.Encoding
	decoder *encoding.Decoder // nil if they really are latin1
}

func newLegacyText(encoding string) (*legacyText, error) {
	name, err := text.FindEncoding(encoding)
	if err != nil || name == "" || name == "windows-1252" {
		return &legacyText{}, err
	}
	e, err := htmlindex.Get(string(name))
	if err != nil {
		return nil, err
	}
	return &legacyText{name, e.NewDecoder()}, nil
}

// decode appends raw as UTF-8.
func (l *legacyText) decode(dst, raw []byte) ([]byte, error) {
	if l.decoder == nil {
		return appendLatin1(dst, raw), nil
	}
	dst, _, err := transform.Append(l.decoder, dst, raw)
	if err != nil || bytes.ContainsRune(dst, utf8.RuneError) && !bytes.Equal(dst, raw) {
		return dst, fmt.Errorf("%s is not %s text; is --encoding right?", text.Quote(string(raw)), l.name)
	}
	return dst, nil
}

// appendLatin1 decodes MySQL's latin1, which is windows-1252 with the five gaps filled.
func appendLatin1(dst, raw []byte) []byte {
	for _, b := range raw {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

func isASCII(text []byte) bool {
	var all byte
	for _, b := range text {
		all |= b
	}
	return all < utf8.RuneSelf
}
