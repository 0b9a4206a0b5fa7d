package persist

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/roster"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// A changeLog is a row that lists the shared and inbox rows that one commit
// wrote. Each server numbers its own logs, and keeps the latest number in its row.
// So servers never contend for a log, and one read of the roster shows whether
// there are new ones. A server that cannot find a log reads every shared row.
type changeLog struct {
	remove  backend.Write
	written time.Time
}

const (
	maxLog = 1 << 20 // bytes; past it no log is written

	maxLogsRead = 10_000 // from one server; further behind, everything is read
)

// logLine names a row, and says how many handlers in a row led to its change.
func logLine(key string, chain int) string {
	if chain == 0 {
		return key
	}
	return key + " " + strconv.Itoa(chain)
}

// chains holds the keys of shared rows to read again, each with the number of
// handlers in a row that led to its change.
type chains map[string]int

// addLog adds a log of lines to b, and the removal of logs older than a lease. The
// result is to be called if b lands.
func (w *writer) addLog(b *batch, lines []string) (landed func(backend.Revision)) {
	if len(lines) == 0 || !w.store.options.Network {
		return func(backend.Revision) {}
	}
	old := 0
	for ; old < len(w.logs) && time.Since(w.logs[old].written) > w.store.options.Lease; old++ {
		b.writes = append(b.writes, w.logs[old].remove)
	}
	b.self.Logs++
	key, list := b.self.LogKey(b.self.Logs), strings.Join(lines, "\n")
	if len(list) <= maxLog {
		b.writes = append(b.writes, backend.Write{Key: key, Value: []byte(list)})
	}
	return func(rev backend.Revision) {
		if w.logs = w.logs[old:]; len(list) <= maxLog {
			w.logs = append(w.logs, changeLog{backend.Write{Key: key, Expect: rev}, time.Now()})
		}
	}
}

func (w *writer) untilPull() time.Duration {
	if !w.store.options.Network {
		return never
	}
	return pullEvery - time.Since(w.pulledAt)
}

// pull brings the shared values up to date, and notes who has mail.
func (w *writer) pull(ctx context.Context) error {
	began := time.Now()
	r, err := roster.Read(ctx, w.store.backend)
	if err == nil {
		err = w.follow(ctx, r.Servers)
	}
	if err != nil {
		return fmt.Errorf("reading shared values: %w", err)
	}
	if !slices.ContainsFunc(r.Servers, func(s roster.Server) bool { return s.Revision == w.self.Revision }) {
		w.checkInAt = began // Someone has rewritten or removed this server's row.
	}
	w.pulledAt, w.others = began, slices.DeleteFunc(r.Servers, func(s roster.Server) bool { return s.ID == w.self.ID })
	w.yield()
	return nil
}

func (w *writer) follow(ctx context.Context, servers []roster.Server) error {
	// After this long, a server may have come, gone and been forgotten. Round(0)
	// asks the wall clock, which runs on while a machine sleeps.
	if time.Since(w.pulledAt.Round(0)) > linger/2 {
		return w.reload(ctx)
	}
	seen := map[string]int64{}
	for _, server := range w.others {
		seen[server.ID] = server.Logs
	}
	var q backend.Query
	for _, server := range servers {
		if server.ID == w.self.ID {
			continue
		}
		if server.Logs-seen[server.ID] > maxLogsRead {
			return w.reload(ctx)
		}
		for n := seen[server.ID] + 1; n <= server.Logs; n++ {
			q.Keys = append(q.Keys, server.LogKey(n))
		}
	}
	if len(q.Keys) == 0 {
		return nil
	}

	s := w.store
	logs, err := backend.Collect(ctx, s.backend, q)
	if err != nil {
		return err
	}
	if len(logs) < len(q.Keys) {
		return w.reload(ctx)
	}
	changed := chains{}
	for _, log := range logs {
		for line := range strings.SplitSeq(string(log.Value), "\n") {
			key, number, _ := strings.Cut(line, " ")
			chain, _ := strconv.Atoi(number) // None means zero.
			if row.Inbox.Holds(key) {
				s.mu.Lock()
				s.mail.note(key, s.owners)
				s.mu.Unlock()
			} else if shortest, ok := changed[key]; !ok || chain < shortest {
				changed[key] = chain
			}
		}
	}
	_, err = w.refresh(ctx, changed)
	return err
}

// refresh reads some shared rows again.
func (w *writer) refresh(ctx context.Context, keys chains) (changed bool, err error) {
	if len(keys) == 0 {
		return false, nil
	}
	rows, err := backend.Collect(ctx, w.store.backend, backend.Query{Keys: slices.Collect(maps.Keys(keys))})
	if err != nil {
		return false, err
	}
	return w.takeIn(rows, keys), nil
}

// reload reads every shared row, and has every inbox read.
func (w *writer) reload(ctx context.Context) error {
	s := w.store
	rows, err := backend.Collect(ctx, s.backend, s.catalog.sharedRows())
	if err != nil {
		return err
	}
	keys := make(chains, len(rows))
	for key := range rows {
		keys[key] = 0
	}
	s.mu.Lock()
	for key := range s.tables.byKey {
		keys[key] = 0
	}
	for _, o := range s.owners {
		s.mail.waiting[o] = true
	}
	s.mu.Unlock()
	w.takeIn(rows, keys)
	return nil
}

// A changedRow is a shared row that differs from the one in memory.
type changedRow struct {
	ref
	revision backend.Revision
	decoded
	err   error
	chain int
}

// takeIn takes in the rows with these keys, all at one moment. A key without a
// row has been deleted.
func (w *writer) takeIn(rows map[string]backend.Row, keys chains) (changed bool) {
	s := w.store
	var all []changedRow
	for key, chain := range keys {
		if n, ok := w.compare(key, rows[key]); ok {
			n.chain = afterHop(chain)
			all = append(all, n)
		}
	}
	if len(all) == 0 {
		return false
	}

	s.mu.Lock()
	defer s.unlockAndReport()
	p := newPurge(s)
	for _, n := range all {
		c, _ := s.tables.cellFor(n.ref) // compare has checked the key.
		c.revision, c.stored, c.err = n.revision, nil, n.err
		if n.drifted {
			c.stored = n.json
		}
		if n.err != nil {
			s.status.report(n.err)
		}
		if c.replica == nil {
			c.assign(n.value)
		} else {
			c.replica.base = n.value
			p.replay(c, n.chain)
		}
		s.tables.prune(c)
	}
	p.finish()
	return true
}

// compare decodes a row if it has changed. It does so without the lock.
func (w *writer) compare(key string, r backend.Row) (n changedRow, ok bool) {
	s := w.store
	s.mu.Lock()
	c := s.tables.byKey[key]
	s.mu.Unlock()
	if c == nil && r.Revision == 0 || c != nil && c.revision == r.Revision {
		return n, false
	}
	named, err := s.catalog.refFor(key)
	if err != nil {
		s.options.OnError(fmt.Errorf("%q is left out: %w: %w", key, ErrCorrupt, err))
	}
	if named.variable == nil {
		return n, false
	}
	if n = (changedRow{ref: named, revision: r.Revision}); r.Revision != 0 {
		n.decoded, n.err = n.variable.decode(r)
	}
	return n, true
}
