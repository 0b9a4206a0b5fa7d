package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/tempcache/tempcache"
)

// A bestiary is a world with other keys than an id. Mobs go by a slug. Each has
// ten rows of loot, which go by mob and slot, and have an index of their items.
type bestiary struct {
	mobs []mob
	loot []drop // in order of key
}

type mob struct {
	Slug, Name                 string
	Level, HP, Attack, Defence int32
}

type dropKey struct{ Mob, Slot int32 }

type drop struct {
	Mob, Slot, Item, Chance int32
	Least, Most             int16
}

const groupSize = 10

func (m *mob) digest() int  { return len(m.Name) + int(m.HP) }
func (d *drop) digest() int { return int(d.Mob + d.Item + d.Chance) }

func digestAll(group []drop) (sum int) {
	for i := range group {
		sum += group[i].digest()
	}
	return sum
}

func newBestiary(mobs int) bestiary {
	var b bestiary
	r, kinds := rand.New(rand.NewPCG(1, 1)), []string{"wolf", "cave_spider", "bandit_archer", "frost_wyrm", "toad"}
	for i := range int32(mobs) {
		kind := kinds[r.IntN(len(kinds))]
		b.mobs = append(b.mobs, mob{fmt.Sprint(kind, "_", i), "The " + kind, r.Int32N(60), r.Int32N(5000), r.Int32N(300), r.Int32N(200)})
		for slot := range int32(groupSize) {
			b.loot = append(b.loot, drop{i, slot, r.Int32N(int32(mobs)), r.Int32N(1000), 1, int16(1 + r.IntN(5))})
		}
	}
	return b
}

const bestiarySettings = `[TEMPCACHE]
Table=mobs,id=slug
Table=loot,id=mob+slot
Index=loot.item
Type=mobs.level=int32
Type=mobs.hp=int32
Type=mobs.attack=int32
Type=mobs.defence=int32
Type=loot.mob=int32
Type=loot.slot=int32
Type=loot.item=int32
Type=loot.chance=int32
Type=loot.least=int16
Type=loot.most=int16
`

func (b bestiary) name() string { return fmt.Sprint(len(b.mobs), "-mobs") }

func (l *lab) bestiaryInCSV(b bestiary) tempcache.Config {
	return l.warmed(b.name(), func(dir string) {
		mobs, loot := []byte("slug,name,level,hp,attack,defence\n"), []byte("mob,slot,item,chance,least,most\n")
		for _, m := range b.mobs {
			mobs = fmt.Appendf(mobs, "%s,%s,%d,%d,%d,%d\n", m.Slug, m.Name, m.Level, m.HP, m.Attack, m.Defence)
		}
		for _, d := range b.loot {
			loot = fmt.Appendf(loot, "%d,%d,%d,%d,%d,%d\n", d.Mob, d.Slot, d.Item, d.Chance, d.Least, d.Most)
		}
		writeFile(dir, "mobs.csv", mobs)
		writeFile(dir, "loot.csv", loot)
		writeFile(dir, "Server.ini", []byte(bestiarySettings))
	})
}

// groups returns a script of every value that by can give.
func (b bestiary) groups(by func(drop) int32) script[int32] {
	digests := make([]int, len(b.mobs))
	for _, d := range b.loot {
		digests[by(d)] += d.digest()
	}
	return newScript(len(digests), func(i int) (int32, int) { return int32(i), digests[i] })
}
