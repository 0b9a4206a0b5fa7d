package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestWhichTablesAWorldHas(t *testing.T) {
	for _, test := range []struct{ name, lines, files, want string }{
		{"none", "", "items.csv", ""},
		{"stock ones in any case and format", "", "NPCs.CSV objects.json quests.csv", "npcs<NPCs.CSV | objects<objects.json"},
		{"a folder of pictures is no candidate", "", "objects.csv objects/1.png", "objects<objects.csv"},
		{"a stock one is skipped", "Skip=NPCS", "npcs.csv objects.csv", "objects<objects.csv"},
		{"from leaves out the extension", "Table=objects,from=Item_Template,id=entry", "item_template.csv", "objects<item_template.csv,id=entry"},
		{"from is a path from Windows", `Table=a,from=DB\Mobs.CSV,id=none`, "db/mobs.csv db/mobs.json", "a<db/mobs.csv,id="},
		{"from has dots and marks", "Table=a,from=v1.2\nTable=b,from=c#.csv", "v1.2.csv c#.csv", "a<v1.2.csv | b<c#.csv"},
		{"from is a sheet", "Table=a,from=book.xlsx#Mob list,header=2\nTable=b,from=book#B", "book.xlsx=A", "a<book.xlsx#Mob list,header=2 | b<book.xlsx#B"},
		{"a slash chooses the folder", "Table=a,from=a/", "a.csv a/1.json", "a<a"},
		{"the nearer spelling wins", "Table=a_b\nTable=c_d", "a-b.csv a_b.csv C-D.csv", "a_b<a_b.csv | c_d<C-D.csv"},
		{"a later line replaces one for that name", "Table=a,from=b,id=x\nTable=A,header=2", "a.csv b.csv", "a<a.csv,header=2"},

		{"absent", "Table=a", "", "unavailable: table a: a.csv does not exist, nor a folder or another table file of that name"},
		{"absent with its extension", "Table=a,from=x/a.json", "", "unavailable: table a: x/a.json does not exist"},
		{"a folder without tables", "Table=a", "a/readme.txt", "unavailable: table a: a holds no table files"},
		{"two files", "Table=a", "a.csv A.json", "table a: it could be A.json or a.csv; remove one, or choose with Table=a,from=SOURCE"},
		{"a file and a folder", "", "npcs.csv npcs/1.json", "table npcs: it could be npcs or npcs.csv; remove one, or choose with Table=npcs,from=SOURCE"},
		{"a mixed folder", "Table=a", "a/1.json a/b/2.csv", "table a: a/1.json and a/b/2.csv are of two formats, and a table's folder holds one; move one, or give each table its own from="},
		{"no such format", "Table=a,from=a.xls", "a.xls", "table a: a.xls is in no format that tables are read from; save it as .csv, .xlsx, .json or .yaml"},
		{"a sheet of a CSV file", "Table=a,from=a.csv#b", "a.csv", "table a: a.csv#b: a CSV file has no sheets"},

		{"a pattern in any case", "Table=MOB_*\nTable=it?m", "Mob_A.csv mob_b/1.json mobs.csv item.csv items.csv", "item<item.csv | mob_a<Mob_A.csv | mob_b<mob_b"},
		{"a pattern on the extension", "Table=*.csv", "a.csv b.json", "a<a.csv"},
		{"brackets are no pattern", "Table=[a]*", "a.csv [a]b.csv", "_a_b<[a]b.csv"},
		{"clutter", "Table=*", "a.csv .a.csv ._b.csv ~$b.xlsx #b.csv b.csv~ b.csv.bak b.old.csv _temp/m.json cache/m.json .git/x.json Maps/x.json mapsex/x.json saves/x.json w.db art/1.png", "a<a.csv"},
		{"skipped", "Table=*\nSkip=Account*\nSkip=package.json\nSkip=my_b\nTable=accounts", "account_bans.csv accounts.csv package.json My-B.csv c.csv", "accounts<accounts.csv | c<c.csv"},
		{"legal names", "Table=*", "2024-Loot.csv Größe.csv 怪物.csv stats.csv Maps.csv world.csv e\u0301.csv",
			"2024_loot<2024-Loot.csv | größe<Größe.csv | maps_<Maps.csv | stats_<stats.csv | world_<world.csv | é<e\u0301.csv | 怪物<怪物.csv"},
		{"a name that only a line can give", "Table=*\nTable=history\nTable=stats\nTable=check_", "history.csv stats.csv check.csv", "check_<check.csv | history<history.csv | stats_<stats.csv"},
		{"a clash", "Table=*", "a-b.csv a_b.csv", "table a_b: it could be a-b.csv or a_b.csv; remove one, or choose with Table=a_b,from=SOURCE"},
		{"a clash that a line settles", "Table=*\nTable=c,from=a-b\nTable=d,from=d.csv", "a-b.csv a_b.csv d.csv d.json", "a_b<a_b.csv | c<a-b.csv | d<d.csv"},
		{"options are refined", "Table=c,id=x+y\nTable=*,id=slug\nTable=b*,header=2\nTable=bb,id=none", "a.csv b.csv bb.csv c.csv",
			"a<a.csv,id=slug | b<b.csv,id=slug,header=2 | bb<bb.csv,id=,header=2 | c<c.csv,id=x+y"},
		{"a pattern searches a folder", "Table=*\nTable=*,from=DB,id=slug\nTable=b,id=name", "db/a/1.json db/b/1.json db/c.json d.csv",
			"a<db/a,id=slug | b<db/b,id=name | c<db/c.json,id=slug | d<d.csv"},
		{"what from reads is not matched again", "Table=*\nTable=x,from=a\nTable=y,from=db/b.csv", "a.csv db/b.csv c.csv", "c<c.csv | x<a.csv | y<db/b.csv"},
		{"sheets", "Table=*\nSkip=*_notes\nSkip=bad\nTable=x,from=objects#ARMS", "objects.xlsx=Arms,Hats,Notes one.xlsx=Sheet1 bad.xlsx",
			"objects_hats<objects.xlsx#Hats | one<one.xlsx | x<objects.xlsx#ARMS"},
		{"some sheets", "Table=b_a*", "b.xlsx=A1,A2,C bad.xlsx", "b_a1<b.xlsx#A1 | b_a2<b.xlsx#A2"},
		{"the sheets of one book", "Table=*,from=db/b.xlsx", "db/b.xlsx=A,C db/d.xlsx=E", "b_a<db/b.xlsx#A | b_c<db/b.xlsx#C"},
		{"a broken book", "Table=*", "bad.xlsx", "table bad: bad.xlsx is not a workbook"},
		{"a broken book that may not match", "Table=*_loot", "bad.xlsx a_loot.csv", "a_loot<a_loot.csv"},

		{"a database", "DB=names:NPCs,Item,item,game.mobs\nTable=a,from=Item\nTable=item\nTable=b,from=game.mobs", "objects.csv",
			"a<db, table Item | b<db, table game.mobs | item<db, table item | npcs<db, table NPCs"},
		{"absent from a database", "DB=names:b\nTable=a", "a.csv", "unavailable: table a: db, table a does not exist"},
		{"a pattern on a database", "DB=names:mob_a,accounts,Check,tpl\nTable=*\nSkip=account*\nTable=objects,from=tpl", "b.csv",
			"check_<db, table Check | mob_a<db, table mob_a | objects<db, table tpl"},
		{"a clash in a database", "DB=names:A,a\nTable=*", "", "table a: it could be db, table A or db, table a; remove one, or choose with Table=a,from=SOURCE"},
		{"files beside a database", "DB=names:a,b\nTable=*\nTable=b,from=b.csv\nTable=c,from=c/\nTable=*,from=more", "b.csv c/1.json more/d.csv",
			"a<db, table a | b<b.csv | c<c | d<more/d.csv"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, test.lines, strings.Fields(test.files)...)
			tables, err := tablesOf(t.Context(), Given{Dir: w.Dir, TempDir: w.Path("cache"), Formats: allFormats})
			if err != nil {
				t.Fatal(err)
			}
			wantPaths(t, test.want, describe(w, tables))
		})
	}
}

