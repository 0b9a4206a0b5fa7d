package build

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A rowReader turns a source's rows into keys and records, and lists its
// mistakes. The sinks that embed it decide what becomes of them.
type rowReader struct {
	catalog.Shape
	source settings.Table
	header loader.Header

	// preferID has the key be an integer column id, whatever the source's own.
	// The reader clears it if there is no such choice to make.
	preferID bool

	encoder  *encode.Table
	rows     int
	key      []byte
	problems loader.Problems

	bad      []badValue // in the current row
	noteBad  func(column int, err error)
	idFailed bool // a preferred id was NULL
}

type badValue struct {
	column int
	err    error
}

func (r *rowReader) start(h loader.Header) (err error) {
	r.header, r.rows, r.problems, r.idFailed, r.Shape = h, 0, nil, false, catalog.Shape{}
	r.noteBad = func(column int, err error) { r.bad = append(r.bad, badValue{column, err}) }
	if r.encoder, err = encode.New(r.source.Request, h); err == nil {
		r.Schema = r.encoder.Schema
		r.Key, err = r.chooseKey()
	}
	if err != nil {
		return loader.Problems{fmt.Errorf("%s: %w", r.source.Origin, err)}
	}
	return nil
}

// chooseKey takes the key of the settings, else the source's own, else the column
// id. With preferID, an integer id goes before the own key of a table that was asked for by name.
func (r *rowReader) chooseKey() ([]int, error) {
	id, _ := r.Find([]string{"id"})
	own, err := r.Find(r.header.Key)
	r.preferID = r.preferID && r.source.Key == nil && id != nil && r.Schema.Columns[id[0]].Kind.IsInteger() && !slices.Equal(own, id) &&
		(r.source.Named || own == nil)
	switch {
	case r.source.Key != nil:
		key, err := r.Find(r.source.Key)
		if err != nil {
			err = fmt.Errorf("%w; name the key with --table %s,id=COLUMN", err, r.source.Name)
		}
		return key, err
	case r.preferID:
		return id, nil
	case own != nil:
		return own, nil
	case r.source.InDatabase: // A key on a column that is read as a list, say, is no use.
		return nil, nil
	}
	return id, err
}

// encode returns a row's key and record, which are valid until the next call.
// Both are nil if the row is wrong. The key of a table without one is the row's number.
func (r *rowReader) encode(row []loader.Value) (key, record []byte, err error) {
	if r.encoder == nil || len(row) != len(r.Schema.Columns) {
		return nil, nil, fmt.Errorf("%s: its source gave a row of %d values, which does not fit its header", r.source.Origin, len(row))
	}
	r.rows++
	r.bad = r.bad[:0]
	record = r.encoder.Encode(row, r.noteBad)
	keyErr := r.setKey(record)
	if len(r.bad) == 0 && keyErr == nil {
		return r.key, record, nil
	}

	if keyErr != nil && r.preferID {
		r.idFailed = true
		return nil, nil, nil
	} else if keyErr != nil && len(r.bad) == 0 {
		r.bad = append(r.bad, *keyErr)
	}
	for _, bad := range r.bad {
		where := r.where(bad.column, keyErr == nil)
		if err := r.Problem(fmt.Errorf("%s: %s: %w", where, text.Name(r.Schema.Columns[bad.column].Name), bad.err)); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, nil
}

var errEmptyKey = errors.New("it is empty, but it is the table's key; --table NAME,id=COLUMN chooses another, and id=none does without")

func (r *rowReader) setKey(record []byte) *badValue {
	if len(r.Key) == 0 {
		r.key = layout.AppendIntKey(r.key[:0], int64(r.rows))
		return nil
	}
	for _, column := range r.Key {
		// In a sheet, empty text is a forgotten cell.
		if r.Schema.IsNull(record, column) || len(r.Key) == 1 && !r.source.InDatabase && r.Schema.IsEmpty(record, column) {
			return &badValue{column, errEmptyKey}
		}
	}
	key, err := r.Schema.AppendKey(r.key[:0], record, r.Key)
	if err != nil {
		return &badValue{r.Key[0], err}
	}
	r.key = key
	return nil
}

// where names a value of the current row, or the row itself if column is -1.
func (r *rowReader) where(column int, hasKey bool) string {
	switch {
	case r.header.Where != nil:
		return r.header.Where(column)
	case hasKey && len(r.Key) > 0:
		return fmt.Sprintf("%s, %s %v", r.source.Origin, r.Spell(r.Key), layout.Key(r.key))
	}
	return fmt.Sprintf("%s, row %d", r.source.Origin, r.rows)
}

// Problem implements loader.Sink.
func (r *rowReader) Problem(err error) error {
	if !r.problems.Add(err) {
		return r.problems
	}
	return nil
}
