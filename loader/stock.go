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

// stockTables has vbGORE's columns in their stock order, as runs of one type.
var stockTables = map[string][]struct {
	kind  layout.Kind
	names string
}{
	"npcs": {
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
	"objects": {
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
	"quests": {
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

// StockColumns returns the columns of one of vbGORE's tables, which are the
// types that a CSV file's get. The id is widened to 32 bits. For any other
// table there is only the id.
func StockColumns(table string) []layout.Column {
	columns := []layout.Column{{Name: "id", Kind: layout.Int32}}
	for _, run := range stockTables[table] {
		for name := range strings.FieldsSeq(run.names) {
			columns = append(columns, layout.Column{Name: name, Kind: run.kind})
		}
	}
	return columns
}
