package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
)

// A Store is one server's view of a game's durable state.
type Store struct {
	backend   backend.Backend
	options   Options
	variables []*variable
	owned     []*variable
	byName    map[string]*variable
	tables    []any // by variable.index: a map[K]*cell, whose contents mu guards

	wake    chan struct{} // tells the writer that there is work
	abandon func()        // stops the writer, saved or not
	stopped chan struct{} // closed when it has stopped and closed the backend

	turn sync.Mutex // held throughout Atomic, and taken before mu

	// mu guards the rest, and every cell and owner. It is never held across
	// I/O, so the tick does not wait for the database.
	mu      sync.Mutex
	refusal error // why nothing can be written now
	closing bool
	owners  map[string]*owner
	shared  map[string]*cell // by row key
	outbox  map[string]bool  // the keys of unsaved messages

	// Work for the writer.
	dirty   []*cell
	trades  []*trade
	leaving []*owner
	claims  []claim
	mailed  map[*owner]bool // whose inbox has something new
	urgent  bool            // other servers are waiting to see a change
	flushes []chan struct{} // each is closed once all before it is saved
	unsaved int             // bytes, as counted against MaxUnsaved

	// Work for Poll.
	handlers [][]handler // by variable.index
	changed  []*cell
	arrived  []letter
	lost     []*owner
	polling  bool
	chain    int // while a handler runs, the length of the chain that it extends

	sender string // makes the keys of this store's messages unique
	sent   int64

	failure      error // of the writer's last round
	discards     int
	discardsTold int // by Flush or Close
	lastDiscard  error
	reports      []error // for OnError, once mu is released
}

// Open loads the shared values and starts the background writer. The store takes
// b over, and closes it even if Open fails.
//
// Without [Options.Network] the store must be this server's alone, or the error
// is [ErrHeld]. On MySQL and MongoDB, telling a running server from a crashed one
// means waiting for it to renew its lease or for the lease to end.
func Open(ctx context.Context, b backend.Backend, schema *Schema, options Options) (*Store, error) {
	options, err := options.withDefaults()
	if options.Network && !b.Shared() {
		err = errors.New("the option Network needs MySQL or MongoDB: files and SQLite serve one process")
	}
	if err := errors.Join(err, errors.Join(schema.mistakes...)); err != nil {
		return nil, errors.Join(err, b.Close())
	}

	ctx, cancel := withDefaultDeadline(ctx, options.Lease+loadWait)
	defer cancel()
	s := newStore(b, schema, options)
	w, err := startSession(ctx, s)
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	s.abandon = abandon
	go w.run(running)
	return s, nil
}

func newStore(b backend.Backend, schema *Schema, options Options) *Store {
	s := &Store{
		backend:   b,
		options:   options,
		variables: slices.Clone(schema.variables),
		owned:     slices.Clone(schema.owned),
		byName:    map[string]*variable{},
		tables:    make([]any, len(schema.variables)),
		handlers:  make([][]handler, len(schema.variables)),
		wake:      make(chan struct{}, 1),
		stopped:   make(chan struct{}),
		owners:    map[string]*owner{},
		shared:    map[string]*cell{},
		outbox:    map[string]bool{},
		mailed:    map[*owner]bool{},
	}
	for i, v := range s.variables {
		s.byName[v.name] = v
		if v.keyType != nil {
			s.tables[i] = reflect.MakeMap(reflect.MapOf(v.keyType, reflect.TypeFor[*cell]())).Interface()
		}
	}
	return s
}

func (s *Store) scope() (*Store, *Tx) { return s, nil }

// Err returns why the store cannot reach its backend, or nil if its last attempt
// succeeded. It suits a health check.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.failure, s.refusal)
}

// Flush returns nil once every earlier write is durable.
//
// It waits through failures until ctx ends, or for 30 seconds if ctx has no
// deadline. If it gives up, the store keeps trying.
//
// It returns [ErrDiscarded] if any changes were discarded since it last said so.
// Where several goroutines flush, each should also check its own [Owner.Err].
func (s *Store) Flush(ctx context.Context) error {
	ctx, cancel := withDefaultDeadline(ctx, saveWait)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flush(ctx)
}

func (s *Store) flush(ctx context.Context) error {
	told, saved := s.discardsTold, make(chan struct{})
	s.flushes = append(s.flushes, saved)
	s.wakeWriter()
	if err := s.await(ctx, saved); err != nil {
		return fmt.Errorf("%s: %w", s.describeUnsaved(), err)
	}
	if s.discards > told {
		s.discardsTold = s.discards
		return s.lastDiscard
	}
	return nil
}

// await releases mu until done is closed. If it gives up, it says why the writer
// has not got that far.
func (s *Store) await(ctx context.Context, done <-chan struct{}) error {
	s.mu.Unlock()
	select {
	case <-done:
	case <-ctx.Done():
	case <-s.stopped:
	}
	s.mu.Lock()
	switch {
	case isClosed(done):
		return nil
	case isClosed(s.stopped):
		return s.refusal
	case s.failure != nil:
		return fmt.Errorf("%w: %w", ctx.Err(), s.failure)
	default:
		return ctx.Err()
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (s *Store) describeUnsaved() string {
	keys := slices.Collect(maps.Keys(s.outbox))
	note := func(c *cell) {
		if c.charge > 0 {
			keys = append(keys, c.key)
		}
	}
	for _, c := range s.shared {
		note(c)
	}
	for _, o := range s.owners {
		if o.loaded {
			for i := range o.cells {
				note(&o.cells[i])
			}
		}
	}
	slices.Sort(keys)
	const shown = 5
	switch {
	case len(keys) == 0:
		return "not saved"
	case len(keys) > shown:
		return fmt.Sprintf("not saved: %s and %d more", strings.Join(keys[:shown], ", "), len(keys)-shown)
	default:
		return "not saved: " + strings.Join(keys, ", ")
	}
}

const closeGrace = 5 * time.Second

var errStoreClosed = fmt.Errorf("the store is %w", ErrClosed)

// Close saves everything, releases every owner and closes the backend. It waits
// as [Store.Flush] does, and if it gives up it says what was not saved. The store
// is closed either way: to wait out an outage, call Flush until it succeeds.
//
// A ctx that has already ended counts as one with no deadline, because it is
// usually the one that told the server to shut down.
func (s *Store) Close(ctx context.Context) error {
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := withDefaultDeadline(ctx, saveWait)
	defer cancel()

	s.mu.Lock()
	if s.closing {
		s.mu.Unlock()
		return errStoreClosed
	}
	s.closing = true
	if !errors.Is(s.refusal, ErrDiscarded) {
		s.refusal = errStoreClosed
	}
	for _, o := range s.owners {
		s.depart(o)
	}
	err := s.flush(ctx)
	s.mu.Unlock()

	// The writer has only to sign off, or to notice that it was abandoned. But a
	// stalled disk ignores contexts, and must not keep Close waiting.
	defer s.abandon()
	defer context.AfterFunc(ctx, s.abandon)()
	select {
	case <-s.stopped:
	case <-time.After(closeGrace):
	}
	return err
}

func (s *Store) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// report queues err for OnError. The caller ends with unlockAndReport.
func (s *Store) report(err error) { s.reports = append(s.reports, err) }

func (s *Store) unlockAndReport() {
	reports := s.reports
	s.reports = nil
	s.mu.Unlock()
	for _, err := range reports {
		s.options.OnError(err)
	}
}
