package main

import (
	"bytes"
	"io/fs"
	"os"
	"testing"

	serverdata "github.com/tempcache/tempcache/ServerData"
	"github.com/tempcache/tempcache/layout"
)

func TestTheGeneratedFilesAreUpToDate(t *testing.T) {
	dir := t.TempDir()
	if err := generate("..", dir); err != nil {
		t.Fatal(err)
	}
	fresh := os.DirFS(dir)
	names, _ := fs.Glob(fresh, "*/*")
	for _, name := range append(names, "world.sql") {
		want, _ := fs.ReadFile(fresh, name)
		if got, err := serverdata.Files.ReadFile(name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v); run go generate ./ServerData", name, err)
		}
	}
}

func TestEveryExitAndMonsterCanBeWalkedTo(t *testing.T) {
	for _, s := range emberfall() {
		reached := map[[2]int]bool{}
		var walk func(x, y int)
		walk = func(x, y int) {
			reached[[2]int{x, y}] = true
			for heading := layout.North; heading <= layout.West; heading++ {
				toX, toY := heading.Step(x, y)
				if toX >= 1 && toY >= 1 && toX <= s.Width && toY <= s.Height && !reached[[2]int{toX, toY}] &&
					s.Tiles[(toY-1)*s.Width+toX-1]&layout.Wall == 0 {
					walk(toX, toY)
				}
			}
		}
		walk(s.Exits[0].X, s.Exits[0].Y)
		for _, e := range s.Exits {
			if !reached[[2]int{e.X, e.Y}] {
				t.Errorf("%s: %+v is cut off", s.Name, e)
			}
		}
		for _, spawn := range s.Spawns {
			if !reached[[2]int{spawn.X, spawn.Y}] {
				t.Errorf("%s: %+v is cut off", s.Name, spawn)
			}
		}
	}
}
