package document

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/loader"
)

// The parser holds a whole document as nodes, at some 250 bytes each. An ordinary
// file meets the limit of size first, and a dense one such as [1,1,1] that of marks.
const (
	maxYAMLSize  = 8 << 20
	maxYAMLMarks = 1_000_000
	splitAdvice  = "split larger YAML into a folder of files, or use JSON"
)

// readYAML returns a file's documents as JSON values, each part on the line that it came from.
func readYAML(ctx context.Context, path string, encoding text.Encoding) ([]byte, error) {
	source, err := readYAMLText(path, encoding)
	if err != nil {
		return nil, err
	}
	w := &rewriter{path: path, line: 1, limit: min(freeExpansion+expansionFactor*len(source), maxExpansion)}
	unread := bytes.NewReader(source)
	for document, err := range documents(unread) {
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			return nil, explainYAML(path, source[:len(source)-unread.Len()], err)
		case document.ShortTag() == "!!null": // An empty document is not a value.
			continue
		}
		if err := w.write(document, 0); err != nil {
			return nil, err
		}
		w.json = append(w.json, ' ')
	}
	return w.json, nil
}

// documents yields the root of each document, up to the first error.
func documents(r io.Reader) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		for decoder := yaml.NewDecoder(r); ; {
			var document yaml.Node
			if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				yield(nil, err)
				return
			}
			if !yield(document.Content[0], nil) {
				return
			}
		}
	}
}

// versionDirective finds %YAML 1.2 before a document. The parser knows only 1.1,
// which differs in the meaning of scalars, and those we resolve ourselves.
var versionDirective = regexp.MustCompile(`(?m)^(%YAML[ \t]+1\.)2\b`)

func readYAMLText(path string, encoding text.Encoding) ([]byte, error) {
	source, err := text.ReadFile(path, maxYAMLSize)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, loader.Unavailable("%w", err)
	} else if err != nil {
		return nil, fatal(err.Error(), splitAdvice)
	}
	if source, err = io.ReadAll(encoding.Decode(bytes.NewReader(source))); err != nil {
		return nil, fatal(path, "%v", err)
	}
	if !utf8.Valid(source) || encoding != "" && bytes.Contains(source, undecodable) {
		before := source[:bytes.IndexRune(source, utf8.RuneError)]
		return nil, fatal(linePlace(path, 1+bytes.Count(before, lineBreak)), "%s", notText(encoding))
	}
	if marks := countMarks(source); marks > maxYAMLMarks {
		return nil, fatal(path, "it has about %d values and comments, and the limit is %d: %s", marks, maxYAMLMarks, splitAdvice)
	}
	if bytes.Contains(source, []byte("%YAML")) {
		source = versionDirective.ReplaceAll(source, []byte("${1}1"))
	}
	return source, nil
}

// countMarks counts the punctuation that can start an entry or a comment. No mark
// gives more than two nodes, so this bounds their number before any is made.
func countMarks(source []byte) (marks int) {
	var previous byte
	for _, b := range source {
		switch b {
		case ',', ':', '?', '[', '{':
			marks++
		case '-', '#':
			if b != previous { // A run is a ruler in a comment.
				marks++
			}
		}
		previous = b
	}
	return marks
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// yamlSlips match the line that the parser failed on.
var yamlSlips = []slip{
	mergeConflict,
	codeFence,
	{regexp.MustCompile(`^ *\t`), "YAML is indented with spaces, and this line has a tab"},
	{regexp.MustCompile(`^[ -]*\x{a0}|:\x{a0}`), "this line has a no-break space where YAML needs an ordinary one"},
}

// explainYAML gives a place to the error that the parser met after reading source.
func explainYAML(path string, source []byte, err error) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	cause := parts[2]
	if strings.Contains(cause, "max depth") {
		cause = tooDeep
	}

	// The parser names no line, or the start of the block around the mistake, which
	// may be the whole table. But it reads only a little past the mistake, so among
	// the last lines we look for the first one at which the text fails in this way.
	const lookBack = 64
	starts := []int{0}
	for line := range bytes.Lines(source) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	lines := len(starts) - 1
	first := max(0, lines-lookBack) + 1
	line := first + sort.Search(lines-first, func(i int) bool { return failsWith(source[:starts[first+i]], err) })
	if named, err := strconv.Atoi(parts[1]); err == nil && line == first && named < line {
		line = named // It is further back, as an unclosed quote may be.
	}
	// A line that has lost its colon or dash reads as text, and so only the next one fails.
	for _, suspect := range []int{line, line - 1} {
		if suspect < 1 || suspect > lines {
			continue
		} else if slip := findSlip(yamlSlips, source[starts[suspect-1]:starts[suspect]], ""); slip != "" {
			return fatal(linePlace(path, suspect), "%s", slip)
		}
	}
	return fatal(linePlace(path, line), "%s", cause)
}

func failsWith(source []byte, want error) bool {
	for _, err := range documents(bytes.NewReader(source)) {
		if err != nil {
			return err.Error() == want.Error()
		}
	}
	return false
}
