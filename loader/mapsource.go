package loader

import (
	"context"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache/layout"
)

// A MapSource reads maps in some format. Its methods are called from several
// goroutines at once.
type MapSource interface {
	// Version names the format and the revision of its reader, such as
	// "mygame 3". All maps are read again when it changes.
	Version() string

	// List returns every map, in any order.
	List(ctx context.Context) ([]MapFiles, error)

	// Read reads one of the maps that List returned.
	Read(ctx context.Context, m MapFiles) (*layout.MapData, error)
}

// MapFiles is a map's id and the files that it is read from. A map is read
// again only when they change, or every time if it has none.
type MapFiles struct {
	ID    int
	Paths []string

	// Key is the map's name in commands and URLs. The default is its id.
	// [MapID] makes an id for a map that has only a key.
	Key string

	// Revision stands for anything beyond its files that the map depends on.
	// The map is read again when it changes.
	Revision string
}

// MapID returns the id of a map that has only a key: the key itself if it is a
// number, and otherwise a hash of it that is the same on every machine and in every release.
func MapID(key string) int {
	if id, err := strconv.ParseUint(key, 10, 31); err == nil {
		return int(id)
	}
	const lowest = 1 << 20 // Hashes stay clear of the numbers that people give their maps.
	return lowest + int(xxhash.Sum64String(key)%(layout.MaxID+1-lowest))
}
