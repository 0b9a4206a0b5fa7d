package evict_test

import (
	"fmt"
	"time"

	"github.com/tempcache/tempcache/evict"
)

type room struct {
	evict.PinEntry
	name string
}

func (r *room) Evict() { fmt.Println("evicted the", r.name) }

func Example() {
	rooms := evict.NewQueue(time.Minute, 10, 1)
	policy := evict.New(1<<20, rooms)
	defer policy.Stop()

	rooms.Use(&room{name: "occupied hall"}, 4096, 1)
	rooms.Use(&room{name: "empty cellar"}, 4096, 0)
	policy.Trim()
	// Output: evicted the empty cellar
}
