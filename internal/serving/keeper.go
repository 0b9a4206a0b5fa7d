package serving

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tempcache/tempcache/blob"
)

// A Keeper has the generation that a cache serves. Every read that may touch a
// blob goes through it. Set its fields before its first use.
type Keeper struct {
	// Life ends when the cache starts to close.
	Life context.Context

	// Rebuild starts the repair of a blob of some part, and calls done when that
	// is over. It is nil if there are no sources, and Advice then says what to do.
	Rebuild func(part string, damage *blob.CorruptError, done func(error))
	Advice  string

	// WaitForRepair has every read wait for the repair that it needs.
	WaitForRepair bool

	current atomic.Pointer[Generation]
	damaged atomic.Uint64 // reads

	mu       sync.Mutex          // guards failures; no other lock is taken under it
	failures map[string]*failure // by part
}

// Current returns the generation that is served, without retaining it. It is nil once the cache is closed.
func (k *Keeper) Current() *Generation { return k.current.Load() }

// Swap takes over the caller's use of next, and hands back that of the old generation.
func (k *Keeper) Swap(next *Generation) (old *Generation) { return k.current.Swap(next) }

// Retain returns the generation that is served. The caller releases it.
func (k *Keeper) Retain() (*Generation, error) {
	for {
		if g := k.Current(); g == nil {
			return nil, ErrClosed
		} else if g.retain() {
			return g, nil
		}
	}
}

// A View fixes reads to one generation, which its maker keeps retained until End.
type View struct {
	*Generation

	// Draft marks a generation that is being checked by a reload, and so cannot be repaired by another.
	Draft bool

	ended atomic.Bool
}

// End makes further reads fail.
func (v *View) End() { v.ended.Store(true) }

// IsCurrent reports whether v is still open, and on the generation that k serves.
func (v *View) IsCurrent(k *Keeper) bool { return k.Current() == v.Generation && !v.ended.Load() }

var errViewEnded = errors.New("a snapshot was used after its View had returned")

// A Read is one use of a part's blobs.
type Read struct {
	Part string
	Also string // another part whose blobs it reads, or ""
	View *View  // nil for whatever generation is current
	Wait bool   // for a repair, even without WaitForRepair
}

// partOf returns the part that a failure of the read is in.
func (r Read) partOf(g *Generation, err error) string {
	damage, isDamage := errors.AsType[*blob.CorruptError](err)
	if other, ok := g.Part(r.Also); ok && isDamage {
		blobs, _ := g.Blobs(other, nil) // If its list is damaged, that is the first.
		if slices.ContainsFunc(blobs, func(e blob.Entry) bool { return e.Ref == damage.Ref }) {
			return r.Also
		}
	}
	return r.Part
}

// maxRepairWaits is how often one read waits for a repair. The first may have
// started before the damage that this read met.
const maxRepairWaits = 3

// Do calls read with a generation. It calls it again if a reload has overtaken
// a failed attempt, or if it has waited for a repair. A view stays on its
// generation, so it gains only from a repair that brings back the very same blob.
// ctx bounds only the waiting.
func (k *Keeper) Do(ctx context.Context, r Read, read func(*Generation) error) error {
	for waits := 0; ; {
		g := k.Current()
		switch {
		case r.View != nil && r.View.ended.Load():
			return errViewEnded
		case r.View != nil:
			g = r.View.Generation
		case g == nil:
			return ErrClosed
		}

		err := read(g)
		switch {
		case err == nil || !isFailure(err) || r.View != nil && r.View.Draft:
			return err
		case r.View == nil && k.Current() != g: // Its files may have been collected.
			continue
		}
		waits++
		if err := k.failed(ctx, g, r.partOf(g, err), err, (r.Wait || k.WaitForRepair) && waits <= maxRepairWaits); err != nil {
			return err
		}
	}
}

// Report starts a repair for damage that was found outside Do.
func (k *Keeper) Report(part string, err error) {
	if g := k.Current(); g != nil {
		_ = k.failed(k.Life, g, part, err, false) // It is err again, with advice.
	}
}

// DamagedReads counts the reads that have met a damaged blob.
func (k *Keeper) DamagedReads() uint64 { return k.damaged.Load() }
