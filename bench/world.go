package bench

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/worldfile"
	"github.com/tempcache/tempcache/layout"
)

// A World is a made-up game of any size. Each of its maps and records depends
// only on these fields, so it can be made again to check an answer.
type World struct {
	Maps, NPCs, Objects int
	Seed                uint64

	// Scatter spreads the objects' ids over the whole range, instead of counting from 1.
	Scatter bool
}

func (w World) random(kind, i int) *rand.Rand {
	return rand.New(rand.NewPCG(w.Seed, uint64(kind)<<32|uint64(i)))
}

var (
	qualities = strings.Fields("Rusty Sturdy Gilded Ancient Cursed Blessed Humble Fierce Frozen Smouldering Royal Forgotten")
	things    = strings.Fields("Sword Dagger Buckler Tonic Cloak Amulet Longbow Helm Lantern Scroll Gauntlet Staff")
	creatures = strings.Fields("Bandit Wolf Golem Wraith Pedlar Spider Knight Toad Witch Crab Archer Wyrm")
	places    = strings.Fields("Moor Hollow Keep Marsh Crossing Vale Caverns Shore Ridge Wood Ruins Fields")
)

func name(r *rand.Rand, nouns []string, id int) string {
	return qualities[r.IntN(len(qualities))] + " " + nouns[r.IntN(len(nouns))] + " " + strconv.Itoa(id)
}

// ObjectID returns the id of the i'th object, from 0. Ids ascend.
func (w World) ObjectID(i int) int {
	if !w.Scatter {
		return i + 1
	}
	stride := layout.MaxID / w.Objects
	return i*stride + w.random('i', i).IntN(stride)
}

// Object returns the i'th object, from 0.
func (w World) Object(i int) tempcache.Object {
	r, id := w.random('o', i), w.ObjectID(i)
	o := tempcache.Object{
		ID: id, Name: name(r, things, id), Price: r.Int32N(5000), GrhIndex: r.Int32N(30000), ObjType: uint8(1 + r.IntN(4)),
		Stacking: 1, SpriteBody: -1, SpriteWeapon: -1, SpriteHair: -1, SpriteHead: -1, SpriteWings: -1, ReqLvl: r.Uint32N(60),
	}
	switch o.ObjType {
	case 1:
		o.Stacking, o.ReplenishHP, o.ReplenishMP, o.UseSfx = -1, r.Int32N(500), r.Int32N(200), 2
	case 2:
		o.WeaponType, o.WeaponRange, o.SpriteWeapon = uint8(1+r.IntN(4)), uint8(r.IntN(10)), int16(r.IntN(200))
		o.StatHitMin, o.StatHitMax, o.ReqStr = r.Int32N(40), 40+r.Int32N(300), r.Uint32N(80)
	case 3:
		o.SpriteBody, o.StatDef, o.StatHP, o.ReqAgi = int16(r.IntN(200)), r.Int32N(120), r.Int32N(400), r.Uint32N(80)
	default:
		o.SpriteWings, o.StatSpeed, o.StatMag, o.StatMP = int16(r.IntN(20)), r.Int32N(5), r.Int32N(50), r.Int32N(300)
	}
	return o
}

// NPC returns the i'th NPC, from 0. Its id is i+1.
func (w World) NPC(i int) tempcache.NPC {
	r := w.random('n', i)
	n := tempcache.NPC{
		ID: i + 1, Name: name(r, creatures, i+1), Descr: "Often seen near the " + name(r, places, 1+r.IntN(99)) + ".",
		Drops: []tempcache.Drop{}, Shop: []tempcache.ShopItem{},
		CharHead: int16(r.IntN(100)), CharBody: int16(r.IntN(100)), CharHeading: tempcache.South, CharHeadHeading: tempcache.South,
		StatSpeed: 3, StatHitMin: 1 + r.Int32N(20), StatHitMax: 21 + r.Int32N(80), StatHP: 10 + r.Int32N(2000), StatMP: 10, StatSP: 10,
	}
	items := 0
	if w.Objects > 0 {
		items = 1 + r.IntN(7)
	}
	if r.IntN(5) == 0 {
		for range items {
			n.Shop = append(n.Shop, tempcache.ShopItem{Object: w.ObjectID(r.IntN(w.Objects)), Amount: -1})
		}
		return n
	}
	n.AI, n.Attackable, n.Hostile, n.RespawnWait, n.GiveExp, n.GiveGold = 3, 1, 1, 15000, r.Int32N(900), r.Int32N(300)
	for range items {
		n.Drops = append(n.Drops, tempcache.Drop{Object: w.ObjectID(r.IntN(w.Objects)), Amount: 1 + r.IntN(3), Chance: float64(1+r.IntN(200)) / 2})
	}
	return n
}

const mapSide = 100

// Map returns the map with this id, from 1: a walled field with a crossroads.
// The maps form a grid whose edges wrap around. Like vbGORE's own, each has a
// handful of exits and spawns.
func (w World) Map(id int) *layout.MapData {
	r := w.random('m', id)
	m := &layout.MapData{
		Name: name(r, places, id), Version: 1, Width: mapSide, Height: mapSide,
		Weather: r.IntN(4), Music: r.IntN(10), Tiles: make([]layout.Tile, mapSide*mapSide),
	}
	fill := func(x, y, width, height int, t layout.Tile) {
		for row := y; row < min(y+height, mapSide+1); row++ {
			for column := x; column < min(x+width, mapSide+1); column++ {
				m.Tiles[(row-1)*mapSide+column-1] = t
			}
		}
	}
	const road = mapSide / 2
	fill(1, 1, mapSide, mapSide, layout.Wall)
	fill(2, 2, mapSide-2, mapSide-2, 0)
	for range 120 {
		fill(1+r.IntN(mapSide), 1+r.IntN(mapSide), 1+r.IntN(9), 1+r.IntN(9), layout.Wall|layout.StopsAttacks*layout.Tile(r.IntN(2)))
	}
	fill(road, 1, 2, mapSide, 0)
	fill(1, road, mapSide, 2, 0)
	fill(road+2, road+2, 1, 1, layout.Mailbox)

	// An .inf file has 16 bits for the id of a map or an NPC.
	linked := min(w.Maps, math.MaxInt16)
	columns := int(math.Sqrt(float64(linked)))
	neighbour := func(step int) int { return (id-1+step+linked)%linked + 1 }
	for lane := road; lane <= road+1; lane++ {
		m.Exits = append(m.Exits,
			layout.Exit{X: lane, Y: 1, Map: neighbour(-columns), ToX: lane, ToY: mapSide - 1},
			layout.Exit{X: lane, Y: mapSide, Map: neighbour(columns), ToX: lane, ToY: 2},
			layout.Exit{X: 1, Y: lane, Map: neighbour(-1), ToX: mapSide - 1, ToY: lane},
			layout.Exit{X: mapSide, Y: lane, Map: neighbour(1), ToX: 2, ToY: lane})
	}
	for i := range min(w.NPCs, 2+r.IntN(7)) {
		m.Spawns = append(m.Spawns, layout.Spawn{X: 5 + 11*i, Y: road, NPC: 1 + r.IntN(min(w.NPCs, math.MaxInt16))})
	}
	return m
}

// scenery gives files the sizes of vbGORE's own: an outdoor map of about 350 KB to two indoor ones of 60 KB.
func scenery(id int) worldfile.Scenery {
	return func(tile int) (graphics, lit int) {
		switch {
		case id%3 == 1:
			return 1 + tile%2, 1 + tile%2
		case tile%12 == 0:
			return 1, 1
		}
		return 0, 0
	}
}
