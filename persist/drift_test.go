package persist_test

import (
	"encoding/json"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/backend"
)

func TestMigrationsRunInOrderFromTheStoredVersion(t *testing.T) {
	type Stats struct{ Rank int64 }
	type Hero struct {
		Name  string
		Stats Stats
		Mana  int
	}
	renameTitle := func(old any) (any, error) {
		hero := old.(map[string]any)
		hero["Name"] = hero["Title"]
		delete(hero, "Title")
		return hero, nil
	}
	rankAsNumber := func(old any) (any, error) {
		stats := old.(map[string]any)["Stats"].(map[string]any)
		rank, err := strconv.ParseInt(stats["Rank"].(string), 10, 64)
		stats["Rank"] = rank
		return old, err
	}
	var schema persist.Schema
	heroes := persist.Keyed[int](&schema, "heroes", Hero{Mana: 30}, renameTitle, rankAsNumber)

	everywhere(t, func(t *testing.T, on topology) {
		put(t, on.DB, map[string]string{
			"keyed/heroes/1": `{"version":1,"value":{"Title":"Ann","Stats":{"Rank":"7"},"Seed":9007199254740993}}`,
			"keyed/heroes/2": `{"version":2,"value":{"Name":"Bob","Stats":{"Rank":"8"}}}`,
			"keyed/heroes/3": `{"version":3,"value":{"Name":"Cy","Stats":{"Rank":9},"Mana":0}}`,
		})
		s := on.open(t, &schema)
		equal(t, must(heroes.Get(s, 1)), Hero{"Ann", Stats{7}, 30})
		equal(t, must(heroes.Get(s, 2)), Hero{"Bob", Stats{8}, 30})
		equal(t, must(heroes.Get(s, 3)), Hero{"Cy", Stats{9}, 0})
		check(t, heroes.Set(s, 1, must(heroes.Get(s, 1))))
		s.close()
		equal(t, rowsOf(t, on.DB, "keyed/")["keyed/heroes/1"],
			`{"version":3,"value":{"Mana":30,"Name":"Ann","Seed":9007199254740993,"Stats":{"Rank":7}}}`)
	})
}

func TestAnUpgradeDoesNotResetStateThatItCannotDecode(t *testing.T) {
	picky := func(old any) (any, error) {
		if old.(json.Number) == "13" {
			return nil, errors.New("unlucky")
		}
		return old, nil
	}
	var schema persist.Schema
	level, scores := persist.Owned(&schema, "level", 1, picky), persist.Keyed[string](&schema, "scores", 1, picky)
	rows := map[string]struct{ value, cause string }{
		"damaged":  {`{"version":2,"val`, "not valid JSON"},
		"bare":     {`{"value":5}`, `"version" is missing`},
		"latin1":   {"{\"version\":2,\"value\":\"\xe9\"}", "not valid UTF-8"},
		"retyped":  {`{"version":2,"value":"five"}`, "`\"five\"` does not fit int"},
		"newer":    {`{"version":3,"value":5}`, "it has version 3 and this program knows version 2"},
		"refused":  {`{"version":1,"value":13}`, "migrating from version 1: unlucky"},
		"panicked": {`{"version":1,"value":[]}`, "panic"},
	}
	stored := map[string]string{}
	for id, row := range rows {
		stored["owner/"+id+"/level"], stored["keyed/scores/"+id] = row.value, row.value
	}

	everywhere(t, func(t *testing.T, on topology) {
		put(t, on.DB, stored)
		s := on.open(t, &schema)
		for id, row := range rows {
			says(t, errorOf(s.Join(ctx, id)), "owner/"+id+"/level", row.cause)
			says(t, s.reported(), "keyed/scores/"+id)
			for _, err := range []error{
				errorOf(s.Join(ctx, id)), errorOf(level.Peek(ctx, s.Store, id)), errorOf(scores.Get(s, id)),
				scores.Set(s, id, 2), scores.Update(s, id, persist.Add(1)), scores.Delete(s, id),
				s.Atomic(func(tx *persist.Tx) error { return scores.Set(tx, id, 2) }),
			} {
				is(t, err, persist.ErrCorrupt)
			}
		}
		equal(t, len(scores.Keys(s)), len(rows))
		check(t, level.Set(s.join("fine"), 2), scores.Set(s, "fine", 2))
		s.close()

		after := rowsOf(t, on.DB, "")
		for key, value := range stored {
			equal(t, after[key], value)
		}
		equal(t, after["owner/fine/level"], `{"version":2,"value":2}`)
	})
}

