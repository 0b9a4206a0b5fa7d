package main

import (
	"bytes"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/layout"
)

// vbGORE keeps ten bytes for a tile: blocked, user, mailbox, NPC, and the exit's map, x and y.
const vbGORETileSize = 10

func tenByteTiles(m *layout.MapData) []byte {
	tiles := make([]byte, vbGORETileSize*len(m.Tiles))
	for i, t := range m.Tiles {
		tiles[vbGORETileSize*i] = byte(t)
	}
	return tiles
}

// Each load reads the tile at 30,30, and the sum is checked.
const probeX, probeY, probeTile = 30, 30, 29*100 + 29

func mapLoads(l *lab) {
	w := bench.World{Maps: l.scaled(300), Seed: 1}
	cfg, dir := l.inCSV(w), l.newDir()
	path := func(id int) string { return filepath.Join(dir, "m"+strconv.Itoa(id)+".temp") }
	var ids []int
	want := 0
	for id := 1; id <= w.Maps; id++ {
		ids, want = append(ids, id), want+int(w.Map(id).Tiles[probeTile])
		check(os.WriteFile(path(id), tenByteTiles(w.Map(id)), 0o600))
		check(l.redisClient().Set(ctx, path(id), tenByteTiles(w.Map(id)), 0).Err())
	}
	db := newBolt(dir, ids, func(id int) (int, []byte) { return id, tenByteTiles(w.Map(id)) })
	defer db.Close()

	// loads times passes over all maps. before, which may be nil, is not timed.
	loads := func(name string, passes int, before func(), load func(id int) (tile byte)) contender {
		return contender{name, func() (each float64) {
			for range passes {
				if before != nil {
					before()
				}
				sum := 0
				each += timed(passes*len(ids), func() {
					for _, id := range ids {
						sum += int(load(id))
					}
				})
				if sum != want {
					panic(name + " gave a wrong tile")
				}
			}
			return each
		}}
	}
	cache := offline(cfg)
	enter := func(id int) byte {
		zone := must(cache.Enter(ctx, id))
		tile := zone.Tile(probeX, probeY)
		zone.Leave()
		return byte(tile)
	}
	fromBolt := func(use func([]byte) []byte) func(int) byte {
		return func(id int) (tile byte) {
			db.view(id, func(value []byte) { tile = use(value)[vbGORETileSize*probeTile] })
			return tile
		}
	}

	l.faster(l.race("Enter and Leave a loaded map", 9, loads(us, 500, nil, enter),
		loads("bbolt's zero-copy read", 100, nil, fromBolt(func(b []byte) []byte { return b }))), 4, "bbolt's zero-copy read")

	// An evicted map stays mapped until the next garbage collection. The third entry is a visit after that.
	reenter := l.race("Re-enter an evicted 100x100 map", 9, loads(us, 5, cache.Trim, enter),
		loads("vbGORE's method", 5, nil, func(id int) byte { return must(os.ReadFile(path(id)))[vbGORETileSize*probeTile] }),
		loads(us+", once unmapped", 5, func() { cache.Trim(); collect() }, enter),
		loads("bbolt and a copy", 5, nil, fromBolt(bytes.Clone)),
		loads("Redis", 1, nil, func(id int) byte { return must(l.redis.Get(ctx, path(id)).Bytes())[vbGORETileSize*probeTile] }))
	reenter.charted = true
	l.faster(reenter, 2, "vbGORE's method")

	reopen := func() {
		check(cache.Close())
		collect()
		cache = offline(cfg)
	}
	bare := newBareMaps(cfg, w)
	defer bare.unmap()
	l.within(l.race("First load of a map", 9, loads(us, 5, reopen, enter), loads("a bare open, mmap and CRC", 5, bare.unmap, bare.load)), 1.3, "a bare open, mmap and CRC")

	tileReads(l, must(cache.Enter(ctx, 1)), w.Map(1))
	check(cache.Close())
}

// collect gets unreachable blobs unmapped.
func collect() {
	runtime.GC()
	time.Sleep(10 * time.Millisecond)
}

// bareMaps loads tempcache's own files with the least that could be done.
type bareMaps struct {
	paths  []string
	tiles  []int // where they start
	mapped [][]byte
}

func newBareMaps(cfg tempcache.Config, w bench.World) *bareMaps {
	b := &bareMaps{paths: make([]string, w.Maps+1), tiles: make([]int, w.Maps+1)}
	for id := 1; id <= w.Maps; id++ {
		b.paths[id] = must(filepath.Glob(filepath.Join(cfg.Dir, "_temp", "m"+strconv.Itoa(id)+".*.temp")))[0]
		b.tiles[id] = 24 + 40 + 4 + len(w.Map(id).Name) // See docs/blob-format.md.
	}
	return b
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (b *bareMaps) load(id int) byte {
	f := must(os.Open(b.paths[id]))
	defer f.Close()
	data := must(syscall.Mmap(int(f.Fd()), 0, int(must(f.Stat()).Size()), syscall.PROT_READ, syscall.MAP_SHARED))
	if b.mapped = append(b.mapped, data); crc32.Checksum(data[8:], castagnoli) != le.Uint32(data[4:]) {
		panic("wrong checksum")
	}
	const exitAndSpawnMarks = 0x60
	return data[b.tiles[id]+probeTile] &^ exitAndSpawnMarks
}

func (b *bareMaps) unmap() {
	for _, data := range b.mapped {
		check(syscall.Munmap(data))
	}
	b.mapped = b.mapped[:0]
}

func tileReads(l *lab, zone *tempcache.Zone, m *layout.MapData) {
	places, want := make([][2]uint8, 1<<14), 0
	for i := range places {
		x, y := 1+rand.IntN(m.Width), 1+rand.IntN(m.Height)
		places[i], want = [2]uint8{uint8(x), uint8(y)}, want+int(m.Tiles[(y-1)*m.Width+x-1])
	}
	reader := func(name string, sum func() int) contender {
		const passes = 500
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
	l.within(l.race("Tile read", 9,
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
		})), 1.5, "indexing a slice")
}
