// Package acceptance_test uses real games' data, and real servers, through the
// public library alone, as a game's author would.
package acceptance_test

import (
	"encoding/json"
	"iter"
	"log/slog"
	"os"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/loader/document"
	"github.com/tempcache/tempcache/loader/postgres"
	"github.com/tempcache/tempcache/loader/sqlite"
	"github.com/tempcache/tempcache/loader/tiled"
	"github.com/tempcache/tempcache/loader/xlsx"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(testenv.Run(m))
}

var everyTable = []tempcache.TableSpec{{Name: "*"}}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) { // It is far quicker than cmp on a whole table.
		t.Errorf("%s (-want +got):\n%.2000s", what, cmp.Diff(want, got))
	}
}

// complete links every format, and keeps the cache out of the world's folder.
func complete(t testing.TB, cfg tempcache.Config) tempcache.Config {
	cfg.Formats = []tempcache.Format{document.JSON, document.YAML, xlsx.Format, postgres.Format, sqlite.Format, tiled.Format}
	if cfg.Dir == "" {
		cfg.Dir = t.TempDir()
	}
	if cfg.TempDir == "" {
		cfg.TempDir = t.TempDir()
	}
	return cfg
}

func open(t testing.TB, cfg tempcache.Config) *tempcache.Cache {
	t.Helper()
	cache := must(tempcache.Open(t.Context(), complete(t, cfg)))(t)
	t.Cleanup(func() { _ = cache.Close() }) // A test may have closed it.
	return cache
}

func refusal(t testing.TB, cfg tempcache.Config) error {
	return errorOf(tempcache.Warm(t.Context(), complete(t, cfg), tempcache.WarmOptions{}))
}

func reload(t testing.TB, cache *tempcache.Cache) tempcache.Changes {
	t.Helper()
	return must(cache.Reload(t.Context()))(t)
}

func collect[T any](t testing.TB, rows iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for row, err := range rows {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
	return all
}

// records returns a table's rows as JSON, in order.
func records(t testing.TB, cache *tempcache.Cache, table string) (rows []string) {
	t.Helper()
	for _, row := range collect(t, must(tempcache.BindKey[tempcache.Key, json.RawMessage](cache, table))(t).All()) {
		rows = append(rows, string(row))
	}
	return rows
}
