package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/remote"
)

// longestFetch is how long a pull goes on without reading the pointer again. It
// is well within the grace that a push gives a generation that it replaces.
const longestFetch = grace / 2

// ErrOldPointer means that a store has gone back to before what was pulled from it.
var ErrOldPointer = errors.New("it names an older generation than it has before, so that is not taken; a web cache may be stale. If the store was restored, push again")

// A Puller fetches generations from one store. Only its counts are safe for concurrent use.
type Puller struct {
	Store remote.Store

	moved  tally
	newest Pointer // that has been committed
}

// Moved counts all that has been fetched.
func (p *Puller) Moved() (files, bytes int64) { return p.moved.files.Load(), p.moved.bytes.Load() }

// A Request says what to pull.
type Request struct {
	Pointer Pointer

	// Repair fetches the pointer's generation whatever the store has made current since.
	Repair bool

	Server  int // 0 for all maps
	Serves  func(mapID int) bool
	Suspect func(part string) bool // whose blobs are read again before they are trusted
	Base    *catalog.Catalog       // one that has been checked; may be nil
	Waiting func(holder string)
}

// A Draft is a generation that is fetched and held, but not yet current. It has
// the build lock until it is closed.
type Draft struct {
	Pointer    Pointer
	Generation *blob.Generation
	Catalog    *catalog.Catalog
	Transfer   Transfer

	puller  *Puller
	request Request
	dir     *blob.Dir
	builder *blob.Builder
	newest  Pointer    // that this process or the folder has had from the store
	wanted  []blob.Ref // by the last try

	diskFull atomic.Bool // or failing in some other way
}

// An origin is what a cache folder remembers of its last pull.
type origin struct {
	Store   string
	Pointer Pointer
}

