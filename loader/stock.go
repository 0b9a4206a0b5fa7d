package loader

import (
	"strings"

	"github.com/tempcache/tempcache/layout"
)

var stockLists = []ListSpec{
	{Table: "npcs", Column: "drops", optional: true, Fields: []layout.Column{
		{Name: "object", Kind: layout.Int32}, {Name: "amount", Kind: layout.Int32}, {Name: "chance", Kind: layout.Float64},
	}},
	{Table: "npcs", Column: "objs_shop", optional: true, Fields: []layout.Column{
		{Name: "object", Kind: layout.Int32}, {Name: "amount", Kind: layout.Int32},
	}},
}

// stockColumns is the types of vbGORE's columns, for CSV files, which have none.
var stockColumns = map[string]map[layout.Kind]string{
	"npcs": {
		layout.Text:  "name descr drops objs_shop",
		layout.Uint8: "ai chat attackable attackrange attacksfx projectilerotatespeed hostile char_heading char_headheading",
		layout.Int16: "quest char_hair char_head char_body char_weapon char_wings",
		layout.Int32: `respawnwait attackgrh give_exp give_gold stat_hitrate stat_mag stat_def stat_speed
			stat_hit_min stat_hit_max stat_hp stat_mp stat_sp`,
	},
	"objects": {
		layout.Text:   "name",
		layout.Uint8:  "objtype weapontype weaponrange classreq usesfx projectilerotatespeed",
		layout.Int16:  "stacking sprite_body sprite_weapon sprite_hair sprite_head sprite_wings",
		layout.Uint32: "req_str req_agi req_mag req_lvl",
		layout.Int32: `price grhindex usegrh replenish_hp replenish_mp replenish_sp replenish_hp_percent
			replenish_mp_percent replenish_sp_percent stat_str stat_agi stat_mag stat_def stat_speed
			stat_hit_min stat_hit_max stat_hp stat_mp stat_sp`,
	},
	"quests": {
		layout.Text:  "name text_start text_accept text_incomplete text_finish text_info",
		layout.Int8:  "accept_reward_learnskill",
		layout.Uint8: "redoable finish_reward_learnskill",
		layout.Int16: `accept_req_obj accept_req_objamount accept_req_finishquest accept_reward_obj
			accept_reward_objamount finish_req_obj finish_req_objamount finish_req_killnpc
			finish_req_killnpcamount finish_reward_obj finish_reward_objamount`,
		layout.Int32: "accept_req_level accept_reward_exp accept_reward_gold finish_reward_exp finish_reward_gold",
	},
}

// stockColumnsOf returns a table's stock columns by their folded names.
func stockColumnsOf(table string) map[string]layout.Column {
	columns := map[string]layout.Column{}
	for kind, names := range stockColumns[table] {
		for name := range strings.FieldsSeq(names) {
			columns[layout.Fold(name)] = layout.Column{Name: name, Kind: kind}
		}
	}
	return columns
}
