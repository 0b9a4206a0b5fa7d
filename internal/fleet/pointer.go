// Package fleet moves generations between cache folders and stores.
//
// A store is laid out as a cache folder is: blobs, lists and manifests under the
// names of their content, and a pointer, which is a [blob.History]. A push writes
// the pointer last, and a pull reads it first and trusts nothing that it leads to.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/remote"
)

// maxPointerSize is ten times what one takes.
const maxPointerSize = 1 << 10

// A Pointer is what a store says is current, and when it began to. Its zero value is none.
type Pointer struct {
	Manifest uint64

	// Place orders one store's pointers. A rollback is pushed as any generation is, and so comes later.
	Place [3]int64
}

func pointerOf(h blob.History) Pointer {
	newest := h.Versions[0]
	return Pointer{h.Head().Manifest.Hash, [3]int64{newest.Time.Unix(), int64(newest.Number), int64(h.Current)}}
}

func (p Pointer) before(other Pointer) bool { return slices.Compare(p.Place[:], other.Place[:]) < 0 }

// ID spells the generation's id.
func (p Pointer) ID() string { return fmt.Sprintf("%016x", p.Manifest) }

// readHistory returns fs.ErrNotExist or blob.ErrCorrupt, or else the store's own error.
func readHistory(ctx context.Context, store remote.Store) (blob.History, error) {
	data, err := read(ctx, store, remote.Pointer, make([]byte, maxPointerSize), 0)
	if err != nil && !errors.Is(err, io.ErrShortBuffer) {
		return blob.History{}, err
	}
	return blob.ParseHistory(remote.Pointer, data)
}

// Pointer asks the store what is current.
func (p *Puller) Pointer(ctx context.Context) (Pointer, error) {
	h, err := readHistory(ctx, p.Store)
	switch damage, damaged := errors.AsType[*blob.CorruptError](err); {
	case errors.Is(err, fs.ErrNotExist):
		return Pointer{}, unavailable(p.Store, "nothing has been pushed there: it has no file %q", remote.Pointer)
	case damaged:
		return Pointer{}, unavailable(p.Store, "its file %q was not pushed by this release, or is damaged: %s", remote.Pointer, damage.Reason)
	case err != nil:
		return Pointer{}, unavailable(p.Store, "%w", err)
	}
	return pointerOf(h), nil
}
