// Package stock holds all that is known of vbGORE's tables: the types of their
// columns, their lists, and what they refer to.
package stock

import (
	"slices"
	"strings"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// The names of vbGORE's tables.
const (
	NPCs    = "npcs"
	Objects = "objects"
	Quests  = "quests"
)

// Tables returns the tables that a world has without naming them, if their sources exist.
func Tables() []string { return []string{NPCs, Objects} }

// A Reference says that the values at Path, in a table or in "maps", are ids of Target.
type Reference struct {
	Table  string
	Path   []string
	Target string
}

// References returns those of drops, shops and spawns.
func References() []Reference {
	return []Reference{
		{NPCs, []string{"drops", "object"}, Objects},
		{NPCs, []string{"objs_shop", "object"}, Objects},
		{"maps", []string{"spawn", "npc"}, NPCs},
	}
}

// Columns returns a table's columns as vbGORE's database has them, with the id
// widened to 32 bits. For any other table there is only the id.
func Columns(table string) []layout.Column {
	all := []layout.Column{{Name: "id", Kind: layout.Int32}}
	for _, run := range columns[table] {
		for name := range strings.FieldsSeq(run.names) {
			all = append(all, layout.Column{Name: name, Kind: run.kind})
		}
	}
	return all
}

// Types returns the types of a table's columns, with its lists as lists. It
// returns nil for a table that is not vbGORE's, whose id may well be text.
func Types(table string) []loader.Type {
	if columns[table] == nil {
		return nil
	}
	var types []loader.Type
	for _, c := range Columns(table) {
		if fields := lists[table][c.Name]; fields != nil {
			c.Kind, c.Fields = layout.List, slices.Clone(fields)
		}
		types = append(types, loader.Type{Column: c, Stock: true})
	}
	return types
}

// lists has the fields of the text columns that hold a tuple on each line.
var lists = map[string]map[string][]layout.Column{
	NPCs: {
		"drops":     {{Name: "object", Kind: layout.Int32}, {Name: "amount", Kind: layout.Int32}, {Name: "chance", Kind: layout.Float64}},
		"objs_shop": {{Name: "object", Kind: layout.Int32}, {Name: "amount", Kind: layout.Int32}},
	},
}

// columns has vbGORE's columns in their stock order, as runs of one type.
var columns = map[string][]struct {
	kind  layout.Kind
	names string
}{
	NPCs: {
		{layout.Text, "name descr"},
		{layout.Uint8, "ai chat"},
		{layout.Int32, "respawnwait"},
		{layout.Uint8, "attackable"},
		{layout.Int32, "attackgrh"},
		{layout.Uint8, "attackrange attacksfx projectilerotatespeed hostile"},
		{layout.Int16, "quest"},
		{layout.Text, "drops"},
		{layout.Int32, "give_exp give_gold"},
		{layout.Text, "objs_shop"},
		{layout.Int16, "char_hair char_head char_body char_weapon char_wings"},
		{layout.Uint8, "char_heading char_headheading"},
		{layout.Int32, "stat_hitrate stat_mag stat_def stat_speed stat_hit_min stat_hit_max stat_hp stat_mp stat_sp"},
	},
	Objects: {
		{layout.Text, "name"},
		{layout.Int32, "price"},
		{layout.Uint8, "objtype weapontype weaponrange classreq"},
		{layout.Int32, "grhindex usegrh"},
		{layout.Uint8, "usesfx projectilerotatespeed"},
		{layout.Int16, "stacking sprite_body sprite_weapon sprite_hair sprite_head sprite_wings"},
		{layout.Int32, "replenish_hp replenish_mp replenish_sp replenish_hp_percent replenish_mp_percent replenish_sp_percent"},
		{layout.Int32, "stat_str stat_agi stat_mag stat_def stat_speed stat_hit_min stat_hit_max stat_hp stat_mp stat_sp"},
		{layout.Uint32, "req_str req_agi req_mag req_lvl"},
	},
	Quests: {
		{layout.Text, "name"},
		{layout.Uint8, "redoable"},
		{layout.Text, "text_start text_accept text_incomplete text_finish text_info"},
		{layout.Int32, "accept_req_level"},
		{layout.Int16, "accept_req_obj accept_req_objamount accept_req_finishquest"},
		{layout.Int32, "accept_reward_exp accept_reward_gold"},
		{layout.Int16, "accept_reward_obj accept_reward_objamount"},
		{layout.Int8, "accept_reward_learnskill"},
		{layout.Int16, "finish_req_obj finish_req_objamount finish_req_killnpc finish_req_killnpcamount"},
		{layout.Int32, "finish_reward_exp finish_reward_gold"},
		{layout.Int16, "finish_reward_obj finish_reward_objamount"},
		{layout.Uint8, "finish_reward_learnskill"},
	},
}
