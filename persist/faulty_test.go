package persist_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
)

var errDown = errors.New("the disk is full")

// A faulty backend is a real one that misbehaves on request.
type faulty struct {
	backend.Backend
	ahead time.Duration // how far on the database's clock has moved

	calls, rowsRead, rowsWritten atomic.Int64

	mu       sync.Mutex
	onRead   func(q backend.Query) error
	onCommit func(writes []backend.Write, commit func() error) error
}

func (f *faulty) interceptReads(h func(backend.Query) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onRead = h
}

func (f *faulty) interceptCommits(h func(writes []backend.Write, commit func() error) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onCommit = h
}

func (f *faulty) failCommits() {
	f.interceptCommits(func([]backend.Write, func() error) error { return errDown })
}

// stallCommits ignores contexts, as a stuck disk or a stopped process does.
func (f *faulty) stallCommits() (resume func()) {
	gate := make(chan struct{})
	f.interceptCommits(func(_ []backend.Write, commit func() error) error {
		<-gate
		return commit()
	})
	return sync.OnceFunc(func() { close(gate) })
}

// once intercepts the next commit that writes under prefix.
func (f *faulty) once(prefix string, h func(commit func() error) error) {
	f.interceptCommits(func(writes []backend.Write, commit func() error) error {
		if !slices.ContainsFunc(writes, func(w backend.Write) bool { return strings.HasPrefix(w.Key, prefix) }) {
			return commit()
		}
		f.interceptCommits(nil)
		return h(commit)
	})
}

func loseReply(commit func() error) error {
	if err := commit(); err != nil {
		return err
	}
	return context.DeadlineExceeded
}

func (f *faulty) Read(ctx context.Context, q backend.Query, each func(backend.Row) error) error {
	f.calls.Add(1)
	f.mu.Lock()
	h := f.onRead
	f.mu.Unlock()
	if h != nil {
		if err := h(q); err != nil {
			return err
		}
	}
	return f.Backend.Read(ctx, q, func(r backend.Row) error {
		f.rowsRead.Add(1)
		return each(r)
	})
}

func (f *faulty) Commit(ctx context.Context, rev backend.Revision, writes []backend.Write) error {
	f.calls.Add(1)
	f.rowsWritten.Add(int64(len(writes)))
	f.mu.Lock()
	h := f.onCommit
	f.mu.Unlock()
	if h == nil {
		return f.Backend.Commit(ctx, rev, writes)
	}
	return h(writes, func() error { return f.Backend.Commit(context.WithoutCancel(ctx), rev, writes) })
}

func (f *faulty) Now(ctx context.Context) (time.Time, error) {
	f.calls.Add(1)
	now, err := f.Backend.Now(ctx)
	return now.Add(f.ahead), err
}
