package records

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/tempcache/tempcache/layout"
)

func TestHotSetBehavesLikeAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set hotSet[int, int]
		set.clear()
		spread := rapid.SampledFrom([]uint32{math.MaxUint32, 0xe0000003, 0}).Draw(t, "spread") // Fewer bits make more collisions.
		hash := func(id int) uint32 { return layout.HashInt(id) & spread }
		model := map[int]*record[int, int]{}
		ids := rapid.SliceOfN(rapid.Int(), 1, 200).Draw(t, "ids")
		for _, id := range rapid.SliceOfN(rapid.SampledFrom(ids), 0, 1000).Draw(t, "toggles") {
			set.remove(&record[int, int]{hash: hash(id), key: id}) // Another record with that id.
			if r := model[id]; r != nil {
				set.remove(r)
				delete(model, id)
			} else {
				model[id] = &record[int, int]{hash: hash(id), key: id}
				set.add(model[id])
			}
			strays := 0
			for _, r := range model {
				if set.buckets.Load().seated(r.hash) != r {
					strays++
				}
			}
			if set.strays != strays {
				t.Fatalf("it counts %d strays, and has %d", set.strays, strays)
			}
			for _, id := range ids {
				if set.find(hash(id), id) != model[id] {
					t.Fatalf("id %d: got %v, want %v", id, set.find(hash(id), id), model[id])
				}
			}
		}
	})
}
