package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/remote"
)

const (
	// workers hides a distant store's latency, and bytesInFlight bounds their memory.
	workers       = 8
	bytesInFlight = 32 << 20

	// patience is how long a store may say nothing.
	patience = 10 * time.Second

	// slowest is the bytes a second that one write is given, beyond patience.
	slowest = 16 << 10

	// A call that fails quickly is tried again after firstPause, and then twice that.
	tries      = 3
	firstPause = 100 * time.Millisecond
)

var errSilent = errors.New("the store has stopped answering")

// A Transfer is what a push or a pull moved.
type Transfer struct {
	ID      string `json:"id"` // of the generation
	Files   int    `json:"files"`
	Bytes   int64  `json:"bytes"`
	Kept    int    `json:"kept"`    // files that were there already
	Removed int    `json:"removed"` // files of old generations
}

// A tally counts files from several goroutines.
type tally struct{ files, bytes atomic.Int64 }

func (t *tally) add(size int) {
	t.files.Add(1)
	t.bytes.Add(int64(size))
}

func unavailable(store remote.Store, format string, args ...any) error {
	return loader.Unavailable("%v: %w", store, fmt.Errorf(format, args...))
}

// each calls do for some blobs side by side, with a buffer one byte longer than the blob, until a call fails.
func each(ctx context.Context, blobs []blob.Entry, do func(ctx context.Context, i int, buffer []byte) error) error {
	group, ctx := errgroup.WithContext(ctx)
	room := semaphore.NewWeighted(bytesInFlight)
	var next atomic.Int64
	for range min(workers, len(blobs)) {
		group.Go(func() (err error) {
			var buffer []byte
			for i := int(next.Add(1)) - 1; i < len(blobs) && err == nil; i = int(next.Add(1)) - 1 {
				size := blobs[i].Size + 1
				if err := room.Acquire(ctx, min(int64(size), bytesInFlight)); err != nil {
					return err
				}
				buffer = slices.Grow(buffer[:0], size)[:size]
				if err = do(ctx, i, buffer); size > bytesInFlight/workers {
					buffer = nil
				}
				room.Release(min(int64(size), bytesInFlight))
			}
			return err
		})
	}
	return group.Wait()
}

// try calls a store, and again if that may help. The call is cancelled once it
// has taken limit since it began, or since it last called alive.
func try(ctx context.Context, limit time.Duration, call func(ctx context.Context, alive func()) error) error {
	for n := 1; ; n++ {
		callCtx, cancel := context.WithCancelCause(ctx)
		watchdog := time.AfterFunc(limit, func() { cancel(errSilent) })
		err := call(callCtx, func() { watchdog.Reset(limit) })
		watchdog.Stop()
		cause := context.Cause(callCtx)
		cancel(nil)
		switch {
		case err != nil && cause != nil:
			return cause
		case err == nil || n == tries || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, io.ErrShortBuffer):
			return err
		}
		if err := sleep(ctx, firstPause*time.Duration(n)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// read reads a file into buffer, which it lets grow until it is longer than most.
// If the file fills even that, the error is io.ErrShortBuffer.
func read(ctx context.Context, store remote.Store, name string, buffer []byte, most int) (data []byte, err error) {
	err = try(ctx, patience, func(ctx context.Context, alive func()) error {
		body, err := store.Open(ctx, name)
		if err != nil {
			return err
		}
		defer body.Close()
		for data = buffer[:0]; ; alive() {
			if len(data) == len(buffer) && len(data) > most {
				return io.ErrShortBuffer
			} else if len(data) == len(buffer) {
				buffer = append(buffer, make([]byte, min(len(data), most-len(data))+1)...)
			}
			n, err := body.Read(buffer[len(data):])
			if data = buffer[:len(data)+n]; errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
	return data, err
}

// download reads a blob of at most e.Size bytes, and checks all of it. Of a manifest only that bound is known.
func download(ctx context.Context, store remote.Store, e blob.Entry, buffer []byte) (blob.File, error) {
	data, err := read(ctx, store, e.Ref.Name(), buffer, e.Size)
	if errors.Is(err, io.ErrShortBuffer) || len(data) > e.Size {
		return blob.File{}, &blob.CorruptError{Path: e.Ref.Name(), Ref: e.Ref, Reason: fmt.Sprintf("it is longer than %d bytes", e.Size)}
	} else if err != nil {
		return blob.File{}, err
	}
	return blob.ParseFile(e.Ref, data)
}

func write(ctx context.Context, to remote.Destination, name string, data []byte) error {
	err := try(ctx, patience+time.Duration(len(data)/slowest)*time.Second, func(ctx context.Context, _ func()) error {
		return to.Write(ctx, name, data)
	})
	if err != nil {
		return unavailable(to, "writing %s: %w", name, err)
	}
	return nil
}

func list(ctx context.Context, to remote.Destination, prefix string) (files []remote.File, err error) {
	limit := patience
	if prefix == "" {
		limit = 10 * time.Minute // A bucket gives a thousand names at a time.
	}
	err = try(ctx, limit, func(ctx context.Context, _ func()) (err error) {
		files, err = to.List(ctx, prefix)
		return err
	})
	if err != nil {
		return nil, unavailable(to, "listing it: %w", err)
	}
	return files, nil
}

func remove(ctx context.Context, to remote.Destination, name string) error {
	if err := try(ctx, patience, func(ctx context.Context, _ func()) error { return to.Remove(ctx, name) }); err != nil {
		return unavailable(to, "removing %s: %w", name, err)
	}
	return nil
}
