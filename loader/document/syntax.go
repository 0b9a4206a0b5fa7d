package document

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A slip is a usual mistake in a file that was typed by hand.
type slip struct {
	pattern *regexp.Regexp
	cause   string
}

var (
	mergeConflict = slip{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "a merge conflict has not been resolved"}
	codeFence     = slip{regexp.MustCompile("^```"), "this is a Markdown code fence; remove it"}
)

// findSlip returns the cause of the first slip that text shows, or else otherwise.
func findSlip(slips []slip, text []byte, otherwise string) string {
	for _, s := range slips {
		if s.pattern.Match(text) {
			return s.cause
		}
	}
	return otherwise
}

// jsonSlips match the text from where the decoder stopped.
var jsonSlips = []slip{
	mergeConflict,
	codeFence,
	{regexp.MustCompile(`^(//|/\*|#)`), "JSON has no comments; remove this one, or use YAML"},
	{regexp.MustCompile(`^,\s*[\]}]`), "JSON allows no trailing comma; remove it"},
	{regexp.MustCompile(`^['‘’“”]`), `JSON puts text in straight double quotes (")`},
	{regexp.MustCompile(`^(NaN|-?Infinity)`), "JSON has no NaN or Infinity; write null or a number"},
	{regexp.MustCompile(`^(True|False|None|TRUE|FALSE|NULL)\b`), "JSON spells these words true, false and null"},
	{regexp.MustCompile(`^\x00`), "there is a zero byte; if the file is UTF-16, save it with a byte-order mark or as UTF-8"},
}

// explain gives a place and a cause to an error of the decoder. Others pass through.
func (in *input) explain(err error) error {
	if err != nil && in.readErr != nil {
		return in.readErr
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	at := int(min(max(syntax.ByteOffset-in.offset, 0), int64(len(in.window))))
	const enough = 64 // of the text ahead to tell a slip by
	ahead, _ := io.ReadAll(io.LimitReader(in.text, enough))
	cause := in.cause(syntax.Err, append(in.window[at:], ahead...))
	return fatal(pathPlace(in.path, in.lineAt(at), syntax.JSONPointer), "%s", cause)
}

func (in *input) cause(err error, rest []byte) string {
	switch cause := err.Error(); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "the file ends in the middle of a value; it is cut off, or a bracket or quote is not closed"
	case strings.Contains(cause, "max depth"):
		return tooDeep
	case startsWithBadByte(rest):
		return notText(in.encoding)
	default:
		return findSlip(jsonSlips, rest, cause)
	}
}

func startsWithBadByte(b []byte) bool {
	r, _ := utf8.DecodeRune(b)
	return r == utf8.RuneError && len(b) > 0 && !bytes.HasPrefix(b, undecodable)
}
