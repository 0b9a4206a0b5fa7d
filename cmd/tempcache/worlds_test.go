package main

import (
	"encoding/json"
	"go/format"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestGeneratedCodeReadsRealGames(t *testing.T) {
	for _, game := range []struct {
		name  string
		flags func(*testing.T) []string
		want  []string
	}{
		{"darkstar", func(t *testing.T) []string {
			return []string{"--data", t.TempDir(), "--mysql", testenv.Darkstar(t), "--table", "*", "--skip", "account*", "--skip", "char*"}
		}, []string{"MobDroplistByDrop *tempcache.Groups[int, MobDroplist]", "ItemMods *tempcache.Keyed[ItemModKey, ItemMod]", "ContentTag *string"}},
		{"pokeapi", func(t *testing.T) []string {
			return []string{"--data", testenv.World(t, "pokeapi"), "--table", "*"}
		}, []string{"Stats *tempcache.Table[Stat]", "Power *int", "IsLegendary bool"}},
		{"tuxemon", func(t *testing.T) []string {
			return []string{"--data", testenv.World(t, "tuxemon"), "--table", "*,from=db,id=slug"}
		}, []string{"Monster *tempcache.Keyed[string, Monster]", "Moveset []MonsterMoveset", "Sounds *MonsterSounds"}},
	} {
		t.Run(game.name, func(t *testing.T) {
			w := testworld.New(t).Write("main.go", readText(t, "testdata/bind/main.go"))
			flags := append(game.flags(t), "--temp", w.Path("cache"))
			output(t, 0, append(flags, "gen", "--package", "main", "-o", w.Path("tables.go"))...)

			source := w.Read("tables.go")
			if formatted, err := format.Source([]byte(source)); err != nil || string(formatted) != source {
				t.Errorf("it is not as gofmt leaves it: %v", err)
			}
			for _, want := range game.want {
				if !strings.Contains(strings.Join(strings.Fields(source), " "), want) {
					t.Errorf("it lacks %s", want)
				}
			}

			rows := 0
			for _, table := range tablesOf(t, flags) {
				rows += table.Records
			}
			read, err := testenv.Go(t, "run", w.Path("main.go"), w.Path("tables.go"), w.Path("cache")).CombinedOutput()
			if err != nil || string(read) != strconv.Itoa(rows) {
				t.Errorf("want %d rows; got %v: %s", rows, err, read)
			}
		})
	}
}

func tablesOf(t *testing.T, flags []string) []tempcache.TableInfo {
	t.Helper()
	var list struct{ Tables []tempcache.TableInfo }
	if err := json.Unmarshal([]byte(output(t, 0, append(slices.Clip(flags), "tables", "--json")...)), &list); err != nil {
		t.Fatal(err)
	}
	return list.Tables
}

func TestSuggestionsGivePokeAPIKeysAndNumbers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "pokeapi")
	if err := os.CopyFS(dir, os.DirFS(testenv.World(t, "pokeapi"))); err != nil {
		t.Fatal(err)
	}
	suggested := output(t, 0, "tables", "--suggest", "--data", dir, "--table", "*")
	if err := os.WriteFile(filepath.Join(dir, "Server.ini"), []byte(suggested), 0o644); err != nil {
		t.Fatal(err)
	}

	for _, table := range tablesOf(t, []string{"--data", dir}) {
		if len(table.Key) == 0 {
			t.Errorf("%s has no key", table.Name)
		}
	}
	if got := output(t, 0, "show", "pokemon_stats", "1", "2", "--json", "--data", dir); got != `{"pokemon_id":1,"stat_id":2,"base_stat":49,"effort":0}`+"\n" {
		t.Error(got)
	}
}

func TestWarmKeepsHundredsOfTablesToAScreenful(t *testing.T) {
	w := testworld.New(t).Maps(2)
	for i := range 300 {
		w.Write("t"+strconv.Itoa(i)+".csv", "id\n1\n")
	}
	first := output(t, 0, "warm", "--data", w.Dir, "--table", "*")
	if strings.Count(first, "\n") > 20 || !strings.Contains(first, "\nmaps ") || !strings.Contains(first, " other tables ") {
		t.Error(first)
	}

	w.Write("t77.csv", "id\n1\n2\n")
	var rows []string
	for line := range strings.Lines(output(t, 0, "warm", "--data", w.Dir, "--table", "*")) {
		rows = append(rows, strings.Join(strings.Fields(line), " "))
	}
	if len(rows) != 5 || !strings.HasPrefix(rows[2], "t77 2 2 1 0 ") || !strings.HasPrefix(rows[3], "299 other tables 299 ") {
		t.Error(strings.Join(rows, "\n"))
	}
}
