package tempcache

import (
	"context"
	"errors"
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
)

// WarmOptions adjusts [Warm].
type WarmOptions struct {
	// Force reads every source again, and drops the parts whose sources are gone.
	Force bool

	// Progress is told how many maps or records of a part are done. total is 0 if it is not known.
	Progress func(part string, done, total int)
}

// A Report says what a build did.
type Report struct {
	Generation int      `json:"generation"`
	Parts      []Part   `json:"parts"`
	Dropped    []string `json:"dropped,omitempty"` // parts
	Removed    int      `json:"removed"`           // blobs
	Stale      string   `json:"stale,omitempty"`   // why nothing was built, if StaleOK took effect
}

// Warm builds or refreshes the cache without opening it. Unlike Open, it lets
// a table move from one kind of source to another. If the cache is offline, it
// only reports what is there.
func Warm(ctx context.Context, cfg Config, options WarmOptions) (Report, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return Report{}, err
	}
	request := cfg.request()
	request.Move, request.Force, request.Progress = true, options.Force, options.Progress
	g, report, err := update(ctx, cfg.blobDir(), &cfg, request)
	if err != nil {
		return report, err
	}
	return report, g.release()
}

// A Verdict is the result of [Verify].
type Verdict struct {
	Checked  int      `json:"checked"` // blobs
	Damaged  []Damage `json:"damaged"`
	Repaired bool     `json:"repaired"`
}

// Damage is a file that is not as it was written.
type Damage struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Verify checks every byte of the cache. If nothing is damaged, or repair is
// set, it then brings the cache up to date and checks that too.
func Verify(ctx context.Context, cfg Config, repair bool) (Verdict, error) {
	cfg, err := cfg.withDefaults()
	if err == nil && repair && cfg.Offline {
		err = errors.New("an offline cache has no sources to repair it from")
	}
	if err != nil {
		return Verdict{}, err
	}
	v := verifier{dir: cfg.blobDir(), sound: map[blob.Ref]bool{}}

	// Updating first would replace a missing file, and so hide that it went missing.
	g, err := holdCurrent(v.dir, &cfg)
	before := Verdict{Damaged: []Damage{}}
	if manifest, ok := errors.AsType[*blob.CorruptError](err); ok {
		before.Damaged, err = []Damage{{manifest.Path, manifest.Reason}}, nil
	} else if err == nil {
		before, err = v.verify(ctx, g)
	} else if errors.Is(err, blob.ErrNoGeneration) && !cfg.Offline {
		err = nil
	}
	if err != nil || cfg.Offline || len(before.Damaged) > 0 && !repair {
		return before, err
	}

	request := cfg.request()
	request.Verify = len(before.Damaged) > 0
	if g, _, err = update(ctx, v.dir, &cfg, request); err != nil {
		return before, err
	}
	after, err := v.verify(ctx, g)
	if err == nil && len(after.Damaged) == 0 {
		after.Damaged, after.Repaired = before.Damaged, request.Verify
	}
	return after, err
}

type verifier struct {
	dir   *blob.Dir
	sound map[blob.Ref]bool // checked already
}

// verify releases g.
func (v verifier) verify(ctx context.Context, g *generation) (Verdict, error) {
	refs := slices.Collect(g.held.Manifest.Refs())
	verdict := Verdict{Checked: len(refs), Damaged: []Damage{}}
	refs = slices.DeleteFunc(refs, func(ref blob.Ref) bool { return v.sound[ref] })
	damaged, err := build.Verify(ctx, v.dir, refs)
	for _, ref := range refs {
		v.sound[ref] = true
	}
	for _, e := range damaged {
		v.sound[e.Ref] = false
		verdict.Damaged = append(verdict.Damaged, Damage{e.Path, e.Reason})
	}
	return verdict, errors.Join(err, g.release())
}

// Clean removes the cache's files from its folder, except those that a running
// process is using. It returns how many blobs it removed, and how many it kept.
func Clean(ctx context.Context, cfg Config) (removed, kept int, err error) {
	if cfg, err = cfg.withDefaults(); err != nil {
		return 0, 0, err
	}
	if cfg.Offline {
		return 0, 0, errors.New("an offline cache is only read, and has no sources to be built again from")
	}
	collected, err := cfg.blobDir().Clean(ctx)
	return collected.Removed, collected.Kept, err
}
