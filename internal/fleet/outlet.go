package fleet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/remote"
)

const (
	// An outlet holds the generations that it has named until it has been asked for no blob for linger.
	linger = time.Minute

	// mostOffered bounds their descriptors. A pull that is overtaken even so moves on to the newest.
	mostOffered = 32
)

// An Outlet is a store of whatever generation a cache serves. Set Keeper before its first use.
type Outlet struct {
	Keeper *serving.Keeper

	mu      sync.Mutex // guards the rest
	last    blob.Version
	offered []*serving.Generation // oldest first
	idle    *time.Timer
}

func (o *Outlet) String() string { return "a running cache" }

// An openFile is one of an outlet's, in memory. Its Len says how much is left.
type openFile struct {
	bytes.Reader
	buffer []byte
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (f *openFile) Close() error {
	if buffer := f.buffer; buffer != nil && cap(buffer) <= bytesInFlight/workers {
		buffers.Put(&buffer)
	}
	*f = openFile{}
	return nil
}

// Open returns the pointer, or a blob whose every byte it has checked.
func (o *Outlet) Open(_ context.Context, name string) (io.ReadCloser, error) {
	data, err := o.read(name)
	if err != nil {
		return nil, err
	}
	return &openFile{*bytes.NewReader(data), data}, nil
}

func (o *Outlet) read(name string) ([]byte, error) {
	if name == remote.Pointer {
		return o.offer()
	}
	g, err := o.Keeper.Retain()
	if err != nil {
		return nil, err
	}
	defer g.Release()
	ref, ok := blob.ParseName(name)
	if !ok || isOthersMap(g, ref) {
		return nil, fs.ErrNotExist
	}
	o.mu.Lock()
	o.stayAwhile()
	o.mu.Unlock()

	f, err := g.Dir.ReadFile(ref, *buffers.Get().(*[]byte))
	if !errors.Is(err, blob.ErrCorrupt) {
		return f.Bytes(), err
	}
	for p := range g.Parts() {
		if blobs, _ := g.Blobs(p, g.Serves); slices.ContainsFunc(blobs, func(e blob.Entry) bool { return e.Ref == ref }) {
			o.Keeper.Report(p.Name, err) // The follower gets it at a later try.
			return nil, err
		}
	}
	return nil, fs.ErrNotExist
}

// isOthersMap finds a map that may be on disk, but which this server does not keep up to date.
func isOthersMap(g *serving.Generation, ref blob.Ref) bool {
	if ref.IsList() || g.Serves(int(ref.ID)) {
		return false
	}
	maps, err := g.Maps()
	if err != nil {
		return false
	}
	m, ok := maps.Find(int(ref.ID))
	return ok && m.Ref == ref
}

func (o *Outlet) offer() ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	g, err := o.Keeper.Retain() // Under the lock, so that pointers are made in the order of their generations.
	if err != nil {
		return nil, err
	}
	if g.Held.Ref != o.last.Manifest {
		// A restart must come later too, so the place is the time. Its fraction of a second stands for the number.
		since := g.Since.Round(0)
		if !since.After(o.last.Time) {
			since = o.last.Time.Add(time.Nanosecond)
		}
		o.last = blob.Version{Number: since.Nanosecond(), Manifest: g.Held.Ref, Time: since}
	}
	if slices.ContainsFunc(o.offered, func(held *serving.Generation) bool { return held.Held.Ref == g.Held.Ref }) {
		g.Release()
	} else {
		if o.offered = append(o.offered, g); len(o.offered) > mostOffered {
			o.offered[0].Release()
			o.offered = slices.Delete(o.offered, 0, 1)
		}
		o.stayAwhile()
	}
	return blob.History{Versions: []blob.Version{o.last}}.Bytes(), nil
}

func (o *Outlet) stayAwhile() {
	if o.idle == nil {
		o.idle = time.AfterFunc(linger, o.Release)
	} else {
		o.idle.Reset(linger)
	}
}

// Release lets go of the generations that have been offered.
func (o *Outlet) Release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, g := range o.offered {
		g.Release()
	}
	if o.offered = nil; o.idle != nil {
		o.idle.Stop()
	}
}
