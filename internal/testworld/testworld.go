// Package testworld writes small worlds for tests.
package testworld

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/sharing"
	"github.com/tempcache/tempcache/internal/worldfile"
	"github.com/tempcache/tempcache/layout"
)

// A World is a data folder that lasts as long as its test.
type World struct {
	Dir string
	t   testing.TB
}

// TempDir is t.TempDir for a cache whose maps are held past Close, which on Windows would keep it from being removed.
func TempDir(t testing.TB) string {
	dir := t.TempDir()
	if runtime.GOOS == "windows" {
		t.Cleanup(blob.UnmapUnreachable)
	}
	return dir
}

// New returns an empty world. Its path has a space and an accent.
func New(t testing.TB) *World {
	w := &World{filepath.Join(TempDir(t), "my wörld"), t}
	w.check(os.Mkdir(w.Dir, 0o777))
	return w
}

func (w *World) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Path returns where a slash-separated name is.
func (w *World) Path(name string) string { return filepath.Join(w.Dir, filepath.FromSlash(name)) }

// Write creates or overwrites a file.
func (w *World) Write(name, content string) *World {
	w.t.Helper()
	w.check(os.MkdirAll(filepath.Dir(w.Path(name)), 0o777))
	w.check(os.WriteFile(w.Path(name), []byte(content), 0o666))
	return w
}

// Read returns a file's content.
func (w *World) Read(name string) string {
	w.t.Helper()
	data, err := sharing.ReadFile(w.Path(name))
	w.check(err)
	return string(data)
}

// Remove removes files and folders.
func (w *World) Remove(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.check(os.RemoveAll(w.Path(name)))
	}
}

// LoseCache removes _temp from under a running cache. On Windows it moves the
// files away instead, since those that are in use may outlast their removal.
func (w *World) LoseCache() {
	w.t.Helper()
	if runtime.GOOS == "windows" {
		away, err := os.MkdirTemp(filepath.Dir(w.Dir), "lost")
		w.check(err)
		for _, name := range w.Cached("*") {
			w.check(os.Rename(w.Path("_temp/"+name), filepath.Join(away, name)))
		}
	}
	w.Remove("_temp")
}

// Map returns a 100x100 map whose version shows in its tiles too: the first
// version%100 tiles of row 1 are walls. It has an exit at 5,5 and a spawn at 6,6.
func Map(id, version int) *layout.MapData {
	m := &layout.MapData{
		Name: fmt.Sprint("Map ", id), Version: version, Width: 100, Height: 100, Tiles: make([]layout.Tile, 100*100),
		Exits: []layout.Exit{{X: 5, Y: 5, Map: id + 1, ToX: 7, ToY: 7}}, Spawns: []layout.Spawn{{X: 6, Y: 6, NPC: 1}},
	}
	for x := range version % 100 {
		m.Tiles[x] = layout.Wall
	}
	return m
}

// IsMap reports whether all of m is what Map gave for this id and version.
func IsMap(m *layout.Map, id, version int) bool {
	exit, _ := m.Exit(5, 5)
	walls := version % 100
	return m.Info() == layout.MapInfo{ID: id, Key: fmt.Sprint(id), Name: fmt.Sprint("Map ", id), Version: version, Width: 100, Height: 100} &&
		m.Tile(walls, 1).Blocked() && !m.Tile(walls+1, 1).Blocked() && exit.Map == id+1
}

// SetMap writes a map's files.
func (w *World) SetMap(id int, m *layout.MapData) *World {
	w.t.Helper()
	w.check(worldfile.WriteMap(w.Dir, id, m, nil))
	return w
}

// Maps writes version 1 of maps 1 to n.
func (w *World) Maps(n int) *World {
	w.t.Helper()
	for id := 1; id <= n; id++ {
		w.SetMap(id, Map(id, 1))
	}
	return w
}

// RemoveMap removes a map's files.
func (w *World) RemoveMap(id int) {
	w.t.Helper()
	w.Remove(fmt.Sprint("Maps/", id, ".map"), fmt.Sprint("MapsEX/", id, ".inf"), fmt.Sprint("MapsEX/", id, ".dat"))
}

// An Item is a row of the objects that a World writes.
type Item struct {
	ID    int
	Name  string
	Price int
}

// ItemAt returns the item with this price. Its name repeats its numbers, so that a torn one shows.
func ItemAt(id, price int) Item { return Item{id, fmt.Sprintf("item %d at %d", id, price), price} }

// SetItems writes objects.csv with ids 1 to n, leaving out those whose price is negative.
func (w *World) SetItems(n int, price func(id int) int) *World {
	w.t.Helper()
	var csv strings.Builder
	csv.WriteString("id,name,price\n")
	for id := 1; id <= n; id++ {
		if item := ItemAt(id, price(id)); item.Price >= 0 {
			fmt.Fprintf(&csv, "%d,%s,%d\n", item.ID, item.Name, item.Price)
		}
	}
	return w.Write("objects.csv", csv.String())
}

// Items writes objects.csv with ids 1 to n at one price.
func (w *World) Items(n, price int) *World {
	w.t.Helper()
	return w.SetItems(n, func(int) int { return price })
}

// Settle waits until the files written so far are old enough for their times to be trusted.
func (w *World) Settle() *World {
	time.Sleep(50 * time.Millisecond)
	return w
}

// Cached returns the sorted names in _temp that match a pattern.
func (w *World) Cached(pattern string) []string {
	w.t.Helper()
	paths, err := filepath.Glob(filepath.Join(w.Path("_temp"), pattern))
	w.check(err)
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	slices.Sort(paths)
	return paths
}

// Damage changes the first file in _temp that matches a pattern, in place, and returns its name.
func (w *World) Damage(pattern string, change func([]byte) []byte) string {
	w.t.Helper()
	name := w.Cached(pattern)[0]
	w.check(os.Chmod(w.Path("_temp/"+name), 0o644))
	before := w.Read("_temp/" + name)
	after := change([]byte(before))
	f, err := os.OpenFile(w.Path("_temp/"+name), os.O_WRONLY, 0)
	w.check(err)
	defer f.Close()
	_, err = f.Write(after)
	if w.check(err); len(after) < len(before) { // Windows refuses this while the file is mapped.
		w.check(f.Truncate(int64(len(after))))
	}
	return name
}

// FlipLastBit is a change for Damage.
func FlipLastBit(data []byte) []byte {
	data[len(data)-1] ^= 1
	return data
}

// WantError fails the test unless err's text holds each part.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error: %v\nwant it to hold: %s", err, part)
		}
	}
}
