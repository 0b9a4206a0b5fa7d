package loader_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestParseTable(t *testing.T) {
	for spec, want := range map[string]loader.TableSpec{
		"Quests:Q":      {Name: "Quests", Prefix: 'q'},
		"mob_*,id=none": {Name: "mob_*", IDColumn: "none"},
		"loot , FROM = a b.xlsx#Drops , id=mob+item, header=03": {Name: "loot", Source: "a b.xlsx#Drops", IDColumn: "mob+item", HeaderRow: 3},
		`mobs:m,from=C:\db\mobs`:                                {Name: "mobs", Prefix: 'm', Source: `C:\db\mobs`},
	} {
		if got, err := loader.ParseTable(spec); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", spec, got, err)
		}
	}
	for spec, want := range map[string]string{
		",id=a": "it has no name", "a:": `"" is not one letter`, "a:bc": `"bc" is not one letter`,
		"a,b": `"b" is not an option`, "a,from=": `"from=" is not an option`,
		"a,header=0": `"0" is not a row number`, "a,header=99999999999999999999": "is not a row number",
		"a,from=postgres://u:secret@h/db": "--db", "a,from=u:secret@tcp(h)/db": "--db",
	} {
		_, err := loader.ParseTable(spec)
		if testworld.WantError(t, err, want); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%v shows the password", err)
		}
	}
}

func TestParseList(t *testing.T) {
	for spec, want := range map[string]string{
		"a.b=X, y:Float,z:string":     `a.b x:int64 y:float64 z:text ""`,
		"a.b=x:bool,y:int16":          `a.b x:uint8 y:int16 ""`,
		"a.b = None":                  `a.b ""`,
		"a.b=x,sep=,":                 `a.b x:int64 ","`,
		"a.b=x,y, sep = |:":           `a.b x:int64 y:int64 "|:"`,
		"a.b=x,y,sep=,=":              `a.b x:int64 y:int64 ",="`,
		"a.b=x,y,sep=semicolon comma": `a.b x:int64 y:int64 ";,"`,
		"a.b=x,y,sep=newline tab":     `a.b x:int64 y:int64 "\n\t"`,
		"a.b=sep,sep=、":               `a.b sep:int64 "、"`,
	} {
		l, err := loader.ParseList(spec)
		got := l.Table + "." + l.Column
		for _, f := range l.Fields {
			got += fmt.Sprintf(" %s:%v", f.Name, f.Kind)
		}
		if got += fmt.Sprintf(" %q", l.Separators); err != nil || got != want {
			t.Errorf("%s: got %s, %v", spec, got, err)
		}
	}
	for spec, want := range map[string]string{
		"a=x": "want TABLE.COLUMN", "a.b": "want TABLE.COLUMN", "a.b=x,,y": "a field has no name", "a.b=x:date": `"date" is not a type`,
		"a.b=sep=,": "after the fields", "a.b=x,by=,": "the only option is sep=",
		"a.b=x,sep=": "want the mark", "a.b=x,sep=||": "want the mark", "a.b=x,sep=|:;": "want the mark", "a.b=x,sep=|,y": "want the mark",
	} {
		_, err := loader.ParseList(spec)
		testworld.WantError(t, err, want)
	}
}

func FuzzSpecs(f *testing.F) {
	f.Add("loot:l,from=a.xlsx#b,id=c+d,header=2")
	f.Add("a.b=c:int,d:text,sep=|comma")
	f.Fuzz(func(t *testing.T, spec string) {
		if table, err := loader.ParseTable(spec); err == nil && (table.Name == "" || table.HeaderRow < 0) {
			t.Errorf("accepted %+v", table)
		}
		if l, err := loader.ParseList(spec); err == nil && (l.Table == "" || l.Column == "" || l.Separators != "" && l.Fields == nil) {
			t.Errorf("accepted %+v", l)
		}
	})
}
