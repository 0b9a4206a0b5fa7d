package gen

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/layout"
)

func tableOf(name string, columns []layout.Column, rows ...string) Table {
	return Table{Name: name, Columns: columns, Rows: func(yield func(json.RawMessage, error) bool) {
		for _, row := range rows {
			if !yield(json.RawMessage(row), nil) {
				return
			}
		}
	}}
}

func col(name string, kind layout.Kind, fields ...layout.Column) layout.Column {
	return layout.Column{Name: name, Kind: kind, Fields: fields}
}

func source(t *testing.T, tables ...Table) string {
	t.Helper()
	text, err := Source(Options{Package: "world"}, tables)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAWholeFile(t *testing.T) {
	mobs := tableOf("mobs",
		[]layout.Column{col("slug", layout.Text), col("maxhp", layout.Int32), col("added", layout.Text), col("moves", layout.JSON)},
		`{"slug":"wolf","maxhp":9,"added":"2024-01-02","moves":[{"name":"bite","minLevel":2},{"name":"howl"}]}`)
	mobs.Key = []string{"slug"}
	loot := tableOf("loot_entries",
		[]layout.Column{col("mob_id", layout.Uint16), col("item", layout.Text), col("2h", layout.Bool), col("costs", layout.List, col("gem", layout.Text), col("amount", layout.Int8))},
		`{"mob_id":1,"item":"7","2h":null,"costs":[]}`)
	loot.Key, loot.Indexes = []string{"mob_id", "item"}, [][]string{{"mob_id"}, {"item"}}

	want := strings.ReplaceAll(`// Written by tempcache gen, and yours to edit.

package world

import (
	"time"

	"github.com/tempcache/tempcache"
)

// Tables is the tables of the world.
type Tables struct {
	Mobs              *tempcache.Keyed[string, Mob]
	LootEntries       *tempcache.Keyed[LootEntryKey, LootEntry]
	LootEntriesByMob  *tempcache.Groups[int, LootEntry]
	LootEntriesByItem *tempcache.Groups[int, LootEntry]
	NPCs              *tempcache.Table[NPC]
}

// Bind binds all the tables, or says which does not fit its struct.
func Bind(cache *tempcache.Cache) (*Tables, error) {
	var t Tables
	var err error
	if t.Mobs, err = tempcache.BindKey[string, Mob](cache, "mobs"); err != nil {
		return nil, err
	}
	if t.LootEntries, err = tempcache.BindKey[LootEntryKey, LootEntry](cache, "loot_entries"); err != nil {
		return nil, err
	}
	if t.LootEntriesByMob, err = tempcache.BindGroup[int, LootEntry](cache, "loot_entries", "mob_id"); err != nil {
		return nil, err
	}
	if t.LootEntriesByItem, err = tempcache.BindGroup[int, LootEntry](cache, "loot_entries", "item"); err != nil {
		return nil, err
	}
	if t.NPCs, err = tempcache.Bind[NPC](cache, "npcs"); err != nil {
		return nil, err
	}
	return &t, nil
}

// Mob is a row of mobs.
type Mob struct {
	Slug  string
	MaxHP int
	Added time.Time
	Moves []MobMove
}

// MobMove is one of Mob.Moves.
type MobMove struct {
	Name     string
	MinLevel *int
}

// LootEntry is a row of loot_entries.
type LootEntry struct {
	MobID int
	Item  int
	X2H   *bool 'temp:"2h"'
	Costs []LootEntryCost
}

// LootEntryCost is one of LootEntry.Costs.
type LootEntryCost struct {
	Gem    string
	Amount int
}

// LootEntryKey is the key of loot_entries.
type LootEntryKey struct {
	MobID int
	Item  int
}

// NPC is a row of npcs.
type NPC struct {
	Icon []byte
}
`, "'", "`")
	if diff := cmp.Diff(want, source(t, mobs, loot, tableOf("npcs", []layout.Column{col("icon", layout.Bytes)}))); diff != "" {
		t.Error(diff)
	}
}

func TestTypesFollowTheValues(t *testing.T) {
	var manyNames []string
	for i := range 300 {
		manyNames = append(manyNames, fmt.Sprintf(`"k%d":1`, i))
	}
	for _, test := range []struct {
		kind   layout.Kind
		values string // with a space between rows
		want   string
	}{
		{layout.Uint32, `1 4000000000`, "int64"},
		{layout.Uint64, `18446744073709551615 null`, "*uint64"},
		{layout.Text, `"1" ""`, "*int"},
		{layout.Text, `"1" "2.50"`, "float64"},
		{layout.Text, `"1" "007"`, "string"},
		{layout.Text, `"12e3"`, "string"},
		{layout.Text, `"123456789012345678901234"`, "string"},
		{layout.Text, `"TRUE" "no"`, "bool"},
		{layout.Text, `"no"`, "string"},
		{layout.Text, `""`, "string"},
		{layout.Text, `"a" null`, "*string"},
		{layout.Text, `"2024-01-02" "0000-00-00"`, "*time.Time"},
		{layout.Text, `"2024-01-02" "2024-13-02"`, "string"},
		{layout.Text, `"[1]" ""`, "[]int"},
		{layout.Text, `"[1]" "[no]"`, "string"},
		{layout.JSON, `[1,2.5,null] null`, "[]*float64"},
		{layout.JSON, `[] []`, "[]any"},
		{layout.JSON, `1 "a"`, "any"},
		{layout.JSON, `["7"]`, "[]string"},
		{layout.JSON, `{"1":"a","20":"b"}`, "map[int]string"},
		{layout.JSON, `{"a":1,"b":1} {"c":1} {"d":1} {"e":1} {"f":1.5}`, "map[string]float64"},
		{layout.JSON, `{"core:a":{"n":1}}`, "map[string]ItemValue"},
		{layout.JSON, "{" + strings.Join(manyNames, ",") + "}", "map[string]int"},
		{layout.JSON, `{"a":1} null`, "*ItemValue"},
		{layout.JSON, strings.Repeat("[", 99) + strings.Repeat("]", 99), strings.Repeat("[]", 12) + "any"},
	} {
		var rows []string
		for value := range strings.FieldsSeq(test.values) {
			rows = append(rows, `{"value":`+value+`}`)
		}
		_, got, _ := strings.Cut(source(t, tableOf("items", []layout.Column{col("value", test.kind)}, rows...)), "\tValue ")
		if got, _, _ = strings.Cut(got, "\n"); got != test.want {
			t.Errorf("%v %.60s: got %s, want %s", test.kind, test.values, got, test.want)
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"dropid": "DropID", "wyvernid": "WyvernID", "liquid": "Liquid", "valid": "Valid", "minlevel": "MinLevel", "cooldown": "Cooldown",
		"NPCName": "NPCName", "itemIds": "ItemIDs", "Give Exp": "GiveExp", "pos_1_2": "Pos1_2", "type": "Type", "名前": "X名前", "élan": "Élan",
	} {
		if got := goName(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	for name, want := range map[string]string{
		"berries": "Berry", "pokemon_species": "PokemonSpecies", "statuses": "Status", "status_effects": "StatusEffect", "classes": "Class", "boxes": "Box",
		"accounts_parties": "AccountParty", "heroes": "Hero", "wolves": "Wolf", "houses": "House", "npcs": "NPC", "boss": "Boss",
	} {
		if got := singularName(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAwkwardNamesStillCompile(t *testing.T) {
	var columns []layout.Column
	for _, name := range []string{"a_b", "a b", "ab", "func", "", "-", "x,y", "q`\"", "line\nbreak", "%", "x"} {
		columns = append(columns, col(name, layout.Int8))
	}
	var tables []Table
	for _, name := range []string{"tables", "table", "bind", "item", "items", "item_key", "time", "2", "a\nb"} {
		table := tableOf(name, columns)
		table.Key, table.Indexes = []string{"a b", "x,y"}, [][]string{{"a_b"}, {"ab", "%"}}
		tables = append(tables, table)
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "world.go", source(t, tables...), 0)
	if err != nil {
		t.Fatal(err)
	}
	// The library is not imported, and the checker says nothing more of what needs it.
	config := types.Config{Importer: importer.Default(), Error: func(err error) {
		if !strings.Contains(err.Error(), "could not import") {
			t.Error(err)
		}
	}}
	_, _ = config.Check("world", files, []*ast.File{file}, nil)
}

func TestErrors(t *testing.T) {
	if _, err := Source(Options{Package: "type"}, nil); err == nil {
		t.Error("a keyword was taken for a package's name")
	}
	failure := errors.New("gone")
	broken := Table{Name: "mobs", Rows: func(yield func(json.RawMessage, error) bool) { yield(nil, failure) }}
	if _, err := Source(Options{Package: "world"}, []Table{broken}); !errors.Is(err, failure) || !strings.Contains(err.Error(), "mobs") {
		t.Error(err)
	}
}
