package main

import (
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestReadsItsOwnDialectAndNoOther(t *testing.T) {
	got, err := describe(t.Context(), testenv.World(t, "other-dialects/plagued-dead"), t.TempDir())
	if want := "Zombie-land: 100x100, pvp 0, job 0, total light 60000"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	_, err = describe(t.Context(), testenv.World(t, "vbgore-1.0.14"), t.TempDir())
	testworld.WantError(t, err, "1.map: tile ")
}
