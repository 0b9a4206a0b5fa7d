package service

import (
	"context"
	"io"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/semaphore"
)

const (
	// Any request may hold this much without asking, so a small read never waits.
	chunkBytes = 64 << 10

	// What all requests together may hold beyond that. One thing that is larger takes all of its kind.
	draftBytes = 16 << 20 // for responses that are kept whole until they are sent
	pieceBytes = 32 << 20 // for the large records and maps that the other responses are sending
	laneBytes  = 48 << 20 // for encoding maps, and as much again for drawing them

	// patience is how long a response waits for slow readers to make room.
	patience = 10 * time.Second
)

// A room bounds the memory that requests hold, however many there are and however slowly they read.
type room struct {
	drafts, pieces *semaphore.Weighted // in bytes
	refused        *atomic.Uint64

	// Pictures have a lane of their own, so that a game's reads do not wait behind them.
	encoding, drawing, comparing lane
}

func newRoom() room {
	return room{semaphore.NewWeighted(draftBytes), semaphore.NewWeighted(pieceBytes), new(atomic.Uint64), newLane(), newLane(), newLane()}
}

// A lane runs as much work at a time as fits in laneBytes, and no more than there are cores.
type lane struct{ bytes *semaphore.Weighted }

func newLane() lane { return lane{semaphore.NewWeighted(laneBytes)} }

// do runs work when its turn comes, unless the client has gone by then.
func (l lane) do(ctx context.Context, bytes int, work func() error) error {
	share := int64(min(max(bytes, laneBytes/runtime.GOMAXPROCS(0)), laneBytes))
	if err := l.bytes.Acquire(ctx, share); err != nil {
		return err
	}
	defer l.bytes.Release(share)
	return work()
}

// tryReserve returns nil unless a response may hold a piece of this size now.
func (m room) tryReserve(size int) (release func()) {
	if size <= chunkBytes {
		return func() {}
	} else if !m.pieces.TryAcquire(shareOf(size)) {
		return nil
	}
	return func() { m.pieces.Release(shareOf(size)) }
}

// reserve waits until it may.
func (m room) reserve(ctx context.Context, size int) (release func(), err error) {
	if release = m.tryReserve(size); release != nil {
		return release, nil
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch {
	case m.pieces.Acquire(waiting, shareOf(size)) == nil:
		return func() { m.pieces.Release(shareOf(size)) }, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	m.refused.Add(1)
	return nil, refuse(http.StatusServiceUnavailable, "there is no room for this response while other clients are reading large ones; try again")
}

func shareOf(size int) int64 { return int64(min(size, pieceBytes)) }

// A body writes a response piece by piece, the same each time that it is called.
type body func(io.Writer) error

func inOnePiece(produce func() ([]byte, error)) body {
	return func(w io.Writer) error {
		piece, err := produce()
		if err == nil {
			_, err = w.Write(piece)
		}
		return err
	}
}

// untagged has send take the ETag from the bytes.
const untagged = 0

// send first writes a body to a draft, which finds any error, the size and the
// ETag. If there is room the draft keeps the bytes too. Otherwise the body is written
// again, straight to the client, so that a slow reader holds only one piece of it.
func (m room) send(w http.ResponseWriter, r *http.Request, contentType headerValue, tag uint64, write body) error {
	if tag != untagged && notModified(w, r, tag) {
		return nil
	}
	d := &draft{spare: m.drafts}
	d.hash.Reset()
	defer d.drop()
	if err := write(d); err != nil || tag == untagged && notModified(w, r, d.sum()) {
		return err
	}
	if !d.dropped || r.Method == http.MethodHead {
		sendHeader(w, http.StatusOK, contentType, d.size)
		d.writeTo(w)
		return nil
	}

	release, err := m.reserve(r.Context(), d.largest)
	if err != nil {
		return err
	}
	defer release()
	sendHeader(w, http.StatusOK, contentType, d.size)
	if write(w) != nil {
		panic(http.ErrAbortHandler) // It is too late for a status, so net/http must hang up.
	}
	return nil
}

type chunk [chunkBytes]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// A draft measures a response, and keeps it for as long as it finds room without waiting.
type draft struct {
	spare   *semaphore.Weighted // for each chunk after the first
	chunks  []*chunk
	dropped bool

	hash          xxhash.Digest // of what has been dropped
	size, largest int           // of all pieces, and of one
}

func (d *draft) Write(piece []byte) (int, error) {
	for size := d.size + len(piece); !d.dropped && len(d.chunks)*chunkBytes < size; {
		if len(d.chunks) == 0 || size <= draftBytes/2 && d.spare.TryAcquire(chunkBytes) {
			d.chunks = append(d.chunks, chunks.Get().(*chunk))
		} else {
			d.writeTo(&d.hash)
			d.drop()
		}
	}
	if d.dropped {
		_, _ = d.hash.Write(piece) // It cannot fail.
	}
	for at, rest := d.size, piece; !d.dropped && len(rest) > 0; {
		n := copy(d.chunks[at/chunkBytes][at%chunkBytes:], rest)
		at, rest = at+n, rest[n:]
	}
	d.size, d.largest = d.size+len(piece), max(d.largest, len(piece))
	return len(piece), nil
}

// sum ends the draft. What is kept is hashed only now, since chunks are quicker at that than small pieces.
func (d *draft) sum() uint64 {
	d.writeTo(&d.hash)
	return d.hash.Sum64()
}

// writeTo writes what is kept.
func (d *draft) writeTo(w io.Writer) {
	for at := 0; at < d.size && !d.dropped; at += chunkBytes {
		if _, err := w.Write(d.chunks[at/chunkBytes][:min(chunkBytes, d.size-at)]); err != nil {
			return // The client has gone.
		}
	}
}

func (d *draft) drop() {
	if len(d.chunks) > 1 {
		d.spare.Release(int64(len(d.chunks)-1) * chunkBytes)
	}
	for _, c := range d.chunks {
		chunks.Put(c)
	}
	d.chunks, d.dropped = nil, true
}
