// Package xlsx reads tables from Excel workbooks.
//
// It reads their XML itself. The libraries for that hold a whole workbook in
// memory, and their row readers cannot tell an empty cell from a formula that
// was never calculated.
package xlsx

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sheet"
)

// Format reads .xlsx files, and .xlsm files without their macros.
var Format = loader.FileFormat{Name: "Excel", Extensions: []string{".xlsx", ".xlsm"}, Read: read, Sheets: tables}

func read(ctx context.Context, r loader.Request, sink loader.Sink) error {
	var table sheet.Table
	paths := slices.DeleteFunc(slices.Clone(r.Paths), isLockFile)
	if len(paths) == 0 {
		return fmt.Errorf("table %s has no file", r.Name)
	}
	for _, path := range paths {
		b, err := openBook(ctx, path)
		if err != nil {
			return err
		}
		defer b.close()
		sheets, err := b.filledSheets(r.From)
		if err != nil {
			return err
		}
		if err := b.addTo(&table, r, sheets); err != nil {
			return loader.Problems{err}
		}
	}
	return table.Read(ctx, r, sink)
}

// isLockFile reports whether Excel made this file, beside a workbook that it has open.
func isLockFile(path string) bool { return strings.HasPrefix(filepath.Base(path), "~$") }

// tables names a workbook's sheets, unless they make one table.
func tables(path string) ([]string, error) {
	if isLockFile(path) {
		return nil, nil
	}
	b, err := openBook(context.Background(), path)
	if err != nil {
		return nil, err
	}
	defer b.close()
	sheets, err := b.filledSheets("")
	if len(sheets) < 2 || b.addTo(new(sheet.Table), loader.Request{}, sheets) == nil {
		return nil, err
	}
	return namesOf(sheets), nil
}

// filledSheets returns the named sheet, or else all that are not empty.
func (b *book) filledSheets(name string) ([]*worksheet, error) {
	sheets := b.sheets
	if name != "" {
		i := slices.IndexFunc(sheets, func(w *worksheet) bool { return strings.EqualFold(strings.TrimSpace(w.name), strings.TrimSpace(name)) })
		if i < 0 {
			return nil, loader.Problems{fmt.Errorf("%s has no sheet %s; it has %s", b.path, text.Quote(name), listOf(sheets))}
		}
		sheets = sheets[i : i+1]
	}
	var filled []*worksheet
	for _, w := range sheets {
		if err := w.readHead(); err != nil {
			return nil, err
		} else if len(w.Head) > 0 || name != "" {
			filled = append(filled, w)
		}
	}
	if len(filled) == 0 {
		return nil, loader.Problems{fmt.Errorf("%s: it is empty; it needs at least a header", b.path)}
	}
	return filled, nil
}

func (b *book) addTo(table *sheet.Table, r loader.Request, sheets []*worksheet) error {
	for _, w := range sheets {
		err := table.Add(r, &w.Sheet)
		if err == nil {
			continue
		} else if len(sheets) == 1 {
			return err
		}
		return fmt.Errorf("%w; the workbook has the sheets %s, and to read just one, set Table=%s,from=%s#%s",
			err, listOf(sheets), r.Name, filepath.Base(b.path), text.Name(sheets[0].name))
	}
	return nil
}

func namesOf(sheets []*worksheet) []string {
	names := make([]string, len(sheets))
	for i, w := range sheets {
		names[i] = w.name
	}
	return names
}

func listOf(sheets []*worksheet) string {
	names := namesOf(sheets)
	for i, name := range names {
		names[i] = text.Name(name)
	}
	return strings.Join(names, ", ")
}
