package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/remote"
)

// A Push makes a generation a store's current one.
type Push struct {
	To         remote.Destination
	Generation *blob.Generation
	Logger     *slog.Logger

	Force          bool // write every file again
	AcceptRemovals bool

	lock  *lock
	there map[blob.Ref]remote.File // when the lock was taken
	moved tally
}

// Run writes the blobs that the store lacks, then their lists and manifest, and
// then the pointer. Wherever it is stopped, the pointer leads to a whole generation.
func (p *Push) Run(ctx context.Context) (Transfer, error) {
	stages, err := p.stages()
	if err != nil {
		return Transfer{}, err
	}
	if p.lock, ctx, err = takeLock(ctx, p.To, func() { p.Logger.Info("waiting for another push, or for the claim of a killed one to run out") }); err != nil {
		return Transfer{}, err
	}
	defer p.lock.release(ctx)
	history, err := p.survey(ctx)
	if err != nil {
		return Transfer{}, err
	}
	if len(history.Versions) > 0 && history.Head().Manifest != p.Generation.Ref {
		err = p.retire(ctx, history)
	}

	needed := map[blob.Ref]bool{}
	for _, stage := range stages {
		if err == nil {
			err = p.upload(ctx, stage, needed)
		}
	}
	if err == nil {
		history, err = p.point(ctx, history)
	}
	if err != nil {
		return Transfer{}, errors.Join(p.lock.check(ctx), unlessCaused(ctx, err))
	}

	t := Transfer{ID: pointerOf(history).ID(), Files: int(p.moved.files.Load()), Bytes: p.moved.bytes.Load()}
	t.Kept = len(needed) - t.Files
	if t.Removed, err = p.collect(ctx, history, needed); err != nil {
		p.Logger.Warn("the generation is pushed, but old ones could not be removed", "error", err)
	}
	return t, nil
}

// unlessCaused returns err, or nil if it only follows from the end of ctx.
func unlessCaused(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// stages returns the generation's blobs, its lists and its manifest. It refuses what a follower would.
func (p *Push) stages() (stages [3][]blob.Entry, err error) {
	g, dir := p.Generation, p.Generation.Dir()
	c := catalog.New(g, nil)
	if maps, err := c.Maps(); g.Server != 0 || err == nil && len(maps.Unbuilt) > 0 {
		return stages, fmt.Errorf("%s was made for one server, so the others' maps are missing or may be old; warm or pull it without --server, which is for the followers", dir.Path())
	}
	manifest, err := dir.ReadFile(g.Ref, nil)
	if err != nil {
		return stages, notWhole(err)
	}
	stages[2] = []blob.Entry{manifest.Entry(nil, nil)}

	var claimed claim
	tooLarge := claimed.add(g.Manifest)
	for part := range g.Manifest.All() {
		l, err := dir.ReadList(part.Ref)
		if err != nil {
			return stages, notWhole(err)
		}
		stages[0], stages[1] = slices.AppendSeq(stages[0], l.All()), append(stages[1], part)
		if tooLarge == nil {
			tooLarge = claimed.add(l)
		}
	}
	if tooLarge != nil {
		return stages, fmt.Errorf("%s: no follower would take the generation: %w", dir.Path(), tooLarge)
	}
	for _, e := range stages[0] {
		if err := dir.CheckSize(e); err != nil {
			return stages, notWhole(err)
		}
	}
	return stages, nil
}

func notWhole(err error) error {
	return fmt.Errorf("the generation is not whole, and so is not pushed; run `tempcache verify --repair`: %w", err)
}

// survey lists the store, and returns its history.
func (p *Push) survey(ctx context.Context) (blob.History, error) {
	files, err := list(ctx, p.To, "")
	if err != nil {
		return blob.History{}, err
	}
	p.there = make(map[blob.Ref]remote.File, len(files))
	for _, f := range files {
		if ref, ok := blob.ParseName(f.Name); ok {
			p.there[ref] = f
		} else if blob.MarksCache(f.Name) {
			return blob.History{}, fmt.Errorf("%v is a cache folder, which a game may be reading; run `tempcache pull` there, or push to another folder", p.To)
		}
	}
	h, err := readHistory(ctx, p.To)
	switch damage, damaged := errors.AsType[*blob.CorruptError](err); {
	case damaged && !p.Force:
		return h, fmt.Errorf("%v: its file %q was not pushed by this release, or is damaged: %s; --force replaces it", p.To, remote.Pointer, damage.Reason)
	case err != nil && !damaged && !errors.Is(err, fs.ErrNotExist):
		return h, unavailable(p.To, "%w", err)
	}
	return h, nil
}

// retire checks that the store's current generation may be replaced, and writes its
// manifest again. A manifest's time so says when a follower may last have begun to pull it.
func (p *Push) retire(ctx context.Context, h blob.History) error {
	ref := h.Head().Manifest
	f, err := p.readList(ctx, ref)
	if isLost(err) {
		return nil // Nobody can be pulling it.
	} else if err != nil {
		return err
	}
	// A build has guarded each step between the generations of one history. A fresh folder has had nothing to compare with.
	own, _ := p.Generation.Dir().History()
	if old, err := f.List(); err == nil && !p.AcceptRemovals && own.Find(ref) < 0 && h.Find(p.Generation.Ref) < 0 {
		if err := p.guard(catalog.New(&blob.Generation{Manifest: old}, nil)); err != nil {
			return err
		}
	}
	return write(ctx, p.To, ref.Name(), f.Bytes())
}

func (p *Push) guard(old *catalog.Catalog) error {
	next := catalog.New(p.Generation, nil)
	for was := range old.Parts() {
		if is, _ := next.Part(was.Name); build.IsLargeLoss(was.Count-is.Count, was.Count) {
			return fmt.Errorf("%v: %.80q would go from %d to %d, so nothing was changed. If this is the right world, and it is whole, %w", p.To, was.Name, was.Count, is.Count, build.ErrRemoval)
		}
	}
	return nil
}

// upload adds the blobs to needed, and writes those that the store lacks.
func (p *Push) upload(ctx context.Context, blobs []blob.Entry, needed map[blob.Ref]bool) error {
	blobs = slices.DeleteFunc(blobs, func(e blob.Entry) bool {
		again := needed[e.Ref]
		needed[e.Ref] = true
		return again || !p.Force && p.there[e.Ref].Size == int64(e.Size)
	})
	return each(ctx, blobs, func(ctx context.Context, i int, buffer []byte) error {
		f, err := p.Generation.Dir().ReadFile(blobs[i].Ref, buffer)
		if err != nil {
			return notWhole(err)
		}
		p.moved.add(blobs[i].Size)
		return write(ctx, p.To, f.Ref.Name(), f.Bytes())
	})
}

// point writes a pointer that comes after the store's last, even if this machine's clock is behind.
// It does so for the same generation too, which has followers that could not take it try again.
func (p *Push) point(ctx context.Context, h blob.History) (blob.History, error) {
	head := blob.Version{Number: 1, Manifest: p.Generation.Ref, Time: p.lock.since}
	if len(h.Versions) > 0 {
		last := h.Versions[0]
		if head.Number = last.Number + 1; head.Time.Before(last.Time) {
			head.Time = last.Time
		}
	}
	with := h.With(head.Manifest)
	next := blob.History{Versions: append([]blob.Version{head}, with.Versions[with.Current+1:]...)}
	if err := p.lock.check(ctx); err != nil {
		return h, err
	}
	return next, write(ctx, p.To, remote.Pointer, next.Bytes())
}
