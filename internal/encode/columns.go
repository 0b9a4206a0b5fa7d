package encode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A Column is a source's column with the settings applied.
type Column struct {
	loader.Type

	// Assumed is set if neither the source nor the user chose the type.
	Assumed bool

	source layout.Kind
}

// Columns returns what the header's columns become. Stock types come first,
// wherever they stand in the request, so that a declared type always wins.
func Columns(r loader.Request, h loader.Header) ([]Column, error) {
	columns := make([]Column, len(h.Columns))
	for i, c := range h.Columns {
		columns[i] = Column{loader.Type{Column: c}, i < len(h.Untyped) && h.Untyped[i], c.Kind}
	}
	for _, stock := range r.Types {
		if !stock.Stock || stock.Name == "id" && len(r.Key) > 0 && !slices.ContainsFunc(r.Key, isID) {
			continue // Beside another key, id may hold anything.
		}
		if i, _ := layout.FindColumn(h.Columns, stock.Name); i >= 0 {
			columns[i].applyStock(stock, h.Cells)
		}
	}
	for _, declared := range r.Types {
		if declared.Stock {
			continue
		}
		i, err := layout.FindColumn(h.Columns, declared.Name)
		if err == nil && i < 0 {
			err = fmt.Errorf("there is no column %s", text.Quote(declared.Name))
		} else if err == nil {
			err = checkSeparators(declared.Separators)
		}
		if err != nil {
			return nil, fmt.Errorf("the type of %s.%s: %w", r.Name, text.Name(declared.Name), err)
		}
		columns[i].apply(declared, i < len(h.Untyped) && h.Untyped[i])
		columns[i].Assumed = false
	}
	for i := range columns {
		columns[i].Name = strings.ToLower(columns[i].Name)
	}
	return columns, nil
}

func isID(name string) bool { return layout.Fold(name) == "id" }

func (c *Column) applyStock(stock loader.Type, inSheet bool) {
	if c.Assumed || inSheet {
		c.Name = stock.Name
	}
	isText := c.source == layout.Text || c.source == layout.Bytes
	if c.Assumed || stock.Kind == layout.List && isText {
		c.apply(stock, c.Assumed)
		c.Assumed = true
	}
}

func (c *Column) apply(t loader.Type, untyped bool) {
	c.Kind, c.Fields, c.Separators = t.Kind, t.Fields, t.Separators
	if untyped && c.source == layout.JSON && t.Kind <= layout.Text {
		c.Column = ListOf(c.Name, t.Kind) // A sheet's repeated heading, whose type is that of each cell.
	}
}

// ListOf returns a list column whose items are single values.
func ListOf(name string, item layout.Kind) layout.Column {
	return layout.Column{Name: name, Kind: layout.List, Fields: []layout.Column{{Name: "value", Kind: item}}}
}

func checkSeparators(separators string) error {
	tuples, fields := splitSeparators(separators)
	if utf8.RuneCountInString(fields) > 1 || tuples != "" && tuples == fields {
		return fmt.Errorf("separators %s: want one character between items, and at most another between their fields", text.Quote(separators))
	}
	return nil
}

// advise adds to an error in a column of an assumed type the setting that would take the value.
func (c *Column) advise(table string, v loader.Value, err error) error {
	if !c.Assumed || c.Kind == layout.Text || errors.Is(err, errTwoMeanings) || errors.Is(err, layout.ErrRecordTooLarge) {
		return err
	}
	kind := "text"
	if c.Kind.IsInteger() || c.Kind.IsFloat() {
		wider := []string{"int", "uint", "float"}
		if i := slices.IndexFunc(wider, func(name string) bool { return fits(v, kindAliases[name]) }); i >= 0 {
			kind = wider[i]
		}
	}
	return fmt.Errorf("%w; if that is no mistake, set Type=%s.%s=%s", err, table, text.Name(c.Name), kind)
}

func fits(v loader.Value, kind layout.Kind) bool {
	t, err := New(loader.Request{}, loader.Header{Columns: []layout.Column{{Kind: kind}}})
	return err == nil && t.set(&t.Schema.Columns[0], v, t.numbers) == nil
}
