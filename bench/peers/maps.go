package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/layout"
)

// Each load reads the tile at 30,30.
const probeX, probeY = 30, 30

const readFile = "os.ReadFile"

// An atlas is a world's maps, for tempcache and as the very same bytes for the peers.
type atlas struct {
	cfg   tempcache.Config
	cache *tempcache.Cache
	paths []string // by id, less 1
	at    []int    // where the probed tile is in each
	sum   int      // of those tiles
}

func newAtlas(cfg tempcache.Config, count int, mapOf func(id int) *layout.MapData) *atlas {
	a := &atlas{cfg: cfg, cache: offline(cfg)}
	for id := 1; id <= count; id++ {
		m, path := mapOf(id), must(filepath.Glob(filepath.Join(cfg.Dir, "_temp", fmt.Sprintf("m%d.*.temp", id))))[0]
		probed := (probeY-1)*m.Width + probeX - 1
		tiles := bytes.Index(must(os.ReadFile(path)), []byte(m.Name)) + len(m.Name) // See docs/map-format.md.
		a.paths, a.at, a.sum = append(a.paths, path), append(a.at, tiles+probed), a.sum+int(m.Tiles[probed])
	}
	return a
}

// loads times passes over all maps. before, which may be nil, is not timed.
func (a *atlas) loads(name string, passes int, before func(), load func(i int) (tile byte)) contender {
	return contender{name, func() (each float64) {
		for range passes {
			if before != nil {
				before()
			}
			sum := 0
			each += timed(passes*len(a.paths), func() {
				for i := range a.paths {
					sum += int(load(i))
				}
			})
			if sum != a.sum {
				panic(name + " gave a wrong tile")
			}
		}
		return each
	}}
}

func (a *atlas) enter(i int) byte {
	zone := must(a.cache.Enter(ctx, i+1))
	tile := zone.Tile(probeX, probeY)
	zone.Leave()
	return byte(tile)
}

func (a *atlas) readFile(i int) byte { return must(os.ReadFile(a.paths[i]))[a.at[i]] }

func (a *atlas) reopen() {
	check(a.cache.Close())
	a.cache = offline(a.cfg)
}

// collect also gives cleanups time to run.
func collect() {
	runtime.GC()
	time.Sleep(5 * time.Millisecond)
}

func plainMaps(l *lab) {
	w := bench.World{Maps: l.scaled(300), Seed: 1}
	a, dir := newAtlas(l.inCSV(w), w.Maps, w.Map), l.newDir()
	fillBolt(dir, rowsBucket, func(yield func(key, value []byte) bool) {
		for i, path := range a.paths {
			yield(appendKey(nil, int32(i)), must(os.ReadFile(path)))
		}
	})
	db := openBolt(dir)
	defer db.close()
	c, kept := db.hold(rowsBucket), onHeap[[]byte]()
	defer c.release()

	l.race("Enter and Leave a loaded map", 9, a.loads(us, 100, nil, a.enter),
		a.loads("bbolt's read in place", 100, nil, func(i int) byte { return c.get(int32(i))[a.at[i]] }))

	const collected = us + " after a collection"
	reenter := l.race("Re-enter an evicted 100x100 map", 9, a.loads(us, 5, a.cache.Trim, a.enter),
		a.loads(collected, 3, func() { a.cache.Trim(); collect() }, a.enter),
		a.loads(readFile, 5, nil, a.readFile),
		a.loads("bbolt and a copy", 5, nil, func(i int) byte { *kept = bytes.Clone(c.get(int32(i))); return (*kept)[a.at[i]] }))
	reenter.charted = true
	l.faster(reenter, 2, readFile)
	l.ratio(reenter, collected, 2, readFile)

	l.race("First Enter of a 100x100 map", 9, a.loads(us, 3, a.reopen, a.enter), a.loads(readFile, 3, collect, a.readFile))
	tileReads(l, must(a.cache.Enter(ctx, 1)), w.Map(1))
	check(a.cache.Close())
}

// layered is so many maps of the size of a large Tiled one.
type layered int

func (layered) Version() string { return "layered" }

func (count layered) List(context.Context) (maps []tempcache.MapFiles, err error) {
	for i := range int(count) {
		maps = append(maps, tempcache.MapFiles{ID: i + 1})
	}
	return maps, nil
}

func (layered) Read(_ context.Context, m tempcache.MapFiles) (*layout.MapData, error) {
	return layeredMap(m.ID), nil
}

func layeredMap(id int) *layout.MapData {
	const side, layers, tileset = 140, 9, 2000
	m, r := must(layout.NewMapData(side, side)), rand.New(rand.NewPCG(1, uint64(id)))
	m.Name, m.Layers = "Layered", map[string][]int32{}
	for i := range m.Tiles {
		m.Tiles[i] = layout.Wall * layout.Tile(r.IntN(2))
	}
	for layer := range layers {
		cells := make([]int32, len(m.Tiles))
		for i := range cells {
			cells[i] = r.Int32N(tileset)
		}
		m.Layers[fmt.Sprint("layer", layer)] = cells
	}
	return m
}

func layeredMaps(l *lab) {
	count := l.scaled(100)
	cfg := tempcache.Config{Dir: l.newDir(), MapSource: layered(count), Budget: roomy}
	must(tempcache.Warm(ctx, cfg, tempcache.WarmOptions{}))
	a := newAtlas(cfg, count, layeredMap)
	l.faster(l.race("First Enter of a 140x140 map with nine layers", 9, a.loads(us, 3, a.reopen, a.enter), a.loads(readFile, 3, collect, a.readFile)), 5, readFile)
	check(a.cache.Close())
}

func tileReads(l *lab, zone *tempcache.Zone, m *layout.MapData) {
	places, want := make([][2]uint8, 1<<14), 0
	for i := range places {
		x, y := 1+rand.IntN(m.Width), 1+rand.IntN(m.Height)
		places[i], want = [2]uint8{uint8(x), uint8(y)}, want+int(m.Tiles[(y-1)*m.Width+x-1])
	}
	reader := func(name string, sum func() int) contender {
		passes := l.scaled(500)
		return contender{name, func() float64 {
			return timed(passes*len(places), func() {
				for range passes {
					if sum() != want {
						panic(name + " gave a wrong tile")
					}
				}
			})
		}}
	}
	l.race("Tile read", 9,
		reader(us, func() (sum int) {
			for _, p := range places {
				sum += int(zone.Tile(int(p[0]), int(p[1])))
			}
			return sum
		}),
		reader("indexing a slice", func() (sum int) {
			for _, p := range places {
				sum += int(m.Tiles[(int(p[1])-1)*m.Width+int(p[0])-1])
			}
			return sum
		}))
}
