package sheet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A reader gives the rows below each part's header to a sink.
type reader struct {
	request   loader.Request
	sink      loader.Sink
	final     []encode.Column // what the sink makes of each column
	localized bool

	*part         // that is being read
	key     int   // its first key column, or -1
	numeric []int // for each column, its cell if that is a single number, or else -1
	total   error // see noteTotal

	row    *Row   // that is being added
	stack  []Row  // in a stacked part, a row and those that go on from it
	held   int    // bytes in stack
	nested []byte // the JSON of the row's nested columns
	values []loader.Value
}

func newReader(r loader.Request, h loader.Header, sink loader.Sink) (*reader, error) {
	final, err := encode.Columns(r, h)
	if err != nil {
		return nil, err
	}
	// The sink would refuse the same, without the header's place.
	if _, err := encode.New(r, h); err != nil {
		return nil, err
	}
	return &reader{request: r, sink: sink, final: final, localized: h.Localized, values: make([]loader.Value, len(final))}, nil
}

func (r *reader) where(column int) string {
	if column < 0 {
		return r.Place(r.row, -1)
	}
	return r.Place(r.row, r.columns[column].cells[0])
}

func (r *reader) read(ctx context.Context, p *part) error {
	const rowsPerCheck = 256
	r.begin(p)
	count := 0
	for row, err := range p.Rows {
		if count++; err == nil && count%rowsPerCheck == 1 {
			err = ctx.Err()
		}
		if err == nil {
			err = r.take(row)
		}
		if err != nil {
			return err
		}
	}
	if err := r.flush(); err != nil || r.total == nil {
		return err
	}
	return r.sink.Problem(r.total)
}

func (r *reader) begin(p *part) {
	r.part, r.total, r.numeric = p, nil, r.numeric[:0]
	r.key = slices.IndexFunc(p.columns, func(c column) bool { return c.isKey })
	for i, c := range p.columns {
		at := c.cells[0]
		if c.isNested() || r.final[i].Kind >= layout.Text {
			at = -1
		}
		r.numeric = append(r.numeric, at)
	}
}

// take adds a row, unless it is not data. Its error is the sink's.
func (r *reader) take(row *Row) error {
	if row.Number <= r.headings[0].Number || row.IsEmpty() || r.isHeading(row) {
		return nil
	}
	skip, err := r.isComment(row)
	if skip {
		return nil
	} else if err == nil {
		err = r.checkShape(row)
	}
	switch {
	case err != nil:
		return r.sink.Problem(r.errorAt(row, err))
	case r.stacked:
		return r.push(row)
	}
	return r.add(row)
}

// isHeading reports whether a row is one of those under the header, or repeats one of them or the header.
func (r *reader) isHeading(row *Row) bool {
	for i := range r.headings {
		h := &r.headings[i]
		if h.Number == row.Number || sameWords(row, h) && (len(r.columns) > 1 || r.final[0].Kind != layout.Text) {
			return true
		}
	}
	return false
}

// isComment tells a comment from a row whose first value starts with # or //, such as a color.
func (r *reader) isComment(row *Row) (bool, error) {
	if !looksLikeComment(row) || row.Cells[0].Form == Broken {
		return false, nil
	}
	first, alone := row.word(0), row.count(nil) == 1
	at := slices.IndexFunc(r.columns, func(c column) bool { return c.cells[0] == 0 })
	switch {
	case at < 0 || !r.Grid && !r.request.ShortRows && len(row.Cells) < r.needed:
		return true, nil
	case isOverflow(first):
		return alone, nil
	case strings.HasPrefix(first, offMark) || r.final[at].Kind != layout.Text:
		return true, nil
	case alone && len(r.columns) > 1:
		return true, nil
	case r.hasIntegerKey(): // A name such as #1 with a typo in its id is a mistake, not a comment.
		isProse := strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "//")
		return isProse && !encode.IsWhole(row.word(r.columns[r.key].cells[0])), nil
	case !r.final[at].Assumed:
		return false, nil
	}
	return false, fmt.Errorf("%s could start a comment or be a value; start a comment with %s, or set Type=%s.%s=text to keep such values",
		text.Quote(first), offMark, r.request.Name, text.Name(r.final[at].Name))
}

func (r *reader) hasIntegerKey() bool { return r.key >= 0 && r.final[r.key].Kind.IsInteger() }

