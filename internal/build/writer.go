package build

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// trialSize is how much of a table must come in order before its rows are written as they come.
const trialSize = 1 << 20

// A tableWriter is the loader.Sink that makes a table's pages.
//
// Most large tables come in order of key, and go straight to the pager. The rest
// go through a sorter. If the order breaks down late, the pages written so far
// become one of the sorter's runs.
type tableWriter struct {
	rowReader
	ctx   context.Context
	draft *Draft

	sorter   *sorter
	straight bool   // rows bypass the sorter
	inOrder  bool   // so far
	previous []byte // the key of the last row added
	indexer  indexer
	pages    pageWriter
	written  map[blob.Ref]bool // by this build, also before a restart
	repeats  repeats

	// Its results.
	table *catalog.Table
	list  blob.File
	ending
}

func newTableWriter(ctx context.Context, d *Draft, source settings.Table) *tableWriter {
	return &tableWriter{rowReader: rowReader{source: source}, ctx: ctx, draft: d, written: map[blob.Ref]bool{}}
}

// read reads the table from its source, and stores it.
func (w *tableWriter) read() error {
	w.draft.reading.Add(1)
	defer w.draft.reading.Add(-1)
	w.unended = lacksLineBreak(w.source)
	err := w.readWithBestKey()
	if errors.Is(err, blob.ErrCorrupt) { // resort has met a damaged page that was taken as it was.
		w.draft.builder.DistrustAll()
		err = w.readWithBestKey()
	}
	if err != nil {
		return err
	}
	if w.repeats.count > 0 {
		w.problems = append(w.problems, w.explainRepeats()...)
	}
	if len(w.problems) > 0 {
		return w.problems
	}
	return w.finish()
}

// readWithBestKey first tries a database's table with its column id as the key
// (see chooseKey), and reads it again if some id is NULL or repeated.
//
// A table that has been published keeps its key, so that one stray row cannot
// change how a game must bind it. If that key is id, such a row is a mistake.
func (w *tableWriter) readWithBestKey() error {
	w.preferID = w.source.InDatabase
	hadID := false
	if w.source.InDatabase && w.draft.guarded {
		if old, err := w.draft.base.Table(w.source.Name); err == nil {
			hadID = old.Spell(old.Key) == "id"
			w.preferID = hadID || len(old.Key) == 0 && old.Records == 0
		}
	}
	err := w.readRows()
	if !w.preferID || !w.idFailed && w.repeats.count == 0 {
		return err
	}
	if w.preferID = false; hadID {
		w.source.Key = []string{"id"}
	}
	return w.readRows()
}

// readRows takes the source's rows once, and passes them all to emit.
func (w *tableWriter) readRows() error {
	w.encoder, w.problems = nil, nil
	err := recovering(func() error { return w.source.Read(w.ctx, w.source.Request, w) })
	switch {
	case err != nil:
		return w.explainStop(err)
	case w.encoder == nil:
		return fmt.Errorf("%s: its source gave no header", w.source.Origin)
	case w.straight:
		return nil
	}
	w.previous = nil
	return w.sorter.each(w.ctx, w.emit)
}

// explainStop adds to the error with which a source has stopped what the source may not have said.
func (w *tableWriter) explainStop(err error) error {
	stopped, isMistake := errors.AsType[loader.Problems](err)
	switch {
	case isMistake && len(w.problems) > 0 && !errors.Is(err, w.problems[0]):
		return append(w.problems, stopped...)
	case !isMistake && w.source.Kind == settings.OwnKind:
		return fmt.Errorf("%s: %w", w.source.Origin, err)
	}
	return err
}

// Start implements loader.Sink.
func (w *tableWriter) Start(h loader.Header) error {
	w.close()
	if err := w.start(h); err != nil {
		return err
	}
	w.sorter, w.straight, w.inOrder, w.previous, w.repeats = w.draft.newSorter(), false, true, nil, repeats{}
	w.pages.start(w, catalog.Rows, nil)
	own := append([][]string{h.Key}, h.Indexes...) // If the table has another key, the source's own is still a way in.
	if err := w.indexer.start(&w.Shape, w.source.Indexes, own, w.draft.newSorter()); err != nil {
		return loader.Problems{fmt.Errorf("%s: %w", w.source.Origin, err)}
	}
	return nil
}

