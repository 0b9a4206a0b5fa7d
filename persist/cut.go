package persist

import (
	"fmt"
	"slices"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/roster"
	"github.com/tempcache/tempcache/persist/internal/row"
	"github.com/tempcache/tempcache/persist/internal/shape"
)

// A cut is everything that was unsaved at one moment. It is committed whole, so
// the database always holds a state that the game really had.
type cut struct {
	number  int64
	takenAt time.Time
	entries []entry
	leaving []*owner
	trades  int // how many of backlog.trades
	flushes int // how many of backlog.flushes

	strays map[*owner][]shape.Tracked // what each drifted owner's will be
}

// An entry is a cell as it was at the cut.
type entry struct {
	cell         *cell
	value        value
	expect       backend.Revision
	operations   int // how many of the replica's
	chain        int // the replica's
	wiped, loose bool

	json []byte // the value, encoded
	kept []byte // the same with the row's unknown fields, if it may have any
}

// takeCut copies only the top level of each value, to hold the lock briefly. encoded
// is the JSON from a cut that was put back.
func (b *backlog) takeCut(encoded map[*cell][]byte) *cut {
	b.cuts++
	k := &cut{
		number: b.cuts, takenAt: time.Now(), entries: make([]entry, len(b.dirty)),
		leaving: slices.Clone(b.leaving), trades: len(b.trades), flushes: len(b.flushes),
	}
	for i, c := range b.dirty {
		e := &k.entries[i]
		*e = entry{cell: c, value: c.current(), expect: c.revision, wiped: c.wiped, loose: c.loose}
		if c.retried {
			e.json = encoded[c]
		}
		c.dirty, c.wiped, c.loose, c.retried = false, false, false, false
		if c.replica != nil {
			c.logOverwrite()
			e.operations, e.chain = len(c.replica.operations), c.replica.chain
		}
	}
	clear(b.dirty)
	b.dirty, b.urgent, b.saving = b.dirty[:0], false, k
	return k
}

// putBack undoes takeCut, and returns the JSON that the next cut can use again.
func (b *backlog) putBack(k *cut) (encoded map[*cell][]byte) {
	encoded = make(map[*cell][]byte, len(k.entries))
	for _, e := range k.entries {
		c := e.cell
		c.retried, c.wiped, c.loose = !c.dirty, c.wiped || e.wiped, c.loose || e.loose
		b.markDirty(c)
		encoded[c] = e.json
	}
	b.saving = nil
	return encoded
}

// encode returns k's writes, and log lines for those that concern other servers.
func (k *cut) encode() (writes []backend.Write, public []string, err error) {
	for i := range k.entries {
		if e := &k.entries[i]; e.json == nil && e.value.exists() {
			if e.json, err = e.cell.variable.encode(e.value); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", e.cell.key, err)
			}
		}
	}
	k.keepUnknownFields()

	writes = make([]backend.Write, 0, len(k.entries)+len(k.leaving))
	for _, e := range k.entries {
		c := e.cell
		write := backend.Write{Key: c.key, Expect: e.expect}
		if data := e.kept; e.value.exists() {
			if data == nil {
				data = e.json
			}
			write.Value = row.Value{Version: c.variable.version(), JSON: data}.Bytes()
		}
		writes = append(writes, write)
		if c.owner == nil {
			public = append(public, logLine(c.key, e.chain))
		}
	}
	for _, o := range k.leaving {
		if o.lease != 0 {
			writes = append(writes, backend.Write{Key: roster.LeaseKey(o.id), Expect: o.lease})
		}
	}
	return writes, public, nil
}

// keepUnknownFields takes an owner's values together, as items move between them.
func (k *cut) keepUnknownFields() {
	byOwner := map[*owner][]*entry{}
	for i := range k.entries {
		switch e, o := &k.entries[i], k.entries[i].cell.owner; {
		case !e.value.exists():
		case o != nil && o.drifted:
			byOwner[o] = append(byOwner[o], e)
		case e.cell.stored != nil && !e.wiped:
			keepIn([]*entry{e}, nil)
		}
	}
	k.strays = make(map[*owner][]shape.Tracked, len(byOwner))
	for o, entries := range byOwner {
		k.strays[o] = keepIn(entries, o.strays)
	}
}

func keepIn(entries []*entry, strays []shape.Tracked) (left []shape.Tracked) {
	edits := make([]shape.Edit, len(entries))
	for i, e := range entries {
		edits[i] = shape.Edit{Shape: e.cell.variable.shape, Old: e.cell.stored, Fresh: e.json}
	}
	kept, left := shape.Keep(edits, strays)
	for i, e := range entries {
		e.kept = kept[i]
	}
	return left
}

// markSaved notes that k has landed with revision rev.
func (k *cut) markSaved(s *Store, rev backend.Revision) {
	b := &s.backlog
	for _, e := range k.entries {
		c := e.cell
		c.revision, c.stored = 0, e.kept
		if e.value.exists() {
			c.revision = rev
		}
		switch {
		case c.replica != nil:
			b.bytes -= c.replica.advance(e.value, e.operations)
		case c.variable.kind != row.Inbox:
		case c.owner == nil:
			s.mail.note(c.key, s.owners)
		default:
			delete(c.owner.letters, c.key)
		}
		if !c.dirty {
			b.refund(c)
			s.tables.prune(c)
		}
	}
	for o, strays := range k.strays {
		o.strays = strays
	}
	b.unlink(k.trades)
	for _, o := range k.leaving {
		o.evict()
	}
	for _, saved := range b.flushes[:k.flushes] {
		close(saved)
	}
	b.leaving, b.flushes = dropFirst(b.leaving, len(k.leaving)), dropFirst(b.flushes, k.flushes)
	b.saving, b.saved, s.status.savedAt = nil, k.number, k.takenAt
}