// checkShape makes sure that every value of a row is under a heading, and every heading has a cell.
func (r *reader) checkShape(row *Row) error {
	size := len(row.Cells)
	if row.Err != nil {
		return row.Err
	}
	if size < r.needed && !r.Grid && !r.request.ShortRows {
		return fmt.Errorf("the header has %d cells, and the row has %d; if rows may leave out their empty last cells, set ShortRows=true", r.needed, size)
	}
	if size != len(r.columns) || size != r.needed {
		for i, cell := range row.Cells {
			if (i >= len(r.headed) || !r.headed[i]) && cell.isFilled() {
				return r.strayCell(i, cell)
			}
		}
	}
	switch {
	case r.Grid:
	case size > r.widest:
		return fmt.Errorf("the row has %d cells, and the others have %d; if a value holds a separator, put it in quotes", size, r.widest)
	case size < r.widest && r.widest > len(r.headed) && !r.request.ShortRows:
		return fmt.Errorf("the row has %d cells, and the others have %d", size, r.widest)
	}
	return nil
}

func (r *reader) strayCell(i int, cell Cell) error {
	advice := "if it belongs to the cell before, put the two in quotes"
	if r.Grid || i < len(r.headed) {
		advice = "if it is a note, head its column with " + offMark
	}
	return fmt.Errorf("cell %d, %s, has no heading above it; %s", i+1, text.Quote(cell.Text), advice)
}

// add gives the sink a row's values.
func (r *reader) add(row *Row) error {
	r.row, r.nested = row, r.nested[:0]
	cells, values, sound := row.Cells, r.values, true
	for i, at := range r.numeric {
		if uint(at) < uint(len(cells)) { // Most of a game's cells, which the sink parses as they are.
			if cell := &cells[at]; cell.Form == Plain && (cell.Text == "" || cell.Text[0] != '#') {
				values[i] = loader.Text(cell.Text)
				continue
			}
		}
		var err error
		if c := &r.columns[i]; c.isNested() {
			values[i], err = r.nest(c, r.final[i].Kind)
		} else {
			values[i], err = c.value(row.cell(c.cells[0]), r.final[i].Kind)
		}
		if err != nil {
			if err := r.sink.Problem(fmt.Errorf("%s: %s: %w", r.where(i), text.Name(r.final[i].Name), err)); err != nil {
				return err
			}
			sound = false
		}
	}
	if !sound {
		return nil
	}
	r.noteTotal(row)
	return r.sink.Add(values)
}

var totalWords = []string{"total", "totals", "total:", "grand total", "sum"}

// noteTotal remembers whether the last row so far looks like a sum of the others.
// Where the key is an integer, such a row is refused for having none.
func (r *reader) noteTotal(row *Row) {
	if r.total = nil; r.hasIntegerKey() || r.final[0].Kind != layout.Text || !r.final[0].Assumed {
		return
	}
	first := row.word(r.columns[0].cells[0])
	if slices.ContainsFunc(totalWords, func(word string) bool { return strings.EqualFold(word, first) }) && row.count(encode.IsNumber) > 0 {
		r.total = r.errorAt(row, fmt.Errorf("the last row looks like a total; start it with %s to skip it, or set Type=%s.%s=text to keep it",
			offMark, r.request.Name, text.Name(r.final[0].Name)))
	}
}

// push holds a row back until it is known whether the next goes on from it.
func (r *reader) push(row *Row) error {
	startsRecord := slices.ContainsFunc(r.columns, func(c column) bool { return !c.stacked && hasValue(row, c.cells) })
	if startsRecord {
		if err := r.flush(); err != nil {
			return err
		}
	}
	for _, cell := range row.Cells {
		r.held += len(cell.Text) + cellOverhead
	}
	if r.held > layout.MaxRecordSize {
		return loader.Problems{r.errorAt(row, layout.ErrRecordTooLarge)}
	}
	r.stack = append(r.stack, row.Clone())
	return nil
}

// cellOverhead is about the least that a cell adds to a record, as JSON.
const cellOverhead = 4

func (r *reader) flush() (err error) {
	if len(r.stack) > 0 {
		err = r.add(&r.stack[0])
	}
	r.stack, r.held = r.stack[:0], 0
	return err
}
