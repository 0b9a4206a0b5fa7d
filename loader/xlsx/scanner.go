package xlsx

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
)

// maxText bounds a tag or a cell's text. Excel's own limit is 32,767 characters.
const maxText = 1 << 20

var errTooLong = errors.New("it has a cell or a tag over the limit of 1 MiB")

// A scanner walks a part's XML without building it.
type scanner struct {
	ctx     context.Context
	part    io.ReadCloser
	decoder *xml.Decoder
	read    int // since the current token started
	depth   int // of open elements

	name       string // of the element that next stopped at
	attributes []xml.Attr
}

func newScanner(ctx context.Context, f *zip.File) (*scanner, error) {
	part, err := f.Open()
	if err != nil {
		return nil, err
	}
	s := &scanner{ctx: ctx, part: part}
	s.decoder = xml.NewDecoder(bufio.NewReaderSize(s, 32<<10))
	return s, nil
}

func (s *scanner) close() { s.part.Close() }

// Read feeds the decoder, which would gather a token of any size.
func (s *scanner) Read(p []byte) (int, error) {
	if s.read > maxText {
		return 0, errTooLong
	} else if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.part.Read(p)
	s.read += n
	return n, err
}

// token returns io.EOF only after a whole document.
func (s *scanner) token() (xml.Token, error) {
	s.read = 0
	t, err := s.decoder.RawToken()
	switch t := t.(type) {
	case xml.StartElement:
		s.name, s.attributes = t.Name.Local, t.Attr
		s.depth++
	case xml.EndElement:
		s.depth--
	}
	switch {
	case err == nil || errors.Is(err, errTooLong) || errors.Is(err, io.EOF) && s.depth == 0:
		return t, err
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is damaged: its XML is cut short")
	}
	return nil, fmt.Errorf("it is damaged: %s", text.Quote(err.Error()))
}

// next moves to the start of the next element.
func (s *scanner) next() error {
	for {
		t, err := s.token()
		if _, started := t.(xml.StartElement); started || err != nil {
			return err
		}
	}
}

// nextIn moves to the next element inside the one at this depth, and reports whether there is one.
func (s *scanner) nextIn(depth int) (bool, error) {
	for s.depth >= depth {
		t, err := s.token()
		if _, started := t.(xml.StartElement); started || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

func (s *scanner) attribute(name string) string {
	for _, a := range s.attributes {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// text reads to the end of the current element, and returns all the text in it.
func (s *scanner) text() (all string, err error) {
	var later strings.Builder // Nearly always, there is one piece.
	for depth := s.depth; s.depth >= depth; {
		t, err := s.token()
		if piece, isText := t.(xml.CharData); isText && all == "" {
			all = string(piece)
		} else if later.Write(piece); later.Len() > maxText {
			err = errTooLong
		}
		if err != nil {
			return "", err
		}
	}
	return all + later.String(), nil
}

// richText reads to the end of a string's element, and joins its runs.
func (s *scanner) richText() (string, error) {
	var all strings.Builder
	for depth := s.depth; ; {
		more, err := s.nextIn(depth)
		if !more {
			return unescape(all.String()), err
		}
		if name := s.name; name == "t" || name == "rPh" { // The second is how to pronounce it.
			run, err := s.text()
			if name == "t" {
				all.WriteString(run)
			}
			if err != nil {
				return "", err
			} else if all.Len() > maxText {
				return "", errTooLong
			}
		}
	}
}

var escaped = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape restores the characters that XML cannot hold, and makes line breaks what they are in CSV.
func unescape(s string) string {
	if strings.Contains(s, "_x") {
		s = escaped.ReplaceAllStringFunc(s, func(code string) string {
			r, _ := strconv.ParseUint(strings.Trim(code, "_x"), 16, 16)
			return string(rune(r))
		})
	}
	return strings.ReplaceAll(s, "\r\n", "\n")
}