func TestATableSaysHowToReadIt(t *testing.T) {
	w := newWorld(t, "DB=names:npcs,mobs\nTable=*\nTable=7:x,from=db/\nTable=怪,from=b.xlsx#S\nShortRows=yes\nEncoding=1251\nDecimal=comma",
		"db/b.json", "db/a/z.jsonl", "db/a.json", "db/._a.json", "db/notes.txt", "b.xlsx=S")
	tables, err := tablesOf(t.Context(), Given{Dir: w.Dir, Formats: allFormats})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, t := range tables {
		got = append(got, relative(w, fmt.Sprintf("%s %c %s from=%s %v folder=%t named=%t db=%t lines=%t %t %s %c",
			t.Name, t.Prefix, t.Kind, t.From, t.Paths, t.Folder, t.Named, t.InDatabase, t.LineBased, t.ShortRows, t.Encoding, t.Decimal)))
	}
	wantSame(t, []string{
		"7 x JSON from= [db/a.json db/a/z.jsonl db/b.json] folder=true named=true db=false lines=true true 1251 ,",
		"mobs m Names from=mobs [] folder=false named=false db=true lines=false true 1251 ,",
		"npcs n Names from=npcs [] folder=false named=true db=true lines=false true 1251 ,",
		"怪 t Excel from=S [b.xlsx] folder=false named=true db=false lines=false true 1251 ,",
	}, got)
}

