package bench

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/build"
)

// mostSamples is how many blobs of each part are measured.
const mostSamples = 48

// A part is the maps or one table, and some of its ids.
type part struct {
	name, readAs string
	count        int
	ids          []int
	bind         binder
}

// A binder returns a function that loads an id from a cache.
type binder func(*tempcache.Cache) (load func(id int) error, err error)

func chooseSamples(cache *tempcache.Cache) (parts []*part, err error) {
	if ids := cache.MapIDs(); len(ids) > 0 {
		p := &part{name: build.MapsPart, readAs: "Enter and Leave", count: len(ids), bind: bindMaps}
		for chunk := range slices.Chunk(ids, (len(ids)+mostSamples-1)/mostSamples) {
			if _, err := cache.Peek(chunk[0]); err != nil { // This repairs what is about to be copied.
				return nil, err
			}
			p.ids = append(p.ids, chunk[0])
		}
		parts = append(parts, p)
	}

	for _, table := range cache.Tables() {
		if table.Records == 0 {
			continue
		}
		p := &part{name: table.Name, count: table.Records}
		p.readAs, p.bind = chooseBinding(cache, table.Name)
		if p.ids, err = sampleIDs(cache, table); err != nil {
			return nil, err
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// sampleIDs spreads the samples over the table's first million records, which take only a moment to list.
func sampleIDs(cache *tempcache.Cache, info tempcache.TableInfo) (ids []int, err error) {
	stride, seen := max(min(info.Records, 1<<20)/mostSamples, 1), 0
	err = tempcache.Scan(cache, info.Name, 0, func(id int, _ struct{}) bool {
		if seen++; seen%stride == 0 {
			ids = append(ids, id)
		}
		return len(ids) < mostSamples
	})
	return ids, err
}

// chooseBinding reads a table as its stock struct if that fits.
func chooseBinding(cache *tempcache.Cache, table string) (readAs string, bind binder) {
	switch table {
	case "npcs":
		readAs, bind = "Get of an NPC", bindTable[tempcache.NPC](table)
	case "objects":
		readAs, bind = "Get of an Object", bindTable[tempcache.Object](table)
	}
	if bind != nil {
		if _, err := bind(cache); err == nil {
			return readAs, bind
		}
	}
	return "Get as JSON", bindTable[json.RawMessage](table)
}

func bindTable[T any](name string) binder {
	return func(cache *tempcache.Cache) (func(int) error, error) {
		table, err := tempcache.Bind[T](cache, name)
		return func(id int) error {
			_, err := table.Get(id)
			return err
		}, err
	}
}

func bindMaps(cache *tempcache.Cache) (func(int) error, error) {
	return func(id int) error {
		zone, err := cache.Enter(context.Background(), id)
		if err == nil {
			zone.Leave()
		}
		return err
	}, nil
}
