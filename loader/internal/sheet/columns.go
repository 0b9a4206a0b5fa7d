package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A part is a sheet whose columns are known.
type part struct {
	*Sheet
	headings []Row // the header, and the rows of types, fields or labels under it
	columns  []column

	marked  bool   // its first column holds marks, not values
	headed  []bool // for each cell of the header, whether values may stand under it
	needed  int    // cells in a row, to reach the last column
	widest  int    // cells in a row, at most
	stacked bool   // it has a column that goes on in the rows below
}

// A column is one heading, and the cells of a row that are under it.
type column struct {
	layout.Column
	cells   []int
	untyped bool

	fields  []field // from a second row of names
	stacked bool    // each row adds an item, until another column has a value

	isKey    bool
	keys     tally
	bareNull bool // its text is always in quotes, so that NULL without them is not text
}

// A field is a name within a column.
type field struct {
	name  string
	cells []int
}

func (c *column) isNested() bool { return len(c.cells) > 1 || c.stacked || c.fields != nil }

func (c *column) typeName() string {
	switch {
	case c.Kind == layout.List:
		return "a list of " + c.Fields[0].Kind.String()
	case c.untyped && c.isNested():
		return "a list"
	case c.untyped:
		return "without a type"
	}
	return c.Kind.String()
}

