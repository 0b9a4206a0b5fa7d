package document

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tempcache/tempcache/internal/sharing"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

const readSize = 64 << 10

// An input is a stream of JSON tokens that knows its line. It reads a table's
// files in turn, with the same buffers.
type input struct {
	jsontext.Decoder
	ctx      context.Context
	encoding text.Encoding

	path   string
	file   *os.File      // nil for YAML
	buffer *bufio.Reader // of file
	text   io.Reader     // the file as JSON in UTF-8

	readErr error // as it was before the decoder wrapped it

	// The last YAML file as JSON, kept because parsing it is most of the work.
	yamlPath string
	yamlJSON []byte

	// window is what the decoder has been given, from offset on. Lines have been
	// counted up to window[counted].
	window  []byte
	offset  int64
	counted int
	breaks  int
}

func newInput(ctx context.Context, encoding text.Encoding) *input {
	return &input{ctx: ctx, encoding: encoding, buffer: bufio.NewReaderSize(nil, readSize)}
}

func (in *input) open(path string) (err error) {
	in.path = path
	if !isYAML(path) {
		if in.file, err = sharing.Open(path); err != nil {
			return loader.Unavailable("%w", err)
		}
	} else if path != in.yamlPath {
		in.yamlPath = path
		in.yamlJSON, err = readYAML(in.ctx, path, in.encoding)
	}
	return err
}

func (in *input) close() {
	if in.file != nil {
		in.file.Close()
		in.file = nil
	}
}

// rewind goes to the start of the open file.
func (in *input) rewind() {
	if in.file == nil {
		in.text = bytes.NewReader(in.yamlJSON)
	} else {
		in.buffer.Reset(io.NewSectionReader(in.file, 0, math.MaxInt64))
		in.text = in.encoding.Decode(in.buffer)
	}
	in.window, in.offset, in.counted, in.breaks = in.window[:0], 0, 0, 0
	// We find repeated names ourselves, since the decoder cannot say where the first one was.
	in.Reset(in, jsontext.AllowDuplicateNames(true))
}

// Read feeds the decoder.
func (in *input) Read(p []byte) (int, error) {
	n, err := in.read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		in.readErr = err
	}
	return n, err
}

func (in *input) read(p []byte) (int, error) {
	if err := in.ctx.Err(); err != nil {
		return 0, err
	}
	line := in.line()
	if in.counted > 0 {
		in.window = append(in.window[:0], in.window[in.counted:]...)
		in.offset, in.counted = in.offset+int64(in.counted), 0
	}
	if len(in.window) > layout.MaxRecordSize {
		return 0, fatal(in.place(line), "%v", layout.ErrRecordTooLarge) // The decoder would buffer a token of any size.
	}
	n, err := io.ReadFull(in.text, p) // Each short read makes the decoder move its buffer.
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	} else if err != nil && !errors.Is(err, io.EOF) {
		return 0, loader.Unavailable("%w", err)
	}
	recent := max(0, len(in.window)-utf8.UTFMax) // A character may straddle two reads.
	in.window = append(in.window, p[:n]...)
	if in.encoding != "" {
		if at := bytes.Index(in.window[recent:], undecodable); at >= 0 {
			return 0, fatal(linePlace(in.path, in.lineAt(recent+at)), "%s", notText(in.encoding))
		}
	}
	return n, err
}

// undecodable is what an encoding makes of bytes that are not valid in it.
var undecodable = []byte(string(utf8.RuneError))

func notText(e text.Encoding) string {
	if e == "" {
		return "the text is not UTF-8; save it as UTF-8, or name its encoding with --encoding"
	}
	return fmt.Sprintf("the text is not valid %s", e)
}

// line returns the line of the last token.
func (in *input) line() int {
	end := int(in.InputOffset() - in.offset)
	in.breaks += bytes.Count(in.window[in.counted:end], lineBreak)
	in.counted = end
	return in.breaks + 1
}

// lineAt returns the line of a byte of the window that is after the last token.
func (in *input) lineAt(i int) int {
	return in.breaks + 1 + bytes.Count(in.window[in.counted:max(i, in.counted)], lineBreak)
}

var lineBreak = []byte{'\n'}

// place names a line and the path of the last value, as in "items.json:14 (/3/price)".
func (in *input) place(line int) string { return pathPlace(in.path, line, in.StackPointer()) }

func linePlace(file string, line int) string { return file + ":" + strconv.Itoa(line) }

func pathPlace(file string, line int, path jsontext.Pointer) string {
	const longest = 80
	if path == "" {
		return linePlace(file, line)
	}
	shown := fmt.Sprintf("%.*q", longest, path)
	if shown = shown[1 : len(shown)-1]; utf8.RuneCountInString(string(path)) > longest {
		shown += "..."
	}
	return fmt.Sprintf("%s:%d (%s)", file, line, shown)
}

// enter reads the bracket that opens an array or an object, and leave the one that closes it.
func (in *input) enter() error {
	_, err := in.ReadToken()
	return err
}

func (in *input) leave() error { return in.enter() }

// more reports whether the open array or object goes on. After a mistake it
// does not, and leave returns the mistake.
func (in *input) more() bool {
	kind := in.PeekKind()
	return kind != ']' && kind != '}' && kind != 0
}

// atEnd reports whether the file has no more values.
func (in *input) atEnd() (bool, error) {
	if in.PeekKind() != 0 {
		return false, nil
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return true, err
	}
	return true, nil
}

// unquote returns the text of a string that the decoder has checked. It may be part of quoted.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	plain, _ := jsontext.AppendUnquote(nil, quoted)
	return plain
}