func TestTheGamesOwnSourcesComeFirst(t *testing.T) {
	w := newWorld(t, "Table=*,id=k\nSkip=secret\nTable=x,from=d\nTable=objects,from=tpl", "a.csv", "e.csv", "tpl.csv")
	tables, err := tablesOf(t.Context(), Given{Dir: w.Dir, Sources: []loader.Source{
		namesSource{name: "one", tables: []string{"A", "secret", "d"}}, namesSource{name: "two", tables: []string{"a", "b", "objects"}},
	}})
	if err != nil || tables[0].Kind != OwnKind || tables[0].InDatabase {
		t.Fatal(tables, err)
	}
	wantSame(t, "a<one, table A,id=k | b<two, table b,id=k | e<e.csv,id=k | objects<two, table objects | x<one, table d", describe(w, tables))
}

func TestWithoutAConnectionOnlyOtherTablesAreFound(t *testing.T) {
	w := newWorld(t, "DB=names:a,b,npcs\nTable=*\nTable=b\nTable=c,from=c.csv\nType=a.x=int", "a.csv", "c.csv")
	world := mustLoad(t, Given{Dir: w.Dir, Formats: allFormats, Sources: []loader.Source{namesSource{name: "own", tables: []string{"d"}}}})
	tables, err := world.Tables(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, "c<c.csv | d<own, table d", describe(w, tables))
}

func TestAFormatThatIsNotLinkedGivesTheLinesToAdd(t *testing.T) {
	for _, test := range []struct{ lines, file, pkg, value string }{
		{"", "npcs.json", "document", "document.JSON"},
		{"Table=*", "mobs/wolf.yml", "document", "document.YAML"},
		{"Table=a,from=a.xlsx#b", "a.xlsx", "xlsx", "xlsx.Format"},
		{"DB=postgresql://u:secret@h/db", "a", "postgres", "postgres.Format"},
		{"DB=sqlite:a.db", "a.db", "sqlite", "sqlite.Format"},
		{"", "maps/north/town.TMX", "tiled", "tiled.Format"},
	} {
		tables, err := tablesOf(t.Context(), Given{Dir: newWorld(t, test.lines, test.file).Dir})
		if len(tables) == 1 {
			err = tables[0].Err
		}
		testworld.WantError(t, err, `import "github.com/tempcache/tempcache/loader/`+test.pkg+`"`, "Formats: []loader.Format{"+test.value+"}")
	}
}

func TestAPatternsFolderMustExist(t *testing.T) {
	w := newWorld(t, "Table=*,from=db")
	_, err := tablesOf(t.Context(), Given{Dir: w.Dir})
	testworld.WantError(t, err, "table *: "+w.Path("db")+" does not exist")
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	w := newWorld(t, "Table=a", "a/1.csv", "b/2.csv", "other.csv")
	testenv.Symlink(t, w.Path("b"), w.Path("a/b"))
	testenv.Symlink(t, w.Path("a"), w.Path("b/back"))
	testenv.Symlink(t, w.Dir, w.Path("a/up"))
	tables, err := tablesOf(t.Context(), Given{Dir: w.Dir})
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, "[a/1.csv a/b/2.csv]", relative(w, fmt.Sprint(tables[0].Paths)))
}

func manyNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("t", i)
	}
	return names
}

func TestTheLimitOnTables(t *testing.T) {
	g := Given{Dir: t.TempDir(), Sources: []loader.Source{namesSource{tables: manyNames(MaxTables + 1)}}}
	_, err := tablesOf(t.Context(), g)
	testworld.WantError(t, err, "16385 tables, and the limit is 16384", "--skip")
	g.Skip = []string{"t0"}
	if tables, err := tablesOf(t.Context(), g); err != nil || len(tables) != MaxTables {
		t.Error(len(tables), err)
	}
}

func BenchmarkTables(b *testing.B) {
	for _, count := range []int{MaxTables / 16, MaxTables} {
		w, named := testworld.New(b), new(strings.Builder)
		for _, name := range manyNames(count) {
			w.Write(name+".csv", "")
			fmt.Fprintf(named, "Table=x%s,from=%[1]s\nType=%[1]s.a=int\n", name)
		}
		for name, lines := range map[string]string{"matched": "Table=*", "named": named.String()} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				w.Write("Server.ini", "[TEMPCACHE]\n"+lines)
				for b.Loop() {
					if tables, err := tablesOf(b.Context(), Given{Dir: w.Dir}); len(tables) != count {
						b.Fatal(len(tables), err)
					}
				}
			})
		}
	}
}
