// Package serving says which generation a cache serves, keeps generations on
// disk while they are read, and has damaged ones repaired.
package serving

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
)

var (
	// ErrClosed means that the cache has been closed.
	ErrClosed = errors.New("the cache is closed")

	// ErrOtherServer means that Server.ini gives a map to another server.
	ErrOtherServer = fmt.Errorf("%w on this server", catalog.ErrNotFound)
)

// A Generation is one version of the world, as this server sees it. It never
// changes. Its files stay on disk until its last user releases it.
type Generation struct {
	*catalog.Catalog
	Held   *blob.Generation
	Serves func(mapID int) bool
	Since  time.Time // when this process took hold of it

	users atomic.Int32
}

// NewGeneration takes over held, and returns a generation with one user.
func NewGeneration(held *blob.Generation, c *catalog.Catalog, serves func(mapID int) bool) *Generation {
	g := &Generation{Catalog: c, Held: held, Serves: serves, Since: time.Now()}
	g.users.Store(1)
	return g
}

// retain adds a user, unless the last one has gone.
func (g *Generation) retain() bool {
	for users := g.users.Load(); users > 0; users = g.users.Load() {
		if g.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
	return false
}

// Release takes away a user. It may be called on nil.
func (g *Generation) Release() {
	if g != nil && g.users.Add(-1) == 0 {
		g.Held.Release()
	}
}

// FindMap returns one of this server's maps.
func (g *Generation) FindMap(id int) (catalog.Map, error) {
	maps, err := g.Maps()
	if err != nil {
		return catalog.Map{}, err
	}
	m, ok := maps.Find(id)
	switch {
	case !g.Serves(id):
		return m, &missingMap{id, ErrOtherServer}
	case !ok:
		return m, &missingMap{id, catalog.ErrNotFound}
	}
	return m, nil
}

// ServedMaps returns this server's maps, in order of id.
func (g *Generation) ServedMaps() ([]catalog.Map, error) {
	maps, err := g.Maps()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Collect(maps.All()), func(m catalog.Map) bool { return !g.Serves(m.ID()) }), nil
}

// A missingMap is formatted only if asked, because games probe for ids.
type missingMap struct {
	id     int
	reason error
}

func (e *missingMap) Error() string { return fmt.Sprintf("map %d: %v", e.id, e.reason) }
func (e *missingMap) Unwrap() error { return e.reason }
