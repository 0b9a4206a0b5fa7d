package persist_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

// The stores in testdata/format1 were left by releases, some of them killed while
// running. They must open for ever: add to them, and never write them again.
func TestStoresOfTheFirstFormatOpen(t *testing.T) {
	type Hero struct {
		Name  string
		Seed  uint64
		Born  time.Time
		Face  []byte
		Stats map[int]float64
		Pet   *string
	}
	var schema persist.Schema
	hero, purse := persist.Owned(&schema, "hero", Hero{}), persist.Owned(&schema, "gold", 100)
	persist.Message(&schema, "grant", purse, func(gold, n int) (int, error) { return gold + n, nil })
	motd := persist.Global(&schema, "motd", "", func(old any) (any, error) { return old, nil })
	bosses := persist.Keyed[int](&schema, "bosses", true)

	stored := func(scheme, name string) func(*testing.T, string) testdb.DB {
		return func(_ *testing.T, dir string) testdb.DB { return testdb.DB{URL: scheme + filepath.Join(dir, name)} }
	}
	exported := func(name string) func(*testing.T, string) testdb.DB {
		return func(t *testing.T, dir string) testdb.DB {
			db := testdb.New(t, "files")
			b := db.Dial(t)
			must(importInto(b, string(must(os.ReadFile(filepath.Join(dir, name)))), false))
			check(t, b.Close())
			return db
		}
	}
	stores := map[string]func(t *testing.T, dir string) testdb.DB{
		"files":               stored("", "files"),
		"files with contents": stored("", "files-with-contents"),
		"sqlite":              stored("sqlite:", "sqlite.db"),
		"export":              exported("export.jsonl"),
		"framed export":       exported("export-framed.jsonl"),
	}
	for name, store := range stores {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
			s := topology{DB: store(t, dir)}.open(t, &schema)
			o := s.join("player:勇者/1")
			equal(t, hero.Get(o), Hero{
				"Ann \"🗡\"", 1<<64 - 1, time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC), []byte{0, 255}, map[int]float64{-1: 0.5}, nil,
			})
			equal(t, purse.Get(o), 25)
			equal(t, must(motd.Get(s)), "Hello")
			equal(t, bosses.Keys(s), []int{7})
			equal(t, must(bosses.Get(s, 7)), false)
			s.close()
			check(t, s.reported())
		})
	}
}

func TestAGameLinksOnlyTheDriverThatItImports(t *testing.T) {
	drivers := map[string]string{"./sqlite": "modernc.org/sqlite", "./mysql": "go-sql-driver", "./mongodb": "mongo-driver"}
	for _, pkg := range []string{".", "./admin", "./files", "./sqlite", "./mysql", "./mongodb"} {
		deps := string(must(testenv.Go(t, "list", "-deps", pkg).Output()))
		for owner, driver := range drivers {
			if linked := strings.Contains(deps, driver); linked != (pkg == owner) {
				t.Errorf("%s links %s: %v", pkg, driver, linked)
			}
		}
	}
}