// Pull fetches what dir lacks of a generation. If the store moves on meanwhile
// and that gets in the way, it fetches the new one. The caller releases the
// draft's Generation, also if it does not commit it.
func (p *Puller) Pull(ctx context.Context, dir *blob.Dir, r Request) (*Draft, error) {
	builder, err := dir.Build(ctx, r.Waiting)
	if errors.Is(err, blob.ErrStuck) {
		return nil, loader.Unavailable("%s: %w", dir.Path(), err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot pull into %s (--temp moves the cache): %w", dir.Path(), err)
	}
	d := &Draft{Pointer: r.Pointer, puller: p, request: r, dir: dir, builder: builder, newest: p.newest}
	if last := (origin{}); json.Unmarshal(builder.Origin(), &last) == nil && last.Store == p.Store.String() && d.newest.before(last.Pointer) {
		d.newest = last.Pointer
	}
	files, bytes := p.Moved()
	if err = d.fetchLatest(ctx); err == nil {
		d.Catalog = catalog.New(d.Generation, r.Base)
		if err = d.Catalog.Audit(r.Base); err != nil {
			d.Generation.Release()
			err = d.refused(err)
		}
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	d.Transfer = Transfer{ID: d.Pointer.ID(), Files: int(p.moved.files.Load() - files), Bytes: p.moved.bytes.Load() - bytes}
	d.Transfer.Kept = max(0, len(d.wanted)-d.Transfer.Files)
	return d, nil
}

func (d *Draft) fetchLatest(ctx context.Context) error {
	const mostOvertaken = 5
	p := d.puller
	_, embedded := p.Store.(remote.FS)
	for overtaken := 0; ; {
		if !d.request.Repair && !embedded && d.Pointer.before(d.newest) && d.Pointer.Manifest != d.newest.Manifest {
			return unavailable(p.Store, "%w", ErrOldPointer)
		}
		files := p.moved.files.Load()
		bounded, cancel := context.WithTimeout(ctx, longestFetch)
		err := d.fetch(bounded)
		slow := bounded.Err() != nil && p.moved.files.Load() > files
		if cancel(); !errors.Is(err, loader.ErrUnavailable) && !slow || err == nil || ctx.Err() != nil || d.request.Repair {
			return err
		}
		now, pointerErr := p.Pointer(ctx)
		if overtaken++; pointerErr != nil || !slow && (now.Manifest == d.Pointer.Manifest || now.before(d.Pointer) || overtaken > mostOvertaken) {
			return err
		}
		d.Pointer = now
	}
}

// fetch gets the manifest, then its lists, then what they name, and holds the generation.
func (d *Draft) fetch(ctx context.Context) error {
	ref := blob.ManifestRef(d.Pointer.Manifest)
	manifest, err := d.get(ctx, blob.Entry{Ref: ref, Size: maxManifestSize}, make([]byte, 4<<10))
	if err != nil {
		return err
	}
	var claimed claim
	top, err := manifest.List()
	if err == nil {
		err = claimed.add(top)
	}
	if err != nil {
		return d.refused(err)
	}
	parts := slices.Collect(top.All())
	d.wanted = []blob.Ref{ref}
	for _, part := range parts {
		d.wanted = append(d.wanted, part.Ref)
	}

	lists := make([]*blob.List, len(parts))
	err = each(ctx, parts, func(ctx context.Context, i int, buffer []byte) error {
		f, err := d.put(ctx, parts[i], make([]byte, len(buffer))) // The list goes on using it.
		if err != nil {
			return err
		}
		lists[i], err = f.List()
		return d.refused(err)
	})
	if err != nil {
		return err
	}
	for _, l := range lists {
		if err := claimed.add(l); err != nil {
			return d.refused(err)
		}
	}

	doubtful := d.choose(parts, lists)
	err = each(ctx, doubtful, func(ctx context.Context, i int, buffer []byte) error {
		_, err := d.put(ctx, doubtful[i], buffer)
		return err
	})
	if err == nil {
		d.Generation, err = d.builder.Hold(manifest)
		d.noteDisk(err)
	}
	return err
}

// choose notes the blobs that this server wants, and returns those that the folder cannot vouch for.
func (d *Draft) choose(parts []blob.Entry, lists []*blob.List) (doubtful []blob.Entry) {
	chosen := map[blob.Ref]bool{}
	for i, l := range lists {
		name := string(parts[i].Key)
		suspect := d.request.Suspect(name)
		for e := range l.All() {
			if !chosen[e.Ref] && (name != catalog.MapsPart || d.request.Serves(int(e.Ref.ID))) {
				if chosen[e.Ref], d.wanted = true, append(d.wanted, e.Ref); suspect || !d.builder.Has(e.Ref) {
					doubtful = append(doubtful, e)
				}
			}
		}
	}
	return doubtful
}

// get returns a blob from the folder if it is sound there, as after a pull that was cut off, or else from the store.
func (d *Draft) get(ctx context.Context, e blob.Entry, buffer []byte) (blob.File, error) {
	if d.builder.Exists(e.Ref) {
		if f, err := d.dir.ReadFile(e.Ref, buffer); err == nil {
			return f, nil
		}
		d.builder.Distrust(e.Ref)
	}
	const advice = "`tempcache push --force` mends that"
	store := d.puller.Store
	f, err := download(ctx, store, e, buffer)
	switch damage, damaged := errors.AsType[*blob.CorruptError](err); {
	case damaged:
		return f, unavailable(store, "%s of generation %s is damaged there: %s; %s", e.Ref.Name(), d.Pointer.ID(), damage.Reason, advice)
	case errors.Is(err, fs.ErrNotExist):
		return f, unavailable(store, "%s of generation %s is missing there; %s, but a serve with --server has only its own maps", e.Ref.Name(), d.Pointer.ID(), advice)
	case err != nil:
		return f, unavailable(store, "reading %s: %w", e.Ref.Name(), err)
	}
	d.puller.moved.add(len(f.Bytes()))
	return f, nil
}

func (d *Draft) put(ctx context.Context, e blob.Entry, buffer []byte) (blob.File, error) {
	f, err := d.get(ctx, e, buffer)
	if err != nil {
		return f, err
	} else if len(f.Bytes()) != e.Size {
		return f, d.refused(fmt.Errorf("it gives %s the wrong size", e.Ref.Name()))
	}
	_, err = d.builder.Put(f)
	d.noteDisk(err)
	return f, err
}

func (d *Draft) noteDisk(err error) {
	if err != nil {
		d.diskFull.Store(true)
	}
}

// refused returns nil for nil. Its error is never blob.ErrCorrupt, which would say that the folder is damaged.
func (d *Draft) refused(why error) error {
	if damage, ok := errors.AsType[*blob.CorruptError](why); ok {
		why = fmt.Errorf("%s: %s", damage.Ref.Name(), damage.Reason)
	} else if _, onDisk := errors.AsType[*fs.PathError](why); why == nil || onDisk {
		return why
	}
	if !errors.Is(why, ErrRefused) {
		why = fmt.Errorf("%w: %s", ErrRefused, why.Error())
	}
	return fmt.Errorf("%v: generation %s: %w", d.puller.Store, d.Pointer.ID(), why)
}

// Commit makes the draft current. A repair does so only if nothing is.
func (d *Draft) Commit() error {
	if d.request.Repair && len(d.builder.History().Versions) > 0 {
		return nil
	} else if !d.request.Repair && d.newest.before(d.Pointer) {
		d.newest = d.Pointer
		note, err := json.Marshal(origin{d.puller.Store.String(), d.newest})
		if err == nil {
			err = d.builder.SetOrigin(note) // First, so that no kill leaves the folder ahead of its note.
		}
		if d.noteDisk(err); err != nil {
			return err
		}
	}
	d.builder.ForServer(d.request.Server)
	err := d.builder.Commit(d.Generation, false)
	if d.noteDisk(err); err == nil {
		d.puller.newest = d.newest
	}
	return err
}

// Close gives up the lock, and returns the number of blobs removed. What was
// fetched stays for the next pull even if it was not committed, unless the disk is full.
func (d *Draft) Close() int {
	if !d.diskFull.Load() {
		d.builder.Spare(d.wanted)
	}
	return d.builder.Close()
}
