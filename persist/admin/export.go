package admin

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tempcache/tempcache/persist/backend"
)

// A whole store's export has a frame: a first line that promises a last one, which
// counts the records between them.
type frame struct {
	Begin string `json:"begin"`
	End   *int   `json:"end"`
}

const exportName = "tempcache state export"

// Export writes the rows under path as JSON Lines, in ASCII, and counts them. If
// path is empty, a first and a last line let [Parse] tell that none is missing.
//
// If the store has lost commits, Export writes what is left and then returns
// [backend.ErrCorrupt].
func Export(ctx context.Context, b backend.Backend, path string, w io.Writer) (n int, err error) {
	if path == "" {
		if _, err := fmt.Fprintf(w, "{\"begin\":%q}\n", exportName); err != nil {
			return 0, err
		}
	}
	err = Each(ctx, b, path, func(r Record) error {
		n++
		_, err := w.Write(r.line())
		return err
	})
	if err == nil && path == "" {
		_, err = fmt.Fprintf(w, "{\"end\":%d}\n", n)
	}
	for _, d := range backend.DamageFound(b) {
		if d.Gap && err == nil {
			err = fmt.Errorf("rows may be missing or out of date: %w: %s", backend.ErrCorrupt, d.Text)
		}
	}
	return n, err
}

// A frameChecker follows the frames of a file, which may hold several exports.
type frameChecker struct {
	seen, open bool
	records    int // since the last frame began
}

const unframe = `to import it as it is, remove its "begin" and "end" lines`

var errCutShort = errors.New(`the export is cut short, as its "end" line is missing; ` + unframe)

func (c *frameChecker) add(f frame) error {
	switch {
	case f.End == nil && f.Begin != exportName:
		return fmt.Errorf("%.40q is not a kind of export that this program knows", f.Begin)
	case f.End == nil && c.open:
		return errCutShort
	case f.End == nil:
		*c = frameChecker{seen: true, open: true}
	case !c.open:
		return errors.New(`the start of the export is missing, with its "begin" line; ` + unframe)
	case *f.End != c.records:
		return fmt.Errorf("the export had %d records and now has %d; %s", *f.End, c.records, unframe)
	default:
		c.open = false
	}
	return nil
}

// A Report is what [Verify] found.
type Report struct {
	Rows    int              `json:"rows"`
	Damaged []string         `json:"damaged"` // the keys of rows that cannot be read
	Storage []backend.Damage `json:"storage"` // what the backend found in its own files
}

// Verify reads every row. It does not know the game's types, so a value that does
// not fit its type is not found.
func Verify(ctx context.Context, b backend.Backend) (Report, error) {
	report := Report{Damaged: []string{}}
	err := Each(ctx, b, "", func(r Record) error {
		if report.Rows++; r.Raw != nil {
			report.Damaged = append(report.Damaged, r.Key)
		}
		return nil
	})
	report.Storage = append([]backend.Damage{}, backend.DamageFound(b)...)
	return report, err
}
