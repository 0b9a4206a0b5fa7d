package tempcache_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/procstat"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
)

// withFewDescriptors runs the calling test again in a process with `ulimit -n 256`.
// It reports whether this is that process.
func withFewDescriptors(t *testing.T) bool {
	if testing.Short() {
		t.Skip("skipped: it writes tens of thousands of files")
	}
	if os.Getenv("FEW_DESCRIPTORS") != "" {
		wantIs(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: 256}), nil)
		return true
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "FEW_DESCRIPTORS=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return false
}

// madeUpMaps is a source without files. Each map is a row of tiles that spell its id in walls.
type madeUpMaps struct {
	count, width int
}

func (madeUpMaps) Version() string { return "made up" }

func (s madeUpMaps) List(context.Context) ([]tempcache.MapFiles, error) {
	list := make([]tempcache.MapFiles, s.count)
	for id := range list {
		list[id].ID = id
	}
	return list, nil
}

func (s madeUpMaps) Read(_ context.Context, files tempcache.MapFiles) (*tempcache.MapData, error) {
	m, err := layout.NewMapData(s.width, 1)
	for bit := 0; err == nil && bit < s.width; bit++ {
		m.Tiles[bit] = tempcache.Wall * tempcache.Tile(files.ID>>bit&1)
	}
	return m, err
}

func TestSeventyThousandMapsCanBeEnteredAtOnce(t *testing.T) {
	if !withFewDescriptors(t) {
		return
	}
	const count, players, width = 70_000, 1000, 17
	dir := t.TempDir()
	cache := open(t, tempcache.Config{Dir: dir, MapSource: madeUpMaps{count, width}})
	zones := make([]*tempcache.Zone, count)
	var crowd sync.WaitGroup
	for player := range players {
		crowd.Go(func() {
			for id := player; id < count; id += players {
				var err error
				zones[id], err = cache.Enter(t.Context(), id)
				wantIs(t, err, nil)
			}
		})
	}
	crowd.Wait()
	for id, zone := range zones {
		for bit := range width {
			if zone.Tile(bit+1, 1).Blocked() != (id>>bit&1 == 1) {
				t.Fatalf("map %d is wrong", id)
			}
		}
	}
	if got := procstat.Mappings(dir); got < 1000 || got > 20_000 {
		t.Errorf("%d mappings", got)
	}
}

func TestAHundredThousandFilesOfOneRecord(t *testing.T) {
	if !withFewDescriptors(t) {
		return
	}
	const count = 100_000
	w := testworld.New(t).Items(count, 5)
	table := items(t, open(t, tempcache.Config{Dir: w.Dir, RecordsPerFile: 1}))
	for id := 1; id <= count; id++ {
		wantItem(t, table, id, 5)
	}
	if mappings, files := procstat.Mappings(w.Dir), len(w.Cached("o*.temp")); mappings > 20_000 || files != count {
		t.Errorf("%d mappings of %d files", mappings, files)
	}
}

func TestLimitsAreRefusedBeforeAnyLargeAllocation(t *testing.T) {
	sparse := func(name, start string) func(*testworld.World, *tempcache.Config) {
		return func(w *testworld.World, _ *tempcache.Config) {
			wantIs(t, os.Truncate(w.Write(name, start).Path(name), 8<<30), nil)
		}
	}
	csv := func(text string) func(*testworld.World, *tempcache.Config) {
		return func(w *testworld.World, _ *tempcache.Config) { w.Write("objects.csv", text) }
	}
	wide := "id"
	for i := range layout.MaxColumns {
		wide += fmt.Sprint(",c", i)
	}
	for _, test := range []struct {
		want    string
		mostMiB uint64 // allocated in all, not at once
		spoil   func(*testworld.World, *tempcache.Config)
	}{
		{"1.map is 8589934592 bytes; the limit is 256 MiB", 1, sparse("Maps/1.map", "")},
		{"1.inf is 8589934592 bytes; the limit is 256 MiB", 1, sparse("MapsEX/1.inf", "")},
		{"1.dat is 8589934592 bytes; the limit is 1.0 MiB", 1, sparse("MapsEX/1.dat", "")},
		{"Server.ini is 8589934592 bytes", 1, sparse("Server.ini", "")},
		{"objects.csv:2: the record is over the limit of 16 MiB", 400, sparse("objects.csv", "id,name\n1,")},
		{"objects.csv:2: name: the record is over the limit of 16 MiB", 400, csv("id,name\n1," + strings.Repeat("x", layout.MaxRecordSize))},
		{"has 1025 columns; the limit is 1 to 1024", 4, csv(wide)},
		{"2147483648 is out of range", 2, csv("id\n2147483648")},
		{"the limit is 1 to 4096 tiles a side", 1, func(_ *testworld.World, cfg *tempcache.Config) { cfg.MapSource = madeUpMaps{1, 1 << 40} }},
	} {
		w := testworld.New(t).Maps(1)
		cfg := tempcache.Config{Dir: w.Dir}
		test.spoil(w, &cfg)
		w.Settle()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		testworld.WantError(t, errorOf(tempcache.Open(t.Context(), cfg)), test.want)
		runtime.ReadMemStats(&after)
		if got := (after.TotalAlloc - before.TotalAlloc) >> 20; got > test.mostMiB {
			t.Errorf("%s: after allocating %d MiB", test.want, got)
		}
	}
}
