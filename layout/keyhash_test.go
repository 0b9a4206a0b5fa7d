package layout

import (
	"math"
	"strings"
	"testing"
)

func wantHashes[K comparable](t *testing.T, key, equal, other K) {
	t.Helper()
	h := NewHasher[K]()
	if h.Hash(key) != h.Hash(equal) || h.Hash(key) == h.Hash(other) {
		t.Errorf("%T: %v, %v and %v give %x, %x and %x", key, key, equal, other, h.Hash(key), h.Hash(equal), h.Hash(other))
	}
}

func TestOnlyEqualKeysShareAHash(t *testing.T) {
	type mixed struct {
		Kind int8
		Name string
		At   [2]int32
	}
	type measured struct {
		ID   int
		Size float64
	}
	wolf := strings.Clone("wolf")
	wantHashes(t, "wolf", wolf, "golf")
	wantHashes(t, mixed{1, "wolf", [2]int32{2, 3}}, mixed{1, wolf, [2]int32{2, 3}}, mixed{1, wolf, [2]int32{3, 2}})
	wantHashes(t, measured{1, 0}, measured{1, math.Copysign(0, -1)}, measured{1, 2})

	general := NewHasher[int]()
	for _, id := range []int{0, 1, -1, math.MaxInt, math.MinInt} {
		if general.Hash(id) != HashInt(id) {
			t.Errorf("the two hashes of %d differ", id)
		}
	}
}
