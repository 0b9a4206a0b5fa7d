package suggest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/survey"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testsink"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/csv"
)

// textTable takes a header and rows with | between their cells.
func textTable(header string, rows ...string) survey.Table {
	t := survey.Table{Name: "t"}
	for name := range strings.SplitSeq(header, "|") {
		t.Columns = append(t.Columns, layout.Column{Name: name, Kind: layout.Text})
	}
	t.Rows = func(yield func(json.RawMessage, error) bool) {
		for _, row := range rows {
			var members []string
			for i, cell := range strings.Split(row, "|") {
				members = append(members, fmt.Sprintf("%q:%q", t.Columns[i].Name, cell))
			}
			if !yield(json.RawMessage("{"+strings.Join(members, ",")+"}"), nil) {
				return
			}
		}
	}
	return t
}

func lines(t *testing.T, table survey.Table) []string {
	t.Helper()
	lines, err := Lines(table, loader.TableSpec{})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func suggestedKey(t *testing.T, table survey.Table) string {
	_, key, _ := strings.Cut(strings.Join(lines(t, table), " "), ",id=")
	key, _, _ = strings.Cut(key, " ")
	return key
}

func TestTypes(t *testing.T) {
	table := textTable("n|f|b|j|code|phone|empty|name", "1|2|yes|[]|7|+44||a", "|2.5|No|{}|007|1||1")
	table.Key = []string{"name"}
	if got, want := lines(t, table), []string{"Type=t.n=int", "Type=t.f=float", "Type=t.b=bool", "Type=t.j=json"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKeysAreSmallAndSensible(t *testing.T) {
	for _, test := range []struct {
		table survey.Table
		want  string
	}{
		{textTable("mob|price", "a|1", "b|1"), "mob"},
		{textTable("kind|price|slug", "a|1|x", "a|2|y"), "slug"},
		{textTable("mob_id|price|item_id", "1|1|1", "1|2|2"), "mob_id+item_id"},
		{textTable("mob_id|item_id|level", "1|1|1", "1|1|2"), "mob_id+level"},
		{textTable("mob_id|item_id|level", "1|1|1", "1|1|2", "1|2|1"), "mob_id+item_id+level"},
		{textTable("mob_id|item_id", "1|1", "1|1"), ""},
		{textTable("mob_id|item_id", "1|1", "1|"), ""},
		{textTable("mob_id|chance", "1|0.1", "1|0.2"), ""},
		{textTable("mob_id", "1"), ""},
	} {
		if got := suggestedKey(t, test.table); got != test.want {
			t.Errorf("%v: got %q, want %q", test.table.Columns, got, test.want)
		}
	}
}

func TestARepeatIsFoundPastTheSample(t *testing.T) {
	defer func(n int) { hashesPerPass = n }(hashesPerPass)
	hashesPerPass = sampleRows / 2
	var rows []string
	for i := range sampleRows + 1 {
		rows = append(rows, fmt.Sprint(i, "|1"))
	}
	if got := suggestedKey(t, textTable("mob_id|level", append(rows, "5|2")...)); got != "mob_id+level" {
		t.Errorf("got %q", got)
	}
}

func TestPokeAPIGetsItsKeys(t *testing.T) {
	for name, want := range map[string]string{
		"berry_flavors": "berry_id+contest_type_id",
		"move_names":    "move_id+local_language_id",
		"pokemon_stats": "pokemon_id+stat_id",
		"pokemon_types": "pokemon_id+type_id",
		"type_efficacy": "damage_type_id+target_type_id",
	} {
		path := filepath.Join(testenv.World(t, "pokeapi"), name+".csv")
		read, err := testsink.Read(t.Context(), loader.Request{Name: name, Paths: []string{path}}, csv.Format.Read)
		if err != nil {
			t.Fatal(err)
		}
		got := suggestedKey(t, survey.Table{Name: name, Columns: read.Schema.Columns, Rows: func(yield func(json.RawMessage, error) bool) {
			for _, record := range read.Records {
				if !yield(json.RawMessage(record), nil) {
					return
				}
			}
		}})
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
