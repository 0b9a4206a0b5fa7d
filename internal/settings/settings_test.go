package settings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestWhatIsGivenWinsOverTheFile(t *testing.T) {
	w := newWorld(t, `Table=Quests:q,id=a
List=quests.rewards=object,amount
Records Per File=64
Encoding=latin2
DB=names:quests
Blocked=walls
Exit=warp,map=a
Exit=door
`, "maps/a.tmx")
	world := mustLoad(t, Given{
		Dir: w.Dir, Formats: allFormats, RecordsPerFile: 8, DB: "names:Quests", Exits: []string{"Warp,map=b"},
		Tables: []loader.TableSpec{{Name: "quests", Prefix: 'z'}}, Types: []string{"quests.rewards=json"},
	})
	db, _ := world.Connect(t.Context())
	tables, err := world.Tables(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	q := tables[0]
	wantSame(t, "8 z Quests [] latin2 json", fmt.Sprintf("%d %c %s %v %s %v", world.RecordsPerFile, q.Prefix, q.From, q.Key, q.Encoding, q.Types[len(q.Types)-1].Kind))
	wantSame(t, loader.MapOptions{Dir: w.Path("maps"), Blocked: "walls", Exits: []string{"door", "Warp,map=b"}}, world.Maps.Source.(openedMaps).options)
	wantSame(t, w.Path("SERVER.INI"), world.Path())
}

func TestTypesAndIndexesReachTheirTables(t *testing.T) {
	w := newWorld(t, `Table=*
Table=objects,from=item_template
Type=My-Moves.Power = int
List=my_moves.tags=tag:text,sep=,
Index=my_moves.kind + level
Index=MY_MOVES.Kind+Level
Type=stats.base=float
Type=item_template.price=float
List=npcs.drops=none
`, "My-Moves.csv", "stats.csv", "item_template.csv", "npcs.csv")
	tables, err := tablesOf(t.Context(), Given{Dir: w.Dir})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, table := range tables {
		stockTypes := slices.IndexFunc(table.Types, func(t loader.Type) bool { return !t.Stock })
		line := fmt.Sprint(table.Name, " ", table.Indexes, " ", stockTypes)
		for _, t := range table.Types[stockTypes:] {
			line += fmt.Sprintf(" %s:%v%s", t.Name, t.Kind, t.Separators)
		}
		got = append(got, line)
	}
	wantSame(t, []string{"my_moves [[kind level]] 0 Power:int64 tags:list,", "npcs [] 33 drops:text", "objects [] 37 price:float64", "stats_ [] 0 base:float64"}, got)
}

func TestReferences(t *testing.T) {
	w := newWorld(t, `Ref=Loot.item=My-Items,ignore=0, ignore=-1 ,WARN
Ref=monster.moveset.Technique=stats
Ref=npcs.drops.object=items,warn
Ref=Maps.spawn.monster_id=monster
`, "maps/a.tmx")
	world := mustLoad(t, Given{Dir: w.Dir, Formats: allFormats, Refs: []string{"npcs.drops.object=objects"}})
	wantSame(t, []catalog.Reference{
		{Table: "npcs", Path: []string{"drops", "object"}, Target: "objects"},
		{Table: "npcs", Path: []string{"objs_shop", "object"}, Target: "objects", Warn: true, Stock: true},
		{Table: "maps", Path: []string{"spawn", "npc"}, Target: "npcs", Warn: true, Stock: true},
		{Table: "loot", Path: []string{"item"}, Target: "my_items", Ignore: []string{"0", "-1"}, Warn: true},
		{Table: "monster", Path: []string{"moveset", "Technique"}, Target: "stats_"},
		{Table: "maps", Path: []string{"spawn", "monster_id"}, Target: "monster"},
	}, world.References)

	_, err := Load(Given{Dir: w.Dir, Formats: allFormats, Refs: []string{"maps.spawn=npcs"}})
	testworld.WantError(t, err, "want maps.CLASS.PROPERTY")
}

func TestALineAboutATableThatIsNotThere(t *testing.T) {
	for line, want := range map[string]string{
		"Type=b.x=int": `type b.x: there is no table "b"`, "List=b.x=y": `list b.x: there is no table "b"`,
		"Index=b.x+y": `index b.x+y: there is no table "b"`, "Ref=b.x=a": `ref b.x: there is no table "b"`, "Ref=a.x=b": `ref a.x: there is no table "b"`,
	} {
		_, err := tablesOf(t.Context(), Given{Dir: newWorld(t, "Table=a\n"+line, "a.csv", "b.csv").Dir})
		testworld.WantError(t, err, want)
	}
}

func TestCheckRefusesWhatIsMalformed(t *testing.T) {
	table := func(t loader.TableSpec) Given { return Given{Tables: []loader.TableSpec{t}} }
	for _, test := range []struct {
		given Given
		want  string
	}{
		{table(loader.TableSpec{}), "it has no name"},
		{table(loader.TableSpec{Name: "items.csv"}), "with from="},
		{table(loader.TableSpec{Name: "db/*"}), "with from="},
		{table(loader.TableSpec{Name: "a", Prefix: '1'}), "a letter from a to z"},
		{table(loader.TableSpec{Name: "a", IDColumn: "b+"}), "id=b+: want a column"},
		{table(loader.TableSpec{Name: "a", IDColumn: "b+B"}), "it has B twice"},
		{table(loader.TableSpec{Name: "a", HeaderRow: -1}), "counts from 1"},
		{Given{Lists: []loader.ListSpec{{Table: "a"}}}, "needs a table and a column"},
		{Given{Skip: []string{"a,b"}}, "repeat the setting"},
		{Given{Types: []string{"power=int"}}, "want TABLE.COLUMN=TYPE"},
		{Given{Types: []string{"a.b=date"}}, `"date" is not a type`},
		{Given{Indexes: []string{"a"}}, "want TABLE.COLUMN"},
		{Given{Indexes: []string{"a.b,c"}}, "as in kind+level"},
		{Given{Refs: []string{"a.b"}}, "want TABLE.COLUMN"},
		{Given{Refs: []string{"a.b=c.id"}}, "want TABLE.COLUMN"},
		{Given{Refs: []string{"a.b=c,ignore"}}, "ignore=VALUE"},
		{Given{Blocked: "property:", Formats: allFormats}, "has no name"},
		{Given{Encoding: "klingon"}, "unknown encoding"},
		{Given{Decimal: 'x'}, "point or comma"},
		{Given{RecordsPerFile: -1}, "the limit is 1 to 65536"},
		{Given{Formats: []loader.Format{nil}}, "is nil"},
		{Given{MySQL: "u:secret@h/db"}, "malformed"},
		{Given{DB: "mysql://u:secret/@h/db"}, "malformed"},
		{Given{DB: "secret:secret@h/db"}, "want postgres://"},
		{Given{DB: "sqlite:a", MySQL: "u:secret@tcp(h)/db"}, "not both"},
	} {
		err := Check(test.given)
		if testworld.WantError(t, err, test.want); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%v shows the password", err)
		}
	}
	if err := Check(Given{Dir: "missing", DB: "sqlite:missing", Skip: []string{"a*"}, Refs: []string{"a.b=c"}}); err != nil {
		t.Error(err)
	}
}

func TestWhichDatabase(t *testing.T) {
	const section = "[MYSQL]\nDatabase=old\n"
	w := newWorld(t, "DB=SQLite:Data\\world.db\n"+section, "data/World.db")
	for want, g := range map[string]Given{
		"SQLite sqlite:" + w.Path("data/World.db"): {},
		"SQLite sqlite:here.db":                    {DB: "sqlite:here.db"},
		"MySQL u@tcp(h)/a":                         {MySQL: "u@tcp(h)/a"},
		"MySQL mysql://u@h/b":                      {DB: "mysql://u@h/b"},
	} {
		g.Dir, g.Formats = w.Dir, allFormats
		db := mustLoad(t, g).database
		wantPaths(t, want, db.format.Name+" "+db.url)
	}
	wantPaths(t, w.Path("data/World.db"), strings.Join(mustLoad(t, Given{Dir: w.Dir, Formats: allFormats}).DatabaseFiles(), " and "))

	none := mustLoad(t, Given{Dir: newWorld(t, "[MYSQL]").Dir})
	if db, err := none.Connect(t.Context()); none.HasDatabase() || db != nil || err != nil || none.DatabaseFiles() != nil {
		t.Error("an empty section gave a database:", db, err)
	}
}
