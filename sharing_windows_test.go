package tempcache_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestAScannerFailsNoStartReadOrReload(t *testing.T) {
	for _, pattern := range []string{
		"Server.ini", "objects.csv", "Maps/1.map", "MapsEX/1.dat",
		"_temp/current", "_temp/stamps", "_temp/build.lock", "_temp/manifest.*", "_temp/o.*.list", "_temp/o1.*", "_temp/m1.*",
	} {
		t.Run(pattern, func(t *testing.T) {
			w := testworld.New(t).Maps(1).Items(1, 5).Write("Server.ini", "[TEMPCACHE]")
			cfg := tempcache.Config{Dir: w.Dir}
			must(tempcache.Warm(t.Context(), cfg, tempcache.WarmOptions{}))(t)
			name := strings.TrimPrefix(must(filepath.Glob(w.Path(pattern)))(t)[0], w.Dir)

			w.SetMap(2, testworld.Map(2, 1)).Maps(1).Items(1, 5)
			time.AfterFunc(500*time.Millisecond, w.Seize(name))
			cache := open(t, cfg)
			wantItem(t, items(t, cache), 1, 5)
			if !testworld.IsMap(must(cache.Map(1))(t), 1, 1) || len(cache.MapIDs()) != 2 {
				t.Error("the maps are wrong")
			}
		})
	}
}

func TestWatchComesBackToAFileThatWasInUse(t *testing.T) {
	w := testworld.New(t).Items(1, 5)
	failures := make(chan error, 100)
	table := items(t, open(t, tempcache.Config{Dir: w.Dir, Watch: true, OnReload: func(_ tempcache.Changes, err error) { failures <- err }}))
	release := w.Items(1, 6).Seize("objects.csv")
	err := <-failures
	if release(); err == nil {
		t.Skip("the machine paused for so long that the file was read before it was seized")
	}
	testworld.WantError(t, err, "objects.csv")
	eventually(t, "the file is read, though nothing touched it", func() bool { return must(table.Get(1))(t).Price == 6 })
}
