package records

import (
	"testing"

	"pgregory.net/rapid"
)

func TestHotSetBehavesLikeAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set hotSet[int, int]
		set.clear()
		model := map[int]*record[int, int]{}
		ids := rapid.SliceOfN(rapid.Int(), 1, 200).Draw(t, "ids")
		for _, id := range rapid.SliceOfN(rapid.SampledFrom(ids), 0, 1000).Draw(t, "toggles") {
			set.remove(&record[int, int]{hash: hashInt(id), key: id}) // Another record with that id.
			if r := model[id]; r != nil {
				set.remove(r)
				delete(model, id)
			} else {
				model[id] = &record[int, int]{hash: hashInt(id), key: id}
				set.add(model[id])
			}
			for _, id := range ids {
				if set.find(hashInt(id), id) != model[id] {
					t.Fatalf("id %d: got %v, want %v", id, set.find(hashInt(id), id), model[id])
				}
			}
		}
	})
}
