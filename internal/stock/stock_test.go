package stock

import (
	"slices"
	"testing"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func TestEveryColumnHasAStockType(t *testing.T) {
	for table, count := range map[string]int{NPCs: 33, Objects: 37} {
		types := Types(table)
		if len(types) != count || types[0].Name != "id" || types[0].Kind != layout.Int32 ||
			slices.ContainsFunc(types, func(t loader.Type) bool { return !t.Stock }) {
			t.Errorf("%s: got %d types: %+v", table, len(types), types)
		}
	}
	if types := Types("mobs"); types != nil {
		t.Errorf("another game's table got %+v", types)
	}
}

func TestReferencesStartAtAListsField(t *testing.T) {
	for _, r := range References() {
		hasPath := func(t loader.Type) bool {
			return t.Name == r.Path[0] && t.Kind == layout.List && t.Fields[0].Name == r.Path[1]
		}
		if !slices.Contains(Tables(), r.Target) || r.Table != "maps" && !slices.ContainsFunc(Types(r.Table), hasPath) {
			t.Errorf("%+v leads nowhere", r)
		}
	}
}
