// Package admin inspects, copies and repairs a store without the game's schema.
// It is the library behind "tempcache state".
//
// A path selects rows. It is a row's key, such as "owner/player:42/gold", or the
// first segments of one, such as "owner/player:42". The empty path selects all.
package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
	"github.com/tempcache/tempcache/persist/internal/roster"
	"github.com/tempcache/tempcache/persist/internal/row"
)

var (
	// ErrBadPath marks a path that no row could have.
	ErrBadPath = errors.New("bad path")

	// ErrNotFound means that a path selects nothing.
	ErrNotFound = errors.New("no such row")

	// ErrExists refuses an import that would change a stored row.
	ErrExists = errors.New("already stored with another value")
)

func query(path string) (q backend.Query, err error) {
	if path == "" {
		for _, kind := range row.Kinds {
			q.Prefixes = append(q.Prefixes, kind.Prefix())
		}
		return q, nil
	}
	p, err := row.ParsePath(path)
	switch {
	case err != nil:
		return q, fmt.Errorf("%w: %w", ErrBadPath, err) // It is not quoted: it may be a misplaced URL.
	case p.Complete():
		q.Keys = []string{p.String()}
	default:
		q.Prefixes = []string{p.Kind.Prefix(p.Segments...)}
	}
	return q, nil
}

// Each calls f for the rows under path, in key order and as of one moment.
func Each(ctx context.Context, b backend.Backend, path string, f func(Record) error) error {
	q, err := query(path)
	if err != nil {
		return err
	}
	if _, err := roster.Read(ctx, b); err != nil { // It checks the format.
		return err
	}
	return b.Read(ctx, q, func(r backend.Row) error { return f(recordOf(r)) })
}

// A Summary counts what an import did.
type Summary struct {
	Added     int `json:"added"`
	Replaced  int `json:"replaced"`
	Unchanged int `json:"unchanged"`
}

// Import stores all of the records from [Parse] in one transaction, and leaves
// other rows alone. Unless overwrite is set, changing a row is [ErrExists]. If a
// running server holds any row that would change, the error is
// [backend.ErrHeld].
func Import(ctx context.Context, b backend.Backend, records []Record, overwrite bool) (sum Summary, err error) {
	var q backend.Query
	for _, r := range records {
		q.Keys = append(q.Keys, r.Key)
	}
	err = edit(ctx, b, func() (writes []backend.Write, err error) {
		rows, err := backend.Collect(ctx, b, q)
		if err != nil {
			return nil, err
		}
		sum = Summary{}
		for _, r := range records {
			switch stored, exists := rows[r.Key]; {
			case !exists:
				sum.Added++
			case bytes.Equal(recordOf(stored).line(), r.line()):
				sum.Unchanged++
				continue
			case overwrite:
				sum.Replaced++
			default:
				return nil, fmt.Errorf("%s is %w", r.Key, ErrExists)
			}
			writes = append(writes, backend.Write{Key: r.Key, Expect: rows[r.Key].Revision, Value: r.stored()})
		}
		return writes, nil
	})
	if err != nil {
		return Summary{}, err
	}
	return sum, nil
}

// doomed selects the rows under path and, if those are whole owners, their inboxes.
func doomed(path string) (backend.Query, error) {
	if path == "" {
		return backend.Query{}, fmt.Errorf("%w: it is empty", ErrBadPath)
	}
	q, err := query(path)
	if p, _ := row.ParsePath(path); p.Kind == row.Owned && !p.Complete() {
		q.Prefixes = append(q.Prefixes, row.Inbox.Prefix(p.Segments...))
	}
	return q, err
}

// WouldDelete returns what [Delete] would, and deletes nothing.
func WouldDelete(ctx context.Context, b backend.Backend, path string) (n int, err error) {
	q, err := doomed(path)
	if err == nil {
		err = b.Read(ctx, q, func(backend.Row) error { n++; return nil })
	}
	if err == nil && n == 0 {
		err = fmt.Errorf("%q: %w", path, ErrNotFound)
	}
	return n, err
}

// Delete removes the rows under path in one transaction, and counts them. An
// owner's inbox goes with it. The path must not be empty. If a running server
// holds any of the rows, the error is [backend.ErrHeld].
func Delete(ctx context.Context, b backend.Backend, path string) (n int, err error) {
	q, err := doomed(path)
	if err != nil {
		return 0, err
	}
	err = edit(ctx, b, func() (writes []backend.Write, err error) {
		err = b.Read(ctx, q, func(r backend.Row) error {
			writes = append(writes, backend.Write{Key: r.Key, Expect: r.Revision})
			return nil
		})
		if n = len(writes); n == 0 && err == nil {
			err = fmt.Errorf("%q: %w", path, ErrNotFound)
		}
		return writes, err
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}

// edit commits what plan returns, provided that no server holds those rows.
func edit(ctx context.Context, b backend.Backend, plan func() ([]backend.Write, error)) error {
	patience, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return retry.While(patience, func(err error) bool { return errors.Is(err, backend.ErrConflict) || errors.Is(err, backend.ErrBusy) }, func() error {
		r, err := roster.Read(ctx, b)
		if err != nil {
			return err
		}
		writes, err := plan()
		if err != nil || len(writes) == 0 {
			return err
		}
		fence, err := keepServersOff(ctx, b, r, writes)
		if err != nil {
			return err
		}
		return b.Commit(ctx, backend.NewRevision(), append(writes, fence...))
	})
}

// keepServersOff returns the writes that stop any server from working with an
// older copy of the rows. A running server has every shared row in memory, but a
// network server has only the owners that it has leased.
func keepServersOff(ctx context.Context, b backend.Backend, r *roster.Roster, writes []backend.Write) ([]backend.Write, error) {
	now, err := b.Now(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(r.Servers, func(s roster.Server) bool { return b.Shared() && s.Until().After(now) })
	if i < 0 {
		return r.Admit(ctx, b, r.Servers)
	}

	fence, err := r.Admit(ctx, b, nil)
	if err != nil {
		return nil, err
	}
	pinned := map[string]bool{}
	for _, w := range writes {
		path, _ := row.ParseKey(w.Key) // A malformed key has no owner.
		owner, owned := path.Owner()
		switch {
		case !owned || !r.Servers[i].Network:
			err = r.Servers[i].Held()
		case !pinned[owner]:
			err = roster.Break(ctx, b, owner)
			pinned[owner], fence = true, append(fence, roster.Pin(owner))
		}
		if errors.Is(err, backend.ErrHeld) {
			return nil, fmt.Errorf("%s is %w", w.Key, err)
		} else if err != nil {
			return nil, err
		}
	}
	return fence, nil
}
