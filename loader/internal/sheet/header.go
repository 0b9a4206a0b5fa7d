package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// The marks that a row's first cell can hold.
const (
	offMark   = "##" // alone or as a prefix: the row is not data
	namesMark = "##var"
	typesMark = "##type"
)

// A Guess is where a sheet's header is.
type Guess struct {
	Index    int   // in the head; -1 if no row could be it
	NamesKey bool  // it has a heading for the key column
	Err      error // why it cannot be trusted
	errAt    int   // the index of the row that Err is about, or -1
}

// FindHeader picks the header among a sheet's first rows: the one that the
// request gives, or else one that names the key, or else the first that stands over the values.
func FindHeader(head []Row, r loader.Request) Guess {
	f := finder{head, r.Name, "id"}
	if len(r.Key) > 0 {
		f.key = r.Key[0]
	}
	if len(head) == 0 {
		return Guess{-1, false, errors.New("it is empty; it needs at least a header"), -1}
	}
	if r.HeaderRow > 0 {
		i := slices.IndexFunc(head, func(row Row) bool { return row.Number == r.HeaderRow })
		if i < 0 {
			return Guess{-1, false, fmt.Errorf("header=%d: that row is empty, or too far down", r.HeaderRow), -1}
		}
		return Guess{Index: i, NamesKey: f.keyIn(&head[i]) >= 0}
	}
	if i := slices.IndexFunc(head, func(row Row) bool { return strings.EqualFold(row.word(0), namesMark) }); i >= 0 {
		if i > 0 && head[i-1].word(0) == offMark && f.keyIn(&head[i-1]) >= 0 && f.keyIn(&head[i]) < 0 {
			i-- // The marked row names only the fields of the one above.
		}
		return Guess{Index: i, NamesKey: f.keyIn(&head[i]) >= 0}
	}
	if i := f.byKey(); i >= 0 {
		return f.checkAbove(i, len(r.Key) > 0)
	}
	guess := f.byShape()
	if len(r.Key) > 0 {
		guess.errAt, guess.Err = -1, fmt.Errorf("no row has a column %s; name the key with Table=%s,id=COLUMN", text.Quote(f.key), r.Name)
	}
	return guess
}

type finder struct {
	head       []Row
	table, key string
}

// keyIn returns the cell that is a heading for the key, or -1.
func (f finder) keyIn(row *Row) int {
	key := layout.Fold(f.key)
	return slices.IndexFunc(row.Cells, func(c Cell) bool {
		name, _, _ := strings.Cut(c.Text, ":")
		return layout.Fold(name) == key && !isCaption(c.Text)
	})
}

// isCaption tells a title's "ID: 4711" from a heading's "id:int".
func isCaption(cell string) bool {
	_, after, found := strings.Cut(cell, ":")
	after = strings.TrimSpace(after)
	return found && (after == "" || strings.ContainsAny(after, " :") || unicode.IsDigit(rune(after[0])))
}

// byKey returns the best of the rows above the data that name the key, since a
// title, a comment or a row of labels can name it too. It returns -1 for none.
func (f finder) byKey() int {
	best := -1
	for i := range f.head {
		switch row := &f.head[i]; {
		case f.keyIn(row) >= 0:
			if best < 0 || slices.Compare(rank(row), rank(&f.head[best])) > 0 {
				best = i
			}
		case best >= 0 && !looksLikeComment(row) && !isTypes(row):
			above := &f.head[best]
			if encode.IsNumber(row.word(f.keyIn(above))) || row.count(nil) >= above.count(nil) && !looksLikeComment(above) && covers(above, row) {
				return best
			}
		}
	}
	return best
}