func TestAnOldServerDoesNotDropANewServersFields(t *testing.T) {
	type OldItem struct {
		Name  string
		Count int
	}
	type OldHero struct {
		Home  struct{ Map int }
		Items []OldItem
	}
	type Item struct {
		Name    string
		Count   int
		Enchant string
	}
	type Home struct{ Map, Floor int }
	type Hero struct {
		Home  Home
		Items []Item
		Pet   string
	}
	var older, newer persist.Schema
	oldHero, oldStatue := persist.Owned(&older, "hero", OldHero{}), persist.Global(&older, "statue", OldHero{})
	hero, statue := persist.Owned(&newer, "hero", Hero{}), persist.Global(&newer, "statue", Hero{})
	mount := persist.Owned(&newer, "mount", "")

	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &newer)
		ann, first := s.join("ann"), Hero{Home{1, 2}, []Item{{"sword", 1, "fire"}, {"arrow", 9, "ice"}}, "cat"}
		check(t, hero.Set(ann, first), statue.Set(s, first), mount.Set(ann, "pony"))
		s.close()

		s = on.open(t, &older)
		ann = s.join("ann")
		for _, items := range [][]OldItem{{{"arrow", 8}, {"sword", 1}}, {{"potion", 1}, {"arrow", 7}}} {
			next := OldHero{Items: items}
			next.Home.Map = 5
			check(t, oldHero.Set(ann, next), oldStatue.Set(s, next))
			s.flush()
		}
		s.close()

		s = on.open(t, &newer)
		ann, want := s.join("ann"), Hero{Home{5, 2}, []Item{{"potion", 1, ""}, {"arrow", 7, "ice"}}, "cat"}
		equal(t, hero.Get(ann), want)
		equal(t, must(statue.Get(s)), want)
		equal(t, mount.Get(ann), "pony")
	})
}

func TestUnknownFieldsDoNotOutliveADeletedValue(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		const rich = `{"version":1,"value":{"Level":9,"Members":null,"Treasury":1000}}`
		put(t, on.DB, map[string]string{"keyed/guilds/red": rich, "keyed/guilds/blue": rich, "keyed/guilds/green": rich})
		link := &faulty{Backend: on.Dial(t)}
		s := open(t, link, &game, persist.Options{Network: on.network})
		link.failCommits()
		check(t, guilds.Delete(s, "red"), guilds.Set(s, "red", Guild{Level: 1}), guilds.Set(s, "green", Guild{Level: 1}))
		check(t, s.Atomic(func(tx *persist.Tx) error {
			return errors.Join(guilds.Delete(tx, "blue"), guilds.Set(tx, "blue", Guild{Level: 1}))
		}))
		link.once("keyed/", func(func() error) error { return errDown })
		s.close()
		equal(t, rowsOf(t, on.DB, "keyed/"), map[string]string{
			"keyed/guilds/red":   `{"version":1,"value":{"Level":1,"Members":null}}`,
			"keyed/guilds/blue":  `{"version":1,"value":{"Level":1,"Members":null}}`,
			"keyed/guilds/green": `{"version":1,"value":{"Level":1,"Members":null,"Treasury":1000}}`,
		})
	})
}