// renumbers reports whether rows have neither a key nor an order, and so are
// sorted by their values and numbered afterwards.
func (w *tableWriter) renumbers() bool { return len(w.Key) == 0 && w.header.Unordered }

// Add implements loader.Sink.
func (w *tableWriter) Add(row []loader.Value) error {
	if w.rows%1024 == 0 && w.ctx.Err() != nil {
		return w.ctx.Err()
	}
	key, record, err := w.encode(row)
	if key == nil {
		return err
	}
	w.lastRow = rowSum(&w.Shape, key, record)
	if w.renumbers() {
		w.key = w.appendValueKey(w.key[:0], record)
		return w.sorter.add(w.key, record)
	}
	if column, err := w.indexer.add(key, record); column >= 0 {
		return w.Problem(fmt.Errorf("%s: %w", w.where(column, true), err))
	} else if err != nil {
		return err
	}

	return w.place(key, record)
}

// place sends a row straight to the pages, or to the sorter.
func (w *tableWriter) place(key, record []byte) error {
	w.inOrder = w.inOrder && bytes.Compare(key, w.previous) > 0
	if w.straight && w.inOrder {
		return w.emit(key, record)
	} else if w.straight {
		if err := w.resort(); err != nil {
			return err
		}
	}
	w.previous = append(w.previous[:0], key...)
	if err := w.sorter.add(key, record); err != nil || !w.inOrder || w.sorter.size() < trialSize {
		return err
	}
	w.straight, w.previous = true, nil // It has passed the trial.
	return w.sorter.each(w.ctx, w.emit)
}

// appendValueKey appends a key that sorts rows by their first values, and beyond those in some fixed way.
func (w *tableWriter) appendValueKey(key, record []byte) []byte {
	const enough = 64
	for i := 0; i < len(w.Schema.Columns) && len(key) < enough; i++ {
		if longer, err := w.Schema.AppendKey(key, record, []int{i}); err == nil {
			key = longer
		}
	}
	return binary.BigEndian.AppendUint64(key[:min(len(key), enough)], xxhash.Sum64(record))
}

// resort gives the rows that have been written back to the sorter.
func (w *tableWriter) resort() error {
	if err := w.pages.Flush(); err != nil {
		return err
	}
	sofar, _, err := catalog.NewTable(w.draft.dir, w.source.Name, w.source.Prefix, w.Shape, w.pages.records, w.pages.entries)
	if err != nil {
		return err
	}
	w.straight = false
	w.sorter.addRun(tableRun{sofar.Cursor(catalog.Span{})})
	w.pages.start(w, catalog.Rows, nil)
	return nil
}

// emit takes the rows in order.
func (w *tableWriter) emit(key, record []byte) error {
	if w.renumbers() {
		w.key = layout.AppendIntKey(w.key[:0], int64(w.pages.records+1))
		key = w.key
		if column, err := w.indexer.add(key, record); column >= 0 {
			return w.Problem(fmt.Errorf("%s: %w", w.source.Origin, err))
		} else if err != nil {
			return err
		}
	} else if bytes.Equal(key, w.previous) {
		w.repeats.add(key)
		return nil
	}
	w.previous = append(w.previous[:0], key...)
	if len(w.problems) > 0 || w.repeats.count > 0 || w.idFailed {
		return nil // The build has failed, and only looks for more mistakes.
	}
	w.pages.records++
	return w.pages.Add(key, record)
}

// finish writes the last page of rows, the indexes and the list.
func (w *tableWriter) finish() error {
	if err := w.pages.Flush(); err != nil {
		return err
	}
	w.sorter.close()
	records, order := w.pages.records, catalog.Rows
	err := w.indexer.each(w.ctx, func(o catalog.Order, key []byte) error {
		if o != order {
			if err := w.pages.Flush(); err != nil {
				return err
			}
			order = o
			w.pages.start(w, o, w.pages.entries)
		}
		return w.pages.Add(key, nil)
	})
	if err == nil {
		err = w.pages.Flush()
	}
	if err != nil {
		return err
	}

	w.Profiles, w.Indexes = w.encoder.Profiles(), w.indexer.kept()
	if w.table, w.list, err = catalog.NewTable(w.draft.dir, w.source.Name, w.source.Prefix, w.Shape, records, w.pages.entries); err == nil {
		_, err = w.draft.builder.Put(w.list)
	}
	return err
}

func (w *tableWriter) close() {
	w.sorter.close()
	w.indexer.sorter.close()
}