// rank orders rows by how much they look like a header. Of equals, the first is taken.
func rank(row *Row) []int {
	const comment, marked, plain = 0, 1, 2
	switch first := row.word(0); {
	case first == offMark:
		return []int{marked}
	case first != "#" && looksLikeComment(row): // "#" alone heads a column of row numbers.
		return []int{comment, row.count(nil)}
	}
	declaresType := func(heading string) bool {
		_, typeName, _ := strings.Cut(heading, ":")
		return isType(typeName)
	}
	isOneWord := func(heading string) bool { return !strings.Contains(heading, " ") && !encode.IsNumber(heading) }
	return []int{plain, min(row.count(declaresType), 1), row.count(nil), row.count(isOneWord)}
}

// checkAbove makes sure that no data is above a row that names the key.
func (f finder) checkAbove(header int, keyIsCertain bool) Guess {
	h := &f.head[header]
	key := f.keyIn(h)
	keys := tallyOf(f.head[header+1:], key)
	for i := range f.head[:header] {
		switch row := &f.head[i]; {
		case len(row.Cells) < 2 || looksLikeComment(row) || f.keyIn(row) >= 0:
		case len(row.Cells) >= len(h.Cells)-1 && encode.IsWhole(row.word(key)):
			return Guess{header, true, fmt.Errorf("this looks like a row of data, but the header is below it, on line %d; if it is a title, set Table=%s,header=%[1]d", h.Number, f.table), i}
		case !keyIsCertain && keys.whole == 0 && row.count(nil) >= h.count(nil) && !isTypes(row):
			return f.either(i, header) // "id" may be just a value, such as the code for Indonesian.
		}
	}
	return Guess{Index: header, NamesKey: true}
}

func (f finder) either(first, second int) Guess {
	return Guess{Index: first, errAt: first, Err: fmt.Errorf("the header could be this row or row %d; say which with header=ROW, as in Table=%s,header=%d, or start a row that is neither header nor data with %s",
		f.head[second].Number, f.table, f.head[first].Number, offMark)}
}

// byShape returns the first row that has a heading over the values of most rows below it.
func (f finder) byShape() Guess {
	var rows []int
	for i := range f.head {
		row := &f.head[i]
		switch first := row.word(0); {
		case len(rows) == 0 && (first == offMark || first == "#") && f.headsMarks(i):
			return Guess{Index: i}
		case !looksLikeComment(row) && !isTypes(row):
			rows = append(rows, i)
		}
	}
	at := slices.IndexFunc(rows, f.standsOver)
	if at < 0 {
		return Guess{0, false, fmt.Errorf("no row looks like a header; say which is with header=ROW, as in Table=%s,header=%d", f.table, f.head[0].Number), -1}
	}
	header := rows[at]
	h := &f.head[header]
	if h.count(encode.IsNumber) > 0 {
		if at > 0 && f.head[rows[at-1]].count(nil) > 1 && f.head[rows[at-1]].count(encode.IsNumber) == 0 {
			return f.either(rows[at-1], header)
		}
		return Guess{header, false, fmt.Errorf("this looks like a row of data, with no header above it; if it is the header, set Table=%s,header=%d", f.table, h.Number), header}
	}
	if f.isTyped(header) {
		return Guess{Index: header}
	}
	if at > 0 && f.head[rows[at-1]].count(nil) > 1 && !f.headsNumbers(header) {
		return f.either(rows[at-1], header) // The row above may be the header, and this one have a stray separator.
	}
	if at+1 < len(rows) {
		second := rows[at+1]
		next := &f.head[second]
		setApart := second == header+1 && next.Number > h.Number+1 && at+2 < len(rows) && f.head[rows[at+2]].Number == next.Number+1
		if next.count(encode.IsNumber) == 0 && !sameWords(h, next) && (setApart && covers(next, h) || f.headsNumbers(second)) {
			return f.either(header, second) // A title and a header, or a header and labels or units.
		}
	}
	return Guess{Index: header}
}

