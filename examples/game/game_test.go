package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	serverdata "github.com/tempcache/tempcache/ServerData"
	"github.com/tempcache/tempcache/internal/testworld"
)

const pass, warden = 6, 12

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// play opens the game in dir with one bot logged in, and returns its log too.
func play(t *testing.T, dir string) (*game, *strings.Builder) {
	events := new(strings.Builder)
	g, err := openGame(t.Context(), dir, filepath.Join(dir, "saves"), log.New(events, "", 0))
	check(t, err)
	t.Cleanup(func() {
		check(t, g.close())
		*g = game{} // On Windows its maps would keep dir from being removed.
	})
	g.random = rand.New(rand.NewPCG(1, 1))
	player, err := g.store.Join(t.Context(), "Ada")
	check(t, err)
	g.admit(player)
	g.tick(t.Context())
	return g, events
}

func tickUntil(t *testing.T, g *game, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); g.tick(t.Context()) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

// lasting visits the boss's map, and describes everything that must survive.
func lasting(t *testing.T, g *game) string {
	zone, err := g.cache.Enter(t.Context(), pass)
	check(t, err)
	defer zone.Leave()
	me := g.bots[0].Owner
	state := fmt.Sprint(gold.Get(me), bag.Get(me), position.Get(me))
	for _, c := range g.areas[pass].creatures {
		if c.ID == warden {
			state += fmt.Sprint(" warden: alive ", c.alive(), " until ", c.returns.UnixMilli())
		}
	}
	for _, id := range floors.Keys(g.store) {
		floor, err := floors.Get(g.store, id)
		check(t, err)
		state += fmt.Sprint(" floor ", id, floor)
	}
	return state
}

func TestStateSurvivesEvictionAndKill(t *testing.T) {
	if dir := os.Getenv("PLAY_UNTIL_KILLED"); dir != "" {
		g, events := play(t, dir)
		tickUntil(t, g, func() bool {
			floor, _ := floors.Get(g.store, pass)
			return bossReturns.Has(g.store, warden) && len(floor) > 0 && g.bots[0].zone.ID() != pass && strings.Contains(events.String(), "buys")
		})
		before := lasting(t, g)
		g.cache.Trim()
		if g.cache.Poll(); g.areas[pass] != nil || lasting(t, g) != before {
			t.Fatal("the map was not evicted, or lost something: ", lasting(t, g))
		}
		check(t, g.store.Flush(t.Context())) // Instead of waiting a second for the next save.
		fmt.Println(before)
		time.Sleep(time.Minute)
	}

	dir := testworld.TempDir(t)
	check(t, serverdata.Write(dir))
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "PLAY_UNTIL_KILLED="+dir)
	stdout, err := child.StdoutPipe()
	check(t, errors.Join(err, child.Start()))
	before, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, errors.Join(err, child.Process.Kill()))
	_ = child.Wait()

	g, _ := play(t, dir)
	if after := lasting(t, g); after+"\n" != before || !strings.Contains(after, "alive false") {
		t.Errorf("before: %safter:  %s", before, after)
	}
}

func TestAMapEditedOnDiskIsPickedUpWithoutSpawningAgain(t *testing.T) {
	dir := testworld.TempDir(t)
	check(t, serverdata.Write(dir))
	g, events := play(t, dir)
	check(t, os.WriteFile(filepath.Join(dir, "MapsEX", "1.dat"), []byte("[1]\nName=Ashfall"), 0o666))
	for !g.bots[0].zone.Stale() { // The test's timeout catches an edit that is never seen.
		time.Sleep(5 * time.Millisecond)
	}
	g.tick(t.Context())
	if got := events.String(); !strings.Contains(got, "Ada sees that this is now Ashfall") || strings.Count(got, "is loaded") != 1 {
		t.Error(got)
	}
}
