package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
	"github.com/tempcache/tempcache/persist/internal/shape"
)

// A Record is a row as it is exported. It has a Version and a Value or, if the
// row is damaged, only its Raw bytes.
type Record struct {
	Key     string          `json:"key"`
	Version int             `json:"version,omitzero"`
	Value   json.RawMessage `json:"value,omitzero"`
	Raw     []byte          `json:"raw,omitzero"`
}

const (
	maxFile = 1 << 30
	maxRow  = 2 * shape.MaxSize // leaves room for fields kept for another version
)

func recordOf(r backend.Row) Record {
	v, err := row.ParseValue(r.Value)
	if err != nil {
		return Record{Key: r.Key, Raw: append([]byte{}, r.Value...)}
	}
	return Record{Key: r.Key, Version: v.Version, Value: v.JSON}
}

func (r Record) stored() []byte {
	if r.Raw != nil {
		return r.Raw
	}
	return row.Value{Version: r.Version, JSON: r.Value}.Bytes()
}

// line is printable ASCII. That survives any code page, as PowerShell's ">" needs,
// and keeps players' text from controlling a terminal.
func (r Record) line() []byte {
	var plain bytes.Buffer
	e := json.NewEncoder(&plain)
	e.SetEscapeHTML(false)
	_ = e.Encode(r) // Value has been parsed as JSON.
	line := make([]byte, 0, plain.Len())
	for _, c := range plain.String() {
		if c <= '~' {
			line = append(line, byte(c))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return line
}

// escapes matches a run of \u escapes past ASCII, or an escaped backslash, which
// must not be taken for the start of one.
var escapes = regexp.MustCompile(`(?i)\\\\|(\\u(00[89a-f].|0[1-9a-f]..|[1-9a-f]...))+`)

// unescape undoes [Record.line]'s escapes, so that a value keeps its size.
func unescape(value []byte) []byte {
	return escapes.ReplaceAllFunc(value, func(escaped []byte) []byte {
		var text string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escaped), &text) != nil || strings.ContainsAny(text, "\\\ufffd") {
			return escaped // A backslash, or half of a surrogate pair.
		}
		return []byte(text)
	})
}

// Parse reads what [Export] wrote, perhaps edited: a record may be spread over
// several lines. It refuses an export that has lost lines. Errors begin
// with name and a line number.
func Parse(name string, r io.Reader) ([]Record, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s: larger than 1 GiB; split it between lines", name)
	}

	var records []Record
	var frames frameChecker
	lines := map[string]int{}
	for line := 1; ; {
		rest := bytes.TrimLeft(data, " \t\r\n")
		line += bytes.Count(data[:len(data)-len(rest)], []byte("\n"))
		switch {
		case len(rest) > 0:
		case frames.open:
			return nil, fmt.Errorf("%s:%d: %w", name, line, errCutShort)
		case len(records) == 0 && !frames.seen:
			return nil, fmt.Errorf("%s: there are no records; did the export fail?", name)
		default:
			return records, nil
		}
		o, length, err := parseObject(rest)
		switch {
		case err != nil:
		case o.isFrame():
			err = frames.add(o.frame)
		case lines[o.Key] != 0:
			err = fmt.Errorf("%s is also on line %d", o.Key, lines[o.Key])
		default:
			records, lines[o.Key] = append(records, o.Record), line
			frames.records++
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(rest[:max(syntax.Offset-1, 0)], []byte("\n"))
			err = fmt.Errorf("not valid JSON: %w", err)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
		line, data = line+bytes.Count(rest[:length], []byte("\n")), rest[length:]
	}
}

// An object is a record or a line of a frame.
type object struct {
	Record
	frame
}

func (o object) isFrame() bool { return o.Key == "" && o.frame != frame{} }

func parseObject(data []byte) (r object, length int, err error) {
	if data[0] != '{' {
		return r, 0, errors.New(`expected a record such as {"key":"global/motd","version":1,"value":"Hello"}`)
	}
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	err = d.Decode(&r)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return r, 0, fmt.Errorf(`%q is a JSON %.40s: "version" is a whole number, and "key" and "raw" are strings`, wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		return r, 0, errors.New("the file ends in the middle of this record")
	} else if err != nil {
		return r, 0, err
	}
	length = int(d.InputOffset())
	if !utf8.Valid(data[:length]) {
		return r, 0, errors.New("not valid UTF-8; save the file as UTF-8")
	}
	if name, ok := repeatedField(data[:length]); ok {
		return r, 0, fmt.Errorf("%.20q is given twice in one record", name)
	}
	if r.isFrame() {
		return r, length, nil
	}

	path, err := row.ParseKey(r.Key)
	if err != nil {
		return r, 0, fmt.Errorf("key %.80q: %w", r.Key, err)
	}
	r.Key = path.String()
	if err := r.tidy(); err != nil {
		return r, 0, fmt.Errorf("%s: %w", r.Key, err)
	}
	return r, length, nil
}

// repeatedField looks through a valid JSON object. Decoding keeps the last of
// each field, which would drop one of two records that an edit has run together.
func repeatedField(object []byte) (name string, found bool) {
	d := json.NewDecoder(bytes.NewReader(object))
	var seen []string
	for _, _ = d.Token(); d.More(); _ = d.Decode(new(json.RawMessage)) {
		token, _ := d.Token()
		name, _ := token.(string)
		if name = strings.ToLower(name); slices.Contains(seen, name) {
			return name, true
		}
		seen = append(seen, name)
	}
	return "", false
}

// tidy checks r's value, and takes out an editor's white space.
func (r *Record) tidy() error {
	if r.Raw == nil {
		if err := (row.Value{Version: r.Version, JSON: r.Value}).Check(); err != nil {
			return err
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, r.Value); err != nil {
			return err
		}
		r.Value = unescape(compact.Bytes())
	} else if r.Value != nil || r.Version != 0 {
		return errors.New(`give either "raw", or "version" and "value"`)
	}
	if len(r.Raw)+len(r.Value) > maxRow {
		return errors.New("the value is larger than 8 MiB")
	}
	return nil
}