// headsMarks tells a header whose first column holds marks or row numbers from
// a comment, which would have the real header below it.
func (f finder) headsMarks(i int) bool {
	below := f.head[i+1:]
	next := slices.IndexFunc(below, func(row Row) bool { return !looksLikeComment(&row) })
	return f.head[i].count(nil) > 1 && (next < 0 || f.standsOver(i) && (below[next].word(0) == "" || below[next].count(encode.IsNumber) > 0))
}

// isTyped reports whether a row declares types, or has a row of them under it.
func (f finder) isTyped(i int) bool {
	return rank(&f.head[i])[1] > 0 || i+1 < len(f.head) && isTypes(&f.head[i+1])
}

// standsOver reports whether a row covers most rows below it. One with a single
// cell could be a title, and has to cover the next one too.
func (f finder) standsOver(i int) bool {
	h, covered, rows := &f.head[i], 0, 0
	for j := i + 1; j < len(f.head); j++ {
		if row := &f.head[j]; looksLikeComment(row) {
			continue
		} else if rows++; covers(h, row) {
			covered++
		} else if rows == 1 && (h.count(nil) == 1 || row.count(encode.IsNumber) == 0) {
			return false
		}
	}
	return 2*covered >= rows
}

// covers reports whether every value of a row is under a heading.
func covers(header, row *Row) bool {
	for i, c := range row.Cells {
		if h := header.cell(i); c.isFilled() && h.isBlank() && h.Form != Merged {
			return false
		}
	}
	return true
}

// headsNumbers reports whether a row has a word over a column of nothing but numbers.
func (f finder) headsNumbers(i int) bool {
	for at := range f.head[i].Cells {
		numbers, others := 0, 0
		for j := i + 1; j < len(f.head) && others == 0; j++ {
			switch word := f.head[j].word(at); {
			case isAbsent(word) || looksLikeComment(&f.head[j]):
			case encode.IsNumber(word):
				numbers++
			default:
				others++
			}
		}
		if word := f.head[i].word(at); numbers > 0 && others == 0 && !isAbsent(word) && !encode.IsNumber(word) {
			return true
		}
	}
	return false
}

func isAbsent(word string) bool { return word == "" || word == `\N` || strings.EqualFold(word, "NULL") }

// looksLikeComment reports whether a row starts with # or //. See also [reader.isComment].
func looksLikeComment(row *Row) bool {
	first := row.word(0)
	return strings.HasPrefix(first, "//") || strings.HasPrefix(first, "#") && !isFailedFormula(first)
}

// sameWords reports whether two rows say the same, in any letter case.
func sameWords(a, b *Row) bool {
	for i := range max(len(a.Cells), len(b.Cells)) {
		if !strings.EqualFold(strings.TrimPrefix(a.word(i), byteOrderMark), strings.TrimPrefix(b.word(i), byteOrderMark)) {
			return false
		}
	}
	return true
}

// byteOrderMark is before each header in files that were joined end to end.
const byteOrderMark = "\ufeff"

// A tally counts what a key column's first cells hold.
type tally struct{ whole, other, commented int }

func tallyOf(rows []Row, cell int) (t tally) {
	for i := range rows {
		switch row := &rows[i]; {
		case isAbsent(row.word(cell)) || strings.HasPrefix(row.word(0), offMark) || isTypes(row):
		case looksLikeComment(row) && cell == 0:
			if row.count(nil) > 1 || len(row.Cells) == 1 && !strings.Contains(row.word(0), " ") {
				t.commented++
			}
		case encode.IsWhole(row.word(cell)):
			t.whole++
		case !looksLikeComment(row):
			t.other++
		}
	}
	return t
}

func (t *tally) add(u tally) {
	*t = tally{t.whole + u.whole, t.other + u.other, t.commented + u.commented}
}

// suggestsIntegers is true even with a typo among the ids, which is then an
// error. Keys that all start with # are text, or every row would be a comment.
func (t tally) suggestsIntegers() bool {
	return t.whole >= t.other && (t.whole > 0 || t.commented == 0)
}