// find returns the position of a column, or -1.
func (p *part) find(name string) int {
	if i := slices.IndexFunc(p.columns, func(c column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(p.columns, func(c column) bool { return layout.Fold(c.Name) == layout.Fold(name) })
}

func newPart(r loader.Request, s *Sheet) (*part, error) {
	guess := FindHeader(s.Head, r)
	if guess.Err != nil && guess.errAt < 0 {
		return nil, fmt.Errorf("%s: %w", s.Name, guess.Err)
	} else if guess.Err != nil {
		return nil, s.errorAt(&s.Head[guess.errAt], guess.Err)
	}
	header, below := &s.Head[guess.Index], s.Head[guess.Index+1:]
	p := &part{Sheet: s, headings: []Row{*header}}
	if err := p.readHeadings(header); err != nil {
		return nil, s.errorAt(header, err)
	}
	key, err := p.markKeys(r)
	if err != nil {
		return nil, s.errorAt(header, err)
	}
	if below, err = p.readSubheadings(below, key, r); err != nil {
		return nil, s.errorAt(&below[0], err)
	}
	p.study(below)
	return p, nil
}

// readHeadings makes a column of each heading, and one column of a heading that is repeated or merged.
func (p *part) readHeadings(header *Row) error {
	p.marked, p.headed = strings.HasPrefix(header.word(0), offMark), make([]bool, len(header.Cells))
	seen, heading := map[string]int{}, ""
	for i, cell := range header.Cells {
		if cell.Form != Merged {
			heading = header.word(i)
		}
		if p.headed[i] = heading != ""; heading == "" || strings.HasPrefix(heading, offMark) {
			continue
		}
		if err := checkText(Cell{heading, cell.Form}); err != nil {
			return err
		}
		at, repeated := seen[heading]
		if !repeated {
			c, err := parseHeading(heading, p.marked)
			if err != nil {
				return err
			}
			at, seen[heading] = len(p.columns), len(p.columns)
			p.columns, p.stacked = append(p.columns, c), p.stacked || c.stacked
		}
		p.columns[at].cells, p.needed = append(p.columns[at].cells, i), i+1
	}
	if len(p.columns) == 0 || len(p.columns) > layout.MaxColumns {
		return fmt.Errorf("the header has %d columns; the limit is 1 to %d", len(p.columns), layout.MaxColumns)
	}
	for i := range p.columns {
		if c := &p.columns[i]; !c.untyped {
			c.declare(c.Kind)
		} else if c.isNested() {
			c.Kind = layout.JSON
		}
	}
	return nil
}

// parseHeading reads NAME[:TYPE], and in a marked sheet *NAME.
func parseHeading(heading string, marked bool) (c column, err error) {
	name, typeName := heading, ""
	colon := strings.LastIndex(heading, ":")
	if c.untyped = colon < 0; !c.untyped {
		name, typeName = heading[:colon], heading[colon+1:]
	}
	if marked {
		name, c.stacked = strings.CutPrefix(name, "*")
	}
	c.Name, c.Kind = strings.Join(strings.Fields(strings.ToLower(name)), "_"), layout.Text
	switch {
	case c.Name == "":
		return c, fmt.Errorf("the heading %s has no name", text.Quote(heading))
	case c.untyped:
		return c, nil
	}
	if c.Kind, err = encode.ParseKind(typeName); err != nil {
		return c, fmt.Errorf("%s: %w; if the colon is part of the name, end the heading with :text", text.Name(c.Name), err)
	}
	if c.Kind == layout.Bool {
		c.Kind = layout.Uint8 // As a flag is in vbGORE's SQL.
	}
	return c, nil
}

// declare gives a column the type of each of its cells.
func (c *column) declare(kind layout.Kind) {
	switch c.Kind, c.untyped = kind, false; {
	case !c.isNested():
	case kind > layout.Text || c.fields != nil:
		c.Kind = layout.JSON
	default:
		c.Column = encode.ListOf(c.Name, kind)
	}
}

// markKeys returns the first column of the key, or nil.
func (p *part) markKeys(r loader.Request) (first *column, err error) {
	names := r.Key
	if names == nil {
		names = []string{"id"}
	}
	for _, name := range names {
		i := p.find(strings.ToLower(name))
		if i < 0 {
			continue // The build says so, if it matters.
		}
		c := &p.columns[i]
		if c.isKey, first = true, cmp.Or(first, c); c.isNested() {
			return nil, fmt.Errorf("the key %s heads more than one cell", text.Name(c.Name))
		}
	}
	if only := p.columns[0].Name; first == nil && len(p.columns) == 1 && r.HeaderRow == 0 && strings.Contains(p.headings[0].word(p.needed-1), " ") && strings.HasPrefix(only, "id_") {
		return nil, errors.New("the header is one cell; put commas, semicolons or tabs between its headings")
	}
	return first, nil
}

// readSubheadings takes the rows of types, fields and labels from the top of
// rows. It returns the rest, which after an error starts with the row at fault.
func (p *part) readSubheadings(rows []Row, key *column, r loader.Request) ([]Row, error) {
	typed := false
	for ; len(rows) > 0; rows = rows[1:] {
		switch row, mark := &rows[0], strings.ToLower(rows[0].word(0)); {
		case mark == namesMark:
			p.readFields(row)
		case mark == typesMark || !typed && isTypes(row) && (mark == offMark || !looksLikeComment(row) && (len(rows) == 1 || !isTypes(&rows[1]))):
			if typed = true; row.Err != nil {
				return rows, row.Err
			} else if err := p.readTypes(row); err != nil {
				return rows, err
			}
		case looksLikeComment(row) && (p.marked || row.count(nil) == 1 || strings.HasPrefix(mark, offMark)) && len(p.columns) > 1:
			continue
		case sameWords(row, &p.headings[0]):
			continue
		case key == nil || layout.Fold(row.word(key.cells[0])) != layout.Fold(key.Name):
			return rows, nil
		default: // Labels, unless the key is text and this is a row with a strange one.
			if !key.Kind.IsInteger() && !tallyOf(rows[1:], key.cells[0]).suggestsIntegers() {
				if r.HeaderRow > 0 {
					return rows, nil
				}
				return rows, fmt.Errorf("this looks like a second header; start it with %s to skip it, or set Table=%s,header=%d to read it as data", offMark, r.Name, p.headings[0].Number)
			}
		}
		p.headings = append(p.headings, rows[0])
	}
	return rows, nil
}

// readFields names the cells of each column that has several.
func (p *part) readFields(row *Row) {
	for i := range p.columns {
		c := &p.columns[i]
		if c.fields != nil || row.word(c.cells[0]) == "" || !c.isNested() {
			continue
		}
		var at int
		for _, cell := range c.cells {
			if name := row.word(cell); name != "" {
				if at = slices.IndexFunc(c.fields, func(f field) bool { return f.name == name }); at < 0 {
					at, c.fields = len(c.fields), append(c.fields, field{name: name})
				}
			}
			c.fields[at].cells = append(c.fields[at].cells, cell)
		}
		c.declare(layout.JSON)
	}
}

// readTypes leaves a column without a type if the row has the game's own name for it, such as an enum's.
func (p *part) readTypes(row *Row) error {
	for i := range p.columns {
		c := &p.columns[i]
		name := row.word(c.cells[0])
		if c.isNested() { // Its cells are the items of "list,int" or "int[]".
			name = strings.TrimSuffix(name[strings.LastIndex(name, ",")+1:], "[]")
		}
		kind, err := parseType(name)
		if err != nil {
			continue
		}
		before := *c
		if c.declare(kind); !before.untyped && before.typeName() != c.typeName() && (kind != layout.Bool || before.Kind != layout.Uint8) {
			return fmt.Errorf("%s is %s here, and %s in its heading", text.Name(c.Name), c.typeName(), before.typeName())
		}
	}
	return nil
}

// parseType reads a cell of a row of types, without what other tools add: int? or int#ref=items.
func parseType(name string) (layout.Kind, error) {
	if end := strings.IndexAny(name, "?!#&"); end >= 0 {
		name = name[:end]
	}
	return encode.ParseKind(name)
}

func isType(name string) bool {
	_, err := parseType(name)
	return err == nil
}

// isTypes reports whether most of a row's cells are types. One of them has to
// be unmistakable, since a bow can be long or short.
func isTypes(row *Row) bool {
	if slices.ContainsFunc(row.Cells, func(c Cell) bool { return c.Text != "" && '0' <= c.Text[0] && c.Text[0] <= '9' }) {
		return false
	}
	types, filled := row.count(isType), row.count(nil)
	if strings.HasPrefix(row.word(0), offMark) {
		filled--
	}
	isUnmistakable := func(name string) bool {
		return isType(name) && !slices.Contains([]string{"long", "short", "byte", "double", "text", "json"}, strings.ToLower(name))
	}
	return 2*types > filled && row.count(isUnmistakable) > 0
}

// study learns from the first rows of data what the header does not say.
func (p *part) study(rows []Row) {
	header := &p.headings[0]
	isQuoted := func(c Cell) bool { return c.Form == Quoted && c.Text != "" }
	quotesText, narrowest := slices.ContainsFunc(header.Cells, isQuoted), 0
	rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return sameWords(&row, header) })
	for i := range rows {
		if row := &rows[i]; row.Err == nil && !looksLikeComment(row) {
			quotesText = quotesText || slices.ContainsFunc(row.Cells, isQuoted)
			narrowest = min(cmp.Or(narrowest, len(row.Cells)), len(row.Cells))
		}
	}
	p.widest = max(len(header.Cells), narrowest) // Some exports end each row but the header with a separator.
	for i := range p.columns {
		c := &p.columns[i]
		if c.isKey {
			c.keys = tallyOf(rows, c.cells[0])
		}
		c.bareNull = quotesText && !slices.ContainsFunc(rows, func(row Row) bool {
			word := row.word(c.cells[0])
			return row.cell(c.cells[0]).Form == Plain && !isAbsent(word) && !looksLikeComment(&row) && !encode.IsNumber(word)
		})
	}
}
