package tempcache_test

import (
	"slices"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestRowsMatchInsideListsAndPause(t *testing.T) {
	w := testworld.New(t).Write("npcs.csv", "id,drops\n1,\"5 1 50\n7 1 50\"\n2,5 1 50\n3,\n4,7 1 50\n")
	cache, err := tempcache.Open(t.Context(), tempcache.Config{Dir: w.Dir})
	if err != nil {
		t.Fatal(err)
	}
	defer cache.Close()

	var got []string
	tested := 0
	q := tempcache.Query{
		Match: []tempcache.Match{{Path: []string{"drops", "object"}, Value: func(v []byte) bool { return string(v) == "7" }}},
		Pause: func(int) bool { tested++; return tested == 3 },
	}
	err = cache.View(func(s *tempcache.Snapshot) error {
		for range 2 {
			for row, err := range s.Rows(t.Context(), "npcs", q) {
				if err != nil {
					return err
				}
				if got = append(got, row.Key.String()); row.JSON == nil {
					got, q.From = append(got, "paused"), row.Position
				}
			}
		}
		return nil
	})
	if want := []string{"1", "3", "paused", "4"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
