package acceptance_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

// copyOf returns a real game's folder that the test may change.
func copyOf(t *testing.T, name string) *testworld.World {
	w := testworld.New(t)
	check(t, os.CopyFS(w.Dir, os.DirFS(testenv.World(t, name))))
	return w
}

// edit replaces the first old in a file.
func edit(t *testing.T, w *testworld.World, name, old, replacement string) {
	t.Helper()
	if !strings.Contains(w.Read(name), old) {
		t.Fatalf("%s has no %s", name, old)
	}
	w.Write(name, strings.Replace(w.Read(name), old, replacement, 1))
}

func TestPokeAPILoadsAsItIsAndItsNumbersBindToInts(t *testing.T) {
	t.Parallel()
	dir := testenv.World(t, "pokeapi")
	cache := open(t, tempcache.Config{Dir: dir, Tables: everyTable})
	equal(t, "tables", len(cache.Tables()), len(must(os.ReadDir(dir))(t)))
	for _, table := range cache.Tables() {
		file := must(os.ReadFile(filepath.Join(dir, strings.TrimSuffix(table.Name, "_")+".csv")))(t)
		var got, want []string
		for _, row := range must(csv.NewReader(strings.NewReader(string(file))).ReadAll())(t)[1:] {
			want = append(want, strings.Join(row, "|"))
		}
		for _, row := range cached(t, cache, table) {
			var cells []string
			for _, cell := range row {
				cells = append(cells, *cell)
			}
			got = append(got, strings.Join(cells, "|"))
		}
		if len(table.Key) > 0 { // The others keep the file's order.
			slices.Sort(got)
			slices.Sort(want)
		}
		equal(t, table.Name, got, want)
	}

	type move struct {
		Identifier   string
		PP, Priority int
		Power        *int
	}
	moves := must(tempcache.Bind[move](cache, "moves"))(t)
	equal(t, "moves", []move{must(moves.Get(1))(t), must(moves.Get(18))(t)}, []move{{"pound", 35, 0, new(40)}, {"whirlwind", 20, -6, nil}})
	ailments := must(tempcache.Bind[struct{ Identifier string }](cache, "move_meta_ailments"))(t)
	equal(t, "a negative id", must(ailments.Get(-1))(t).Identifier, "unknown")
	stats := must(tempcache.Bind[struct{ IsBattleOnly bool }](cache, "stats_"))(t)
	equal(t, "a flag", must(stats.Get(7))(t).IsBattleOnly, true)

	type stat struct{ StatID, BaseStat int }
	keyed := open(t, tempcache.Config{Dir: dir, Tables: []tempcache.TableSpec{{Name: "pokemon_stats", IDColumn: "pokemon_id+stat_id"}}})
	byPokemon := must(tempcache.BindGroup[int, stat](keyed, "pokemon_stats", "pokemon_id"))(t)
	equal(t, "a group", must(byPokemon.Get(1))(t), []stat{{1, 45}, {2, 49}, {3, 49}, {4, 65}, {5, 65}, {6, 45}})
}

func tuxemon(dir string) tempcache.Config {
	return tempcache.Config{Dir: dir, Tables: []tempcache.TableSpec{{Name: "*", Source: "db", IDColumn: "slug"}}}
}

func TestTuxemonEqualsItsJSONAndBindsToNestedStructs(t *testing.T) {
	t.Parallel()
	dir := testenv.World(t, "tuxemon")
	cache := open(t, tuxemon(dir))
	equal(t, "keys", keysOf(cache), map[string]string{"encounter": "slug", "monster": "slug", "technique": "slug"})
	for _, table := range cache.Tables() {
		rows := must(tempcache.BindKey[string, json.RawMessage](cache, table.Name))(t)
		paths := must(filepath.Glob(filepath.Join(dir, "db", table.Name, "*")))(t)
		var objects []map[string]any
		for _, path := range paths {
			file := bytes.TrimSpace(must(os.ReadFile(path))(t))
			if file[0] == '{' { // A few hold several rows.
				file = fmt.Appendf(nil, "[%s]", file)
			}
			var inFile []map[string]any
			check(t, json.Unmarshal(file, &inFile))
			objects = append(objects, inFile...)
		}
		equal(t, table.Name, table.Records, len(objects))
		for _, want := range objects {
			var got map[string]any
			check(t, json.Unmarshal(must(rows.Get(want["slug"].(string)))(t), &got))
			for name := range got {
				if _, has := want[name]; !has {
					want[name] = nil
				}
			}
			equal(t, table.Name, got, want)
		}
	}

	type move struct {
		LevelLearned int
		Technique    string
	}
	type monster struct {
		Moveset   []move
		Types     []string
		CatchRate float64
	}
	aardart := must(must(tempcache.BindKey[string, monster](cache, "monster"))(t).Get("aardart"))(t)
	aardart.Moveset = aardart.Moveset[:2]
	equal(t, "aardart", aardart, monster{[]move{{2, "tonguespear"}, {2, "hibernate"}}, []string{"earth"}, 70})

	type target struct{ EnemyMonster, OwnTeam bool }
	techniques := must(tempcache.BindKey[string, struct{ Target target }](cache, "technique"))(t)
	equal(t, "acid", must(techniques.Get("acid"))(t).Target, target{EnemyMonster: true})
}

func TestAReferenceInsideNestedValuesIsChecked(t *testing.T) {
	t.Parallel()
	w := copyOf(t, "tuxemon")
	cfg := tuxemon(w.Dir)
	cfg.Refs = []string{"monster.moveset.technique=technique"}
	cache := open(t, cfg)

	edit(t, w, "db/monster/aardart.json", `"hibernate"`, `"hibernaet"`)
	testworld.WantError(t, errorOf(cache.Reload(t.Context())), "aardart", "hibernaet", "technique")
	edit(t, w, "db/monster/aardart.json", `"hibernaet"`, `"hibernate"`)
	w.Remove("db/technique/hibernate.json")
	testworld.WantError(t, errorOf(cache.Reload(t.Context(), "technique")), "aardart", "hibernate")
}

func TestLubansWorkbooksLoad(t *testing.T) {
	t.Parallel()
	cache := open(t, tempcache.Config{Dir: testenv.World(t, "luban"), Tables: everyTable})
	counts := map[string]int{}
	for _, table := range cache.Tables() {
		counts[table.Name] = len(records(t, cache, table.Name))
	}
	equal(t, "rows", counts, map[string]int{
		"demo_primitive": 4, "item_decorator": 2, "item_equipment": 2, "item_item": 2, "item_mixed": 3,
		"levels_等级奖励系数表": 1, "levels_等级经验数值表": 100, "mail_全局邮件数据表": 4, "mail_系统邮件数据表": 5,
	})

	type item struct {
		Name  string
		Price int
	}
	equal(t, "an item", must(must(tempcache.Bind[item](cache, "item_item"))(t).Get(1001))(t), item{"道具1", 15})
	type level struct {
		Level      int
		FightAttrs []float64
	}
	levels := must(tempcache.Bind[level](cache, "levels_等级经验数值表"))(t)
	equal(t, "a merged heading", must(levels.Get(1))(t), level{1, []float64{10, 100, 100, 0, 0, 0.5, 0, 0.5, 0, 2, 0}})
}
