package persist

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
)

// A Store is one server's view of a game's durable state.
type Store struct {
	// These never change once the store is open.
	backend backend.Backend
	options Options
	catalog catalog
	abandon func()        // stops the writer, saved or not
	stopped chan struct{} // closed when the writer has stopped and closed the backend

	// The package has three locks. They are taken in this order, and none is held
	// across I/O:
	//
	//  1. Store.atomic makes calls to Atomic take turns. It guards no data.
	//  2. Store.mu guards the fields below it, and every cell, owner and trade.
	//  3. heartbeat.mu guards what the heartbeat shares with the writer.
	atomic sync.Mutex
	mu     opLock

	status  status
	owners  map[string]*owner // by id, from the start of Join until they are released
	tables  tables            // the shared values
	backlog backlog           // work for the writer
	mail    mailroom
	events  events // work for Poll
	ids     map[*variable]*idPool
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
	s := newStore(b, newCatalog(schema), options)
	w, err := startSession(ctx, s)
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	s.abandon = abandon
	go w.run(running)
	return s, nil
}

func newStore(b backend.Backend, c catalog, options Options) *Store {
	return &Store{
		backend: b,
		options: options,
		catalog: c,
		stopped: make(chan struct{}),
		status:  status{savedAt: time.Now()},
		owners:  map[string]*owner{},
		tables:  newTables(c.variables, options.Network),
		backlog: newBacklog(options),
		mail:    mailroom{waiting: map[*owner]bool{}},
		events:  events{handlers: make([][]handler, len(c.variables))},
		ids:     newIDPools(c.variables),
	}
}

func (s *Store) scope() (*Store, *Tx) { return s, nil }

// Flush returns nil once every earlier write is durable.
//
// It waits through failures until ctx ends, or for 30 seconds if ctx has no
// deadline. If it gives up, the store keeps trying.
//
// It returns [ErrDiscarded] if any changes were discarded since a Flush last said
// so, or if a trade that this goroutine made was discarded since its own last
// Flush. To ask about one trade alone, from any goroutine, use [Tx.Flush].
func (s *Store) Flush(ctx context.Context) error {
	ctx, cancel := withDefaultDeadline(ctx, saveWait)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flush(ctx)
}

func (s *Store) flush(ctx context.Context) error {
	told := s.status.discards.told
	if err := s.awaitSave(ctx); err != nil {
		return err
	}
	return s.status.discards.tell(told)
}

// awaitSave releases mu until all that is unsaved now is saved or discarded.
func (s *Store) awaitSave(ctx context.Context) error {
	if err := s.await(ctx, s.backlog.askForSave()); err != nil {
		return fmt.Errorf("%s: %w", s.backlog.describe(), err)
	}
	return nil
}

// await releases mu until done is closed. If it gives up, it says why the writer
// has not got that far.
func (s *Store) await(ctx context.Context, done <-chan struct{}) error {
	s.mu.released(func() {
		select {
		case <-done:
		case <-ctx.Done():
		case <-s.stopped:
		}
	})
	switch {
	case isClosed(done):
		return nil
	case isClosed(s.stopped):
		return s.status.refusal
	case s.status.failure != nil:
		return fmt.Errorf("%w: %w", ctx.Err(), s.status.failure)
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
	if s.status.closing {
		s.mu.Unlock()
		return errStoreClosed
	}
	s.status.closing = true
	if !errors.Is(s.status.refusal, ErrDiscarded) {
		s.status.refusal = errStoreClosed
	}
	for _, o := range s.owners {
		o.depart()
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

// unlockAndReport releases mu, and then gives OnError what was reported under it.
func (s *Store) unlockAndReport() {
	reports := s.status.reports
	s.status.reports = nil
	s.mu.Unlock()
	for _, err := range reports {
		s.options.OnError(err)
	}
}
