package tempcache

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
)

// A PartStatus says how the maps or one table have fared since Open.
type PartStatus struct {
	// Name is "maps" or a table's. It is "" for a failure that is no one part's, such as a mistake in Server.ini.
	Name string `json:"name"`

	// Reloaded is when a reload last looked at its source. It is zero if none has.
	Reloaded time.Time `json:"reloaded,omitzero"`

	// Error is why its source was refused then. Its last good data is still served.
	Error string `json:"error,omitempty"`

	// HeldUp is set if nothing was wrong with it, but that reload failed for another part.
	HeldUp bool `json:"held_up,omitempty"`

	// Stale is set if the cache started without its source, and has not read that since.
	Stale bool `json:"stale,omitempty"`

	// Failing is why reads of it are failing now.
	Failing string `json:"failing,omitempty"`
}

// Status describes each part that has been reloaded or has something wrong with it, by name.
func (c *Cache) Status() []PartStatus {
	c.status.mu.Lock()
	parts := maps.Clone(c.status.parts)
	c.status.mu.Unlock()
	for name, err := range c.keeper.Failing() {
		p := parts[name]
		p.Failing = err.Error()
		parts = with(parts, name, p)
	}
	list := make([]PartStatus, 0, len(parts))
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		list = append(list, parts[name])
	}
	return list
}

func with(parts map[string]PartStatus, name string, p PartStatus) map[string]PartStatus {
	if parts == nil {
		parts = map[string]PartStatus{}
	}
	p.Name = name
	parts[name] = p
	return parts
}

// A statusBoard keeps the outcome of reloads.
type statusBoard struct {
	mu              sync.Mutex // guards the rest
	parts           map[string]PartStatus
	stale           string // why the cache started without its sources
	reloads, failed uint64
}

func (b *statusBoard) markStale(served *catalog.Catalog, why error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stale = why.Error()
	blamed := blame(served, why)
	for p := range served.Parts() {
		b.parts = with(b.parts, p.Name, PartStatus{Stale: true, Error: blamed[p.Name]})
	}
}

func (b *statusBoard) countReload() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reloads++
}

// noteReload takes the outcome of a reload of some parts, or of all if only is nil.
func (b *statusBoard) noteReload(served *catalog.Catalog, only []string, err error) {
	if errors.Is(err, build.ErrNoSuchPart) {
		return // It says nothing about the sources.
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		b.failed++
	}
	blamed, now := blame(served, err), time.Now().UTC()
	names := slices.AppendSeq(append(slices.Clone(only), ""), maps.Keys(blamed))
	if only == nil {
		names = slices.AppendSeq(names, maps.Keys(b.parts))
		for p := range served.Parts() {
			names = append(names, p.Name)
		}
	}
	_, general := blamed[""]
	for _, name := range names {
		was := b.parts[name]
		why, wrong := blamed[name]
		if _, exists := served.Part(name); !wrong && (name == "" || !exists && err == nil) {
			delete(b.parts, name)
		} else if wrong || !general || was.Error == "" { // A general failure may have come before the part was read.
			b.parts = with(b.parts, name, PartStatus{Reloaded: now, Error: why, HeldUp: err != nil && !wrong, Stale: was.Stale && err != nil})
		}
	}
}

// blame sorts an error's causes by part. A database that is down is the trouble of its tables.
func blame(served *catalog.Catalog, err error) map[string]string {
	blamed := map[string]string{}
	add := func(name string, err error) {
		if blamed[name] != "" {
			blamed[name] += "\n"
		}
		blamed[name] += err.Error()
	}
	var visit func(error)
	visit = func(err error) {
		switch e := err.(type) { //nolint:errorlint // It walks the tree itself.
		case *catalog.PartError:
			add(e.Part, e.Err)
			return
		case interface{ Unwrap() []error }:
			if _, ok := errors.AsType[*catalog.PartError](err); ok {
				for _, cause := range e.Unwrap() {
					visit(cause)
				}
				return
			}
		}
		placed := false
		for p := range served.Parts() {
			if p.Database && errors.Is(err, ErrUnavailable) {
				add(p.Name, err)
				placed = true
			}
		}
		if !placed {
			add("", err)
		}
	}
	if err != nil {
		visit(err)
	}
	return blamed
}

// summary returns the counts, and why the cache is stale if any part still is.
func (b *statusBoard) summary() (reloads, failed uint64, stale string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.parts {
		if p.Stale {
			stale = b.stale
		}
	}
	return b.reloads, b.failed, stale
}
