package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

// copyWorld leaves out any cache that playing has left there.
func copyWorld(t *testing.T) *testworld.World {
	w := testworld.New(t)
	if err := os.CopyFS(w.Dir, os.DirFS("world")); err != nil {
		t.Fatal(err)
	}
	w.Remove("_temp")
	return w
}

func TestAWalkThroughEveryMap(t *testing.T) {
	var out strings.Builder
	if err := play(t.Context(), copyWorld(t).Dir, strings.NewReader("eeee ns eeee\nssees ss"), &out, func() float64 { return 0.3 }); err != nil {
		t.Fatal(err)
	}
	const want = `You are in Alder Camp.
You are in Boar Thicket.
You beat a furious squirrel, which nips you for 1.
It drops an acorn, worth 1.
The way is blocked.
You beat a thicket boar, which gores you for 4.
It drops a bristly hide, worth 7.
It drops a chipped tusk, worth 12.
You are in the Old Quarry.
You beat a quarry bat, which scratches you for 2.
It drops a leathery wing, worth 4.
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestASpawnOfAnUnknownMobIsRefused(t *testing.T) {
	w := copyWorld(t)
	w.Write("maps/quarry.tmx", strings.Replace(w.Read("maps/quarry.tmx"), `"bat"`, `"bta"`, 1))
	testworld.WantError(t, play(t.Context(), w.Dir, nil, nil, nil), "quarry", "bta", "mobs")
}

func TestTheGeneratedFileIsCurrent(t *testing.T) {
	w := copyWorld(t)
	gen := testenv.Go(t, "run", "../../cmd/tempcache", "gen", "--data", w.Dir, "--package", "main", "-o", w.Path("tables.go"))
	if output, err := gen.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	committed, err := os.ReadFile("tables.go")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(w.Read("tables.go"), strings.ReplaceAll(string(committed), "\r\n", "\n")); diff != "" {
		t.Errorf("run go generate:\n%s", diff)
	}
}

func TestTheEditorOpensTheMaps(t *testing.T) {
	tiled, err := exec.LookPath("tiled")
	if err != nil {
		testenv.Missing(t, "the Tiled editor")
	}
	for _, key := range []string{"camp", "thicket", "quarry"} {
		home := t.TempDir()
		export := exec.CommandContext(t.Context(), tiled, "--export-map", "json", filepath.Join("world", "maps", key+".tmx"), filepath.Join(home, "map.json"))
		export.Env = append(os.Environ(), "QT_QPA_PLATFORM=offscreen", "HOME="+home, "XDG_RUNTIME_DIR="+home)
		if output, err := export.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", key, err, output)
		}
	}
}
