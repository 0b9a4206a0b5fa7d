package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/procstat"
)

type probeRequest struct {
	World  bench.World
	Dir    string
	Budget int64
}

// A probeResult is RSS above that of the opened cache.
type probeResult struct{ Peak, Settled int64 }

func sparseUse(l *lab) {
	w := bench.World{Objects: l.scaled(10_000_000), Seed: 1}
	for _, budget := range []int64{tempcache.DefaultBudget, 32 << 20} {
		request := must(json.Marshal(probeRequest{w, l.inCSV(w).Dir, budget}))
		var got probeResult
		check(json.Unmarshal(must(exec.Command(must(os.Executable()), "-probe", string(request)).Output()), &got))

		work := fmt.Sprintf("1,000 of %s objects in use, budget %s", comma(w.Objects), mebibytes(budget))
		l.target(work, "settles at most 4 MiB of RSS above the opened cache", mebibytes(got.Settled), got.Settled <= 4<<20)
		l.target(work, "RSS never more than 10% over budget", "peak "+mebibytes(got.Peak), got.Peak <= budget*11/10)
	}
}

func probeMemory(encoded string) {
	var request probeRequest
	check(json.Unmarshal([]byte(encoded), &request))
	objects := make([]object, 1000)
	for i := range objects {
		objects[i] = request.World.Object(rand.IntN(request.World.Objects))
	}
	st := tempcacheStore(offline(tempcache.Config{Dir: request.Dir, Budget: request.Budget}))
	defer st.close()

	var result probeResult
	opened := procstat.RSS()
	for batch := range slices.Chunk(objects, 10) {
		warmUp(st, batch)
		result.Peak = max(result.Peak, procstat.RSS()-opened)
	}
	for range 30 {
		warmUp(st, objects)
		time.Sleep(100 * time.Millisecond)
	}
	result.Settled = procstat.RSS() - opened
	check(json.NewEncoder(os.Stdout).Encode(result))
}