func TestAKeyThatNoLongerFitsIsReportedAndKept(t *testing.T) {
	var schema persist.Schema
	scores := persist.Keyed[uint8](&schema, "scores", 0)
	everywhere(t, func(t *testing.T, on topology) {
		one := `{"version":1,"value":1}`
		put(t, on.DB, map[string]string{"keyed/scores/7": one, "keyed/scores/07": one, "keyed/scores/300": one})
		s := on.open(t, &schema)
		equal(t, scores.Keys(s), []uint8{7})
		says(t, s.reported(), `"keyed/scores/07" is left out`, "`300` does not fit uint8")
		s.close()
		equal(t, len(rowsOf(t, on.DB, "keyed/")), 3)
	})
}

func TestUnknownFieldsFollowAnItemAmongItsOwnersValues(t *testing.T) {
	type OldItem struct {
		Kind string
		ID   int
	}
	type Item struct {
		Kind     string
		ID, Plus int
	}
	var older, newer persist.Schema
	oldHand, oldPack, oldVault := persist.Owned(&older, "hand", OldItem{}), persist.Owned(&older, "pack", []OldItem{}), persist.Owned(&older, "vault", []OldItem{})
	hand, pack, vault := persist.Owned(&newer, "hand", Item{}), persist.Owned(&newer, "pack", []Item{}), persist.Owned(&newer, "vault", []Item{})

	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &newer)
		ann := s.join("ann")
		check(t, hand.Set(ann, Item{"sword", 1, 9}), pack.Set(ann, []Item{{"sword", 2, 0}, {"bow", 3, 5}, {"axe", 4, 7}}))
		s.close()

		s = on.open(t, &older)
		ann = s.join("ann")
		check(t, oldHand.Set(ann, OldItem{"sword", 2}), oldPack.Set(ann, []OldItem{{"sword", 1}, {"axe", 5}}))
		s.flush()
		check(t, oldVault.Set(ann, []OldItem{{"bow", 3}})) // It was in neither at that save.
		s.close()

		ann = on.open(t, &newer).join("ann")
		equal(t, hand.Get(ann), Item{"sword", 2, 0})
		equal(t, pack.Get(ann), []Item{{"sword", 1, 9}, {"axe", 5, 0}})
		equal(t, vault.Get(ann), []Item{{"bow", 3, 5}})
	})
}

func TestARollingDeployThatMigratesASharedValueLosesNoPlayers(t *testing.T) {
	var newer persist.Schema
	cents := persist.Global(&newer, "bank", 0, func(old any) (any, error) { return old.(json.Number) + "00", nil })
	clusters(t, func(t *testing.T, c cluster) {
		old, link := c.start()
		ann := old.join("ann")
		deposit := func(s *server, o *persist.Owner) error {
			return s.Atomic(func(tx *persist.Tx) error {
				return errors.Join(gold.Update(tx.On(o), pay(1)), bank.Update(tx, persist.Add(1)))
			})
		}
		link.interceptCommits(func(_ []backend.Write, commit func() error) error {
			time.Sleep(500 * time.Millisecond) // The new server would be first.
			return commit()
		})
		check(t, deposit(old, ann))
		s := topology{c.DB, true}.open(t, &newer)
		check(t, cents.Update(s, persist.Add(5)), s.Flush(ctx))
		link.interceptCommits(nil)

		check(t, old.Flush(ctx), ann.Err(), gold.Update(ann, persist.Add(0)), joins.Set(old, 1))
		equal(t, must(cents.Get(s)), 105)
		equal(t, savedGold(old, "ann"), []int{99})
		if deposit(old, ann) == nil {
			t.Error("the old server took a deposit that it cannot save")
		}
	})
}

func TestOlderServersWriteAgainOnceANewerOneHasGone(t *testing.T) {
	var newer persist.Schema
	persist.Global(&newer, "bank", 0, func(old any) (any, error) { return old, nil })
	clusters(t, func(t *testing.T, c cluster) {
		canary := topology{c.DB, true}.open(t, &newer)
		old, _ := c.start()
		says(t, bank.Set(old, 1), `"bank" is in use`, "version 2")
		canary.close()
		eventually(t, "it takes the write", func() bool { return bank.Set(old, 1) == nil })
	})
}
