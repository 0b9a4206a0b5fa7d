// Package backend defines what package persist needs from a database: rows
// with revisions, read from one snapshot and changed in one transaction.
//
// Games need it only to name the type. Leases, inboxes and replication are
// ordinary rows, so a backend knows nothing of them.
package backend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// MaxKey is the length in bytes of the longest key. Keys are printable ASCII
// and compare as bytes.
const MaxKey = 1200

var (
	// ErrConflict means that a row did not have the expected revision, and that
	// the commit changed nothing.
	ErrConflict = errors.New("changed by another writer")

	// ErrCorrupt marks stored bytes that cannot be read.
	ErrCorrupt = errors.New("stored data cannot be read")

	// ErrHeld means that someone else is using a store or an owner.
	ErrHeld = errors.New("in use")

	// ErrBusy means that a commit gave up waiting for another one, and changed
	// nothing. It is an [ErrHeld].
	ErrBusy = fmt.Errorf("a row is %w by another transaction", ErrHeld)
)

// A Revision identifies the commit that last wrote a row. Zero stands for a
// row that does not exist.
type Revision int64

// NewRevision returns a revision for one commit. It is random, so that a row
// that is deleted and made again cannot pass for its former self.
func NewRevision() Revision {
	return Revision(rand.Int64N(math.MaxInt64) + 1)
}

// A Row is a stored value.
type Row struct {
	Key      string
	Revision Revision
	Value    []byte
}

// A Write replaces a row, or deletes it if Value is nil.
type Write struct {
	Key    string
	Expect Revision
	Value  []byte
}

// A Query selects rows. No row may be selected twice.
type Query struct {
	Keys     []string
	Prefixes []string
}

// PrefixEnd returns a string that sorts after every key with the prefix, and
// before every later key.
func PrefixEnd(prefix string) string { return prefix + "\x7f" }

// A Backend stores rows. It is safe for concurrent use.
type Backend interface {
	// Read calls each for the rows that q selects, all as of one moment, and
	// stops at the first error. The rows of one prefix come in key order. each
	// may keep the row, and must not call the backend.
	Read(ctx context.Context, q Query, each func(Row) error) error

	// Commit applies all of the writes or none, gives the rows revision rev,
	// and returns once they are durable. Keys are distinct. After any error but
	// [ErrConflict] and [ErrBusy] the outcome is unknown: the commit may even
	// land later. Replacing one row must not wait for a commit to other rows of
	// a shared backend, because that is how a lease is renewed.
	Commit(ctx context.Context, rev Revision, writes []Write) error

	// Now tells the time by the database's clock.
	Now(ctx context.Context) (time.Time, error)

	// Shared reports whether other processes can write to the same rows.
	Shared() bool

	Close() error
}

// Collect returns the rows that q selects, by key. Looking up a row that does
// not exist gives revision zero.
func Collect(ctx context.Context, b Backend, q Query) (map[string]Row, error) {
	rows := make(map[string]Row, len(q.Keys))
	err := b.Read(ctx, q, func(r Row) error {
		rows[r.Key] = r
		return nil
	})
	return rows, err
}
