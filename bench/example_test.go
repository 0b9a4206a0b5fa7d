package bench_test

import (
	"fmt"

	"github.com/tempcache/tempcache/bench"
)

func ExampleWorld() {
	world := bench.World{Maps: 100, NPCs: 1000, Objects: 1_000_000, Seed: 1}
	m := world.Map(42)
	fmt.Println(world.Object(999_999).ID, m.Width, m.Height, len(m.Exits))
	// Output: 1000000 100 100 8
}
