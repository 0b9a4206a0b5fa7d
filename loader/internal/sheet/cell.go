package sheet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// value returns a cell as the value of a column that will be of this kind.
func (c *column) value(cell Cell, kind layout.Kind) (loader.Value, error) {
	if err := checkText(cell); err != nil {
		return loader.Value{}, err
	}
	switch isNumber := cell.Form == Number || cell.Form == Grouped; {
	case c.isNull(cell):
		return loader.Value{}, nil
	case kind == layout.JSON:
		return loader.JSON([]byte(cell.Text)), nil
	case cell.Form == Grouped && kind == layout.List:
		return loader.Value{}, fmt.Errorf("the spreadsheet has made one number, %s, of what may be several items; format the cell as text and type it again", cell.Text)
	case isNumber && kind != layout.Text && strings.ContainsAny(cell.Text, ".e"): // No decimal mark applies to it.
		v, err := strconv.ParseFloat(cell.Text, 64)
		return loader.Float(v), err
	}
	return loader.Text(cell.Text), nil
}

func (c *column) isNull(cell Cell) bool {
	return cell.Form == Plain && (cell.Text == `\N` || c.bareNull && cell.Text == "NULL")
}

// checkText refuses a cell that does not hold what its author meant.
func checkText(cell Cell) error {
	switch s := cell.Text; {
	case cell.Form == Broken:
		return errors.New(s)
	case isFailedFormula(s):
		return fmt.Errorf("%s is a formula's error, not a value", s)
	case text.Valid(s):
		return nil
	case utf8.ValidString(s):
		return fmt.Errorf("%s has U+FFFD, which stands for bytes that were not valid text, here or in an earlier export; retype it, or name the file's encoding with --encoding", text.Quote(s))
	}
	return fmt.Errorf("%s has bytes that are not valid text; save the file as UTF-8, or name its encoding, as in --encoding windows-1252", text.Quote(cell.Text))
}

// formulaErrors are what spreadsheets export for a formula that failed, in English and then in other languages.
var formulaErrors = strings.Fields(`#VALUE! #REF! #N/A #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #FIELD! #BLOCKED! #GETTING_DATA
	#WERT! #BEZUG! #NV #ZAHL! #VALEUR! #NOM? #NOMBRE! #¡VALOR! #¡REF! #¡DIV/0! #¿NOMBRE? #N/D #VALOR! #VALORE! #RIF! #NOME?
	#ЗНАЧ! #ССЫЛКА! #Н/Д #ДЕЛ/0! #ИМЯ? #ЧИСЛО!`)

func isFailedFormula(cell string) bool {
	if code, isLibreOffice := strings.CutPrefix(cell, "Err:5"); isLibreOffice {
		return len(code) == 2 && encode.IsWhole(code)
	}
	return strings.HasPrefix(cell, "#") && slices.Contains(formulaErrors, cell)
}

// isOverflow reports whether a cell is the ##### that stands for a number too wide for its column.
func isOverflow(cell string) bool { return len(cell) > len(offMark) && strings.Trim(cell, "#") == "" }

func hasValue(row *Row, cells []int) bool {
	return slices.ContainsFunc(cells, func(i int) bool { return row.cell(i).isFilled() })
}

// nest returns the JSON of a column that spans several cells or rows.
func (r *reader) nest(c *column, kind layout.Kind) (loader.Value, error) {
	n := nesting{r.nested, c, kind == layout.List, r.localized, nil}
	if c.stacked {
		n.json = append(n.json, '[')
		for i := range r.stack {
			if hasValue(&r.stack[i], c.cells) {
				n.row(&r.stack[i])
				n.json = append(n.json, ',')
			}
		}
		n.close(']')
	} else {
		n.row(r.row)
	}
	start := len(r.nested)
	r.nested = n.json
	return loader.JSON(n.json[start:]), n.err
}

// A nesting writes one column's cells as JSON.
type nesting struct {
	json      []byte
	column    *column
	forList   bool // text stays text, for the list's fields to parse
	localized bool
	err       error
}

// close ends an array or object, in place of the comma after its last member.
func (n *nesting) close(bracket byte) {
	if last := len(n.json) - 1; n.json[last] == ',' {
		n.json = n.json[:last]
	}
	n.json = append(n.json, bracket)
}

func (n *nesting) row(row *Row) {
	if n.column.fields == nil {
		n.cells(row, n.column.cells)
		return
	}
	n.json = append(n.json, '{')
	for _, f := range n.column.fields {
		n.json = append(encode.AppendString(n.json, f.name), ':')
		n.cells(row, f.cells)
		n.json = append(n.json, ',')
	}
	n.close('}')
}

// cells writes one cell as itself, and several as an array that ends at the last value.
func (n *nesting) cells(row *Row, cells []int) {
	if len(cells) == 1 {
		n.cell(row.cell(cells[0]))
		return
	}
	for len(cells) > 0 && n.isEmpty(row.cell(cells[len(cells)-1])) {
		cells = cells[:len(cells)-1]
	}
	n.json = append(n.json, '[')
	for _, i := range cells {
		n.cell(row.cell(i))
		n.json = append(n.json, ',')
	}
	n.close(']')
}

func (n *nesting) isEmpty(cell Cell) bool { return cell.isBlank() || n.column.isNull(cell) }

func (n *nesting) cell(cell Cell) {
	if err := checkText(cell); err != nil {
		n.err = err
	}
	switch {
	case n.isEmpty(cell):
		n.json = append(n.json, "null"...)
	case cell.Form == Number || cell.Form == Grouped || !n.forList && n.isNumber(cell.Text):
		n.json = append(n.json, cell.Text...)
	default:
		n.json = encode.AppendString(n.json, cell.Text)
	}
}

// isNumber reports whether text means the same as a JSON number. 007 does not.
func (n *nesting) isNumber(s string) bool {
	digits := "-0123456789."
	if n.localized {
		digits = "-0123456789"
	}
	return strings.Trim(s, digits) == "" && json.Valid([]byte(s))
}
