package tempcache

import (
	"context"
	"errors"
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
)

// WarmOptions adjusts [Warm].
type WarmOptions struct {
	// Force reads every source again.
	Force bool

	// Progress is told how many maps or records of a part are done. total is 0 if it is not known.
	Progress func(part string, done, total int)
}

// Warm builds or refreshes the cache without opening it. Unlike Open, it lets a
// table move from a database to files, and keeps the parts that came from a
// source of the game's own which it has not been given. If the cache is offline,
// it only reports what is there.
func Warm(ctx context.Context, cfg Config, options WarmOptions) (report Report, err error) {
	err = withoutGeneration(ctx, cfg, func(c *Cache) (err error) {
		r := c.request()
		r.Move, r.KeepOwn, r.Force, r.Progress = true, true, options.Force, options.Progress
		if report, err = c.start(ctx, r, republish); err == nil && report.Parts == nil {
			report.Parts = c.unreadParts()
		}
		return err
	})
	return report, err
}

// A Verdict is the result of [Verify].
type Verdict struct {
	Checked  int      `json:"checked"` // maps and pages
	Damaged  []Damage `json:"damaged"`
	Repaired bool     `json:"repaired"`
}

// Damage is a file that is not as it was written.
type Damage struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Verify checks every byte of the current generation. If nothing is damaged, or
// repair is set, it then brings the cache up to date and checks that too.
func Verify(ctx context.Context, cfg Config, repair bool) (verdict Verdict, err error) {
	if repair && cfg.Offline {
		return verdict, errors.New("an offline cache has no sources to repair it from")
	}
	err = withoutGeneration(ctx, cfg, func(c *Cache) (err error) {
		// Updating first would replace a missing file, and so hide that it went missing.
		sound := map[blob.Ref]bool{}
		if verdict, err = c.verifyCurrent(ctx, sound); errors.Is(err, blob.ErrNoGeneration) && !cfg.Offline {
			err = nil
		}
		if err != nil || cfg.Offline || len(verdict.Damaged) > 0 && !repair {
			return err
		}

		r := c.request()
		r.KeepOwn, r.Verify = true, len(verdict.Damaged) > 0
		if _, err := c.start(ctx, r, holdBack); err != nil {
			return err
		}
		after, err := c.verifyCurrent(ctx, sound)
		if err == nil && len(after.Damaged) == 0 {
			after.Damaged, after.Repaired = verdict.Damaged, r.Verify
		}
		verdict = after
		return err
	})
	return verdict, err
}

// verifyCurrent passes over the blobs in sound, and adds those that it finds so.
func (c *Cache) verifyCurrent(ctx context.Context, sound map[blob.Ref]bool) (Verdict, error) {
	verdict := Verdict{Damaged: []Damage{}}
	held, err := c.dir().HoldCurrent()
	if damage, ok := errors.AsType[*blob.CorruptError](err); ok {
		verdict.Damaged = append(verdict.Damaged, Damage{damage.Path, damage.Reason})
		return verdict, nil
	} else if err != nil {
		return verdict, err
	}
	defer held.Release()
	served, err := settings.Served(c.cfg.Dir, c.cfg.Server)
	if err != nil {
		return verdict, err
	}

	var blobs []blob.Entry
	current := catalog.New(held, nil)
	for p := range current.Parts() {
		of, _ := current.Blobs(p, served.Has) // A damaged list is among them, and is found below.
		blobs, verdict.Checked = append(blobs, of...), verdict.Checked+len(of)-1
	}
	blobs = slices.DeleteFunc(blobs, func(e blob.Entry) bool { return sound[e.Ref] })
	damaged, err := build.Verify(ctx, held.Dir(), blobs)
	for _, e := range blobs {
		sound[e.Ref] = true
	}
	for _, e := range damaged {
		sound[e.Ref] = false
		verdict.Damaged = append(verdict.Damaged, Damage{e.Path, e.Reason})
	}
	return verdict, err
}

// Clean removes the cache's files from its folder. If a process is using the
// folder, it keeps what that serves, and the current generation. It returns how
// many maps and pages it removed, and how many it kept.
func Clean(ctx context.Context, cfg Config) (removed, kept int, err error) {
	if cfg.Offline {
		return 0, 0, errors.New("an offline cache is only read, and has no sources to be built again from")
	}
	err = withoutGeneration(ctx, cfg, func(c *Cache) error {
		collected, err := c.dir().Clean(ctx)
		removed, kept = collected.Removed, collected.Kept
		return err
	})
	return removed, kept, err
}
