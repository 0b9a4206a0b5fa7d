package fleet

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache/blob"
)

// grace is how long a generation stays in a store after it has been replaced.
// Followers only read, so a push cannot see who is pulling what.
const grace = time.Hour

// collect removes the files that are past their grace, and belong to no generation
// that is in the history or within its own. needed has those of the current one.
func (p *Push) collect(ctx context.Context, h blob.History, needed map[blob.Ref]bool) (int, error) {
	var kept []blob.Ref
	var old [2][]blob.Entry // Manifests go first, so that none ever names a blob that is gone.
	for ref, f := range p.there {
		expired := p.lock.since.Sub(f.Written) > grace && h.Find(ref) < 0 && !needed[ref]
		switch isManifest := ref == blob.ManifestRef(ref.Hash); {
		case isManifest && expired:
			old[0] = append(old[0], blob.Entry{Ref: ref})
		case isManifest:
			kept = append(kept, ref)
		case expired:
			old[1] = append(old[1], blob.Entry{Ref: ref})
		}
	}
	for i := 0; i < len(kept) && len(old[1]) > 0; i++ {
		if err := p.reach(ctx, kept[i], needed); err != nil {
			return 0, err
		}
	}

	var removed atomic.Int64
	for _, blobs := range old {
		blobs = slices.DeleteFunc(blobs, func(e blob.Entry) bool { return needed[e.Ref] })
		err := each(ctx, blobs, func(ctx context.Context, i int, _ []byte) (err error) {
			if err = p.lock.check(ctx); err == nil {
				err = remove(ctx, p.To, blobs[i].Ref.Name())
			}
			if err == nil {
				removed.Add(1)
			}
			return err
		})
		if err != nil {
			return int(removed.Load()), err
		}
	}
	return int(removed.Load()), nil
}

// reach adds a file to needed, with all that it leads to.
func (p *Push) reach(ctx context.Context, ref blob.Ref, needed map[blob.Ref]bool) error {
	seen := needed[ref]
	if needed[ref] = true; seen || !ref.IsList() {
		return nil
	}
	f, err := p.readList(ctx, ref)
	var l *blob.List
	if err == nil {
		l, err = f.List()
	}
	if isLost(err) {
		return nil // Nobody can pull what it names.
	}
	for i := 0; err == nil && i < l.Len(); i++ {
		err = p.reach(ctx, l.At(i).Ref, needed)
	}
	return err
}

// readList reads one of the store's lists or manifests, from the cache folder if that has it too.
func (p *Push) readList(ctx context.Context, ref blob.Ref) (blob.File, error) {
	if f, err := p.Generation.Dir().ReadFile(ref, nil); err == nil {
		return f, nil
	}
	size := int(min(p.there[ref].Size, maxListBytes))
	f, err := download(ctx, p.To, blob.Entry{Ref: ref, Size: size}, make([]byte, size+1))
	if err != nil && !isLost(err) {
		err = unavailable(p.To, "reading %s: %w", ref.Name(), err)
	}
	return f, err
}

func isLost(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, blob.ErrCorrupt) }
