package xlsx_test

import (
	stdcsv "encoding/csv"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/csv"
)

var storedAsNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// sheetOf returns the XML of a sheet into which CSV text was typed.
func sheetOf(text string) string {
	r := stdcsv.NewReader(strings.NewReader(text))
	r.FieldsPerRecord = -1
	var xml strings.Builder
	for {
		cells, err := r.Read()
		if err != nil {
			return "<sheetData>" + xml.String() + "</sheetData>"
		}
		line, _ := r.FieldPos(0)
		fmt.Fprintf(&xml, `<row r="%d">`, line)
		for _, cell := range cells {
			if storedAsNumber.MatchString(cell) {
				fmt.Fprintf(&xml, "<c><v>%s</v></c>", cell)
			} else {
				fmt.Fprintf(&xml, `<c t="inlineStr"><is><t>%s</t></is></c>`, html.EscapeString(cell))
			}
		}
		xml.WriteString("</row>")
	}
}

func typed(name string, kind layout.Kind) loader.Request {
	return loader.Request{Types: []loader.Type{{Column: layout.Column{Name: name, Kind: kind}}}}
}

func listed(name, separators string, kinds ...layout.Kind) loader.Request {
	r := typed(name, layout.List)
	r.Types[0].Separators = separators
	for i, kind := range kinds {
		r.Types[0].Fields = append(r.Types[0].Fields, layout.Column{Name: string(rune('a' + i)), Kind: kind})
	}
	return r
}

func TestASheetReadsTheSameAsCSVAndAsAWorkbook(t *testing.T) {
	const ash, wolf = `{"id":1,"name":"Ash","hp":5}`, `{"name":"wolf","hp":"5"} {"name":"bat","hp":"2"}`
	var none loader.Request
	objects := loader.Request{Name: "objects", Types: stock.Types("objects")}
	for name, test := range map[string]struct {
		request    loader.Request
		text, want string // with / for a line break; the records, or ! and a part of the error
	}{
		"labels under the header":      {none, "id,name,hp:int/ID,Display name,Hit points/1,Ash,5", ash},
		"labels that are one word":     {none, "id,name/ID,Title/1,Ash", `{"id":1,"name":"Ash"}`},
		"labels above the header":      {none, "ID,Display name,Hit points/id,name,hp:int/1,Ash,5", ash},
		"labels in another language":   {none, "id,name/编号,名称/1,Ash", `!2: id: "编号" is not a whole number`},
		"labels over text keys":        {none, "id,name/ID,Display name/ash,Ash", "!2: this looks like a second header"},
		"a key that is spelt id":       {loader.Request{HeaderRow: 1}, "id,name/id,Indonesian/en,English", `{"id":"id","name":"Indonesian"} {"id":"en","name":"English"}`},
		"a title as wide as it":        {none, "Monsters by name, id, and weight/id,name,hp/1,Ash,5", `{"id":1,"name":"Ash","hp":"5"}`},
		"the header repeated":          {none, "id,name/1.0,Ash/id,name/2.0,Elm", `{"id":1,"name":"Ash"} {"id":2,"name":"Elm"}`},
		"a header sorted to the end":   {none, "1,a/2,b/id,name", "!1: this looks like a row of data, but the header is below it, on line 3"},
		"a row switched off":           {none, "##,id,name,hp:int/##,2,Elm,9/,1,Ash,5/##,3,Oak,9", ash},
		"marks under no heading":       {none, ",id,name,hp:int/,1,Ash,5/##,3,Oak,9", ash},
		"a column switched off":        {none, "id,## note,name,hp:int/1,later,Ash,5", ash},
		"comments":                     {none, "# columns: name, id, hp, more/id,name,hp:int/# trees/1,Ash,5/#2,Elm,9", ash},
		"a name that starts with #":    {none, "name,id/#1 Fan,5/# a note, of mine", `{"name":"#1 Fan","id":5}`},
		"the same, with a typo":        {none, "name,id/Ash,4/#1 Fan,5x", `!3: id: "5x"`},
		"keys that start with #":       {none, "id,name/#ff0000,red", "!set Type=t.id=text to keep"},
		"the same, declared":           {typed("id", layout.Text), "id,name/#ff0000,red", `{"id":"#ff0000","name":"red"}`},
		"a column of row numbers":      {none, "#,name/1,Ash", `{"#":"1","name":"Ash"}`},
		"an id too wide to show":       {none, "id,name/1,Ash/#####,Elm", `!3: id: "#####"`},
		"a row of types":               {none, "id,name,hp/int,string,int/1,Ash,5", ash},
		"marked rows":                  {none, "##var,id,name,hp/##type,int,Tree,int?/##,id,名称,血量/,1,Ash,5", ash},
		"types and then labels":        {none, "id,name,hp/int,string,int/ID,Name,Hit points/1,Ash,5", ash},
		"types that disagree":          {none, "id,hp:int/int,float/1,5", "!2: hp is float64 here, and int64 in its heading"},
		"values that could be types":   {none, "name,range,size/bow,long,short", `{"name":"bow","range":"long","size":"short"}`},
		"flags":                        {none, "id,a:bool,b/int,,bool/1,TRUE,TRUE", `{"id":1,"a":1,"b":true}`},
		"hex":                          {none, "id,name,hp:int/0x1,Ash,0x05", ash},
		"NULL":                         {none, `id,a,b,c:int/1,\N,NULL,NULL`, `{"id":1,"a":null,"b":"NULL","c":null}`},
		"a failed formula":             {none, "id,name/1,#VALUE!", "!2: name: #VALUE! is a formula's error"},
		"a failed formula comes first": {none, "id,name/1,Ash/#REF!,Elm", "!3: id: "},
		"a value under no heading":     {none, "id,name/1,Ash,tall", `!2: cell 3, "tall", has no heading`},
		"json":                         {none, `id,a:json/1,"{""x"": [1]}"/2,5/3,`, `{"id":1,"a":{"x":[1]}} {"id":2,"a":5} {"id":3,"a":null}`},

		"items are not one number":   {listed("n", "", layout.Int64), `id,n/1,"101,102,103"`, "!one number or several"},
		"nor one fraction":           {listed("n", "", layout.Float64), `id,n/1,"10,20"`, "!one number or several"},
		"items between commas":       {listed("n", ",", layout.Int64), `id,n/1,"101,102"/2,7`, `{"id":1,"n":[{"a":101},{"a":102}]} {"id":2,"n":[{"a":7}]}`},
		"a repeated heading":         {none, "id,n,n,n/1,007,,2/2,,,", `{"id":1,"n":["007",null,2]} {"id":2,"n":[]}`},
		"with a type":                {none, "id,n:int,n:int/1,007,", `{"id":1,"n":[{"value":7}]}`},
		"with a type in the setting": {typed("n", layout.Text), "id,n,n/1,1,b", `{"id":1,"n":[{"value":"1"},{"value":"b"}]}`},
		"with fields":                {listed("n", "", layout.Text, layout.Int8), "id,n,n,n,n/1,Fire Ball,2,,", `{"id":1,"n":[{"a":"Fire Ball","b":2}]}`},
		"with a gap":                 {none, "id,n:int,n:int/1,,2", "!2: n: item 1: value: it is empty"},
		"a repeated key":             {none, "id,id/1,2", "!1: the key id heads more than one cell"},
		"a list over several rows":   {none, "##var,id,*n,*n/##var,,x,y/,1,2,a/,,3,b/,2,,", `{"id":1,"n":[{"x":2,"y":"a"},{"x":3,"y":"b"}]} {"id":2,"n":[]}`},

		"another game's price": {objects, "id,price/1,9.99", "!set Type=objects.price=float"},
		"with that line":       {loader.Request{Name: "objects", Types: append(stock.Types("objects"), typed("price", layout.Float64).Types...)}, "id,price/1,9.99", `{"id":1,"price":9.99}`},
		"a stock key":          {objects, "id/wolf", "!set Type=objects.id=text"},
		"id beside the key":    {loader.Request{Name: "objects", Types: objects.Types, Key: []string{"entry"}}, "Entry,id/1,x", `{"entry":1,"id":"x"}`},
		"negative ids":         {none, "id/-1/0", `{"id":-1} {"id":0}`},
		"text ids":             {none, "id/wolf/7/bat", `{"id":"wolf"} {"id":"7"} {"id":"bat"}`},
		"a typo in an id":      {none, "id/1/1O", `!3: id: "1O" is not a whole number; if that is no mistake, set Type=t.id=text`},
		"two key columns":      {loader.Request{Key: []string{"a", "b"}}, "a,b,c/1,x,2", `{"a":1,"b":"x","c":"2"}`},
		"no key is asked for":  {loader.Request{Key: []string{}}, "id/007", `{"id":"007"}`},
		"a missing key":        {loader.Request{Key: []string{"slug"}}, "a,b/1,2", `!no row has a column "slug"`},

		"no id":                       {none, "name,hp/wolf,5/bat,2", wolf},
		"no id, a title and notes":    {none, "Monsters//# name, hit points/name,hp/wolf,5/name,hp/bat,2", wolf},
		"no id, and marks":            {none, "##,name,hp/##,名称,血量/,wolf,5/,bat,2", wolf},
		"no id, and only text":        {none, "name,kind/wolf,beast", `{"name":"wolf","kind":"beast"}`},
		"no id, and a wide title":     {none, "Saved by,Bob/name,hp/wolf,5/bat,2", "!1: the header could be this row or row 2; say which with header=ROW"},
		"no id, and the header's row": {loader.Request{HeaderRow: 2}, "Saved by,Bob/name,hp/wolf,5/bat,2", wolf},
		"no id, and no header":        {none, "wolf,5/bat,2", "!header=1"},
		"no id, and a stray comma":    {none, "name,kind/eel,smoked, tasty/ash,tree", "!header=ROW"},
		"no id, and units":            {none, "name,hp/,points/wolf,5", "!neither header nor data with ##"},
		"no id, and a total":          {none, "name,hp/wolf,5/Total,5", "!3: the last row looks like a total"},
		"a total that is data":        {typed("name", layout.Text), "name,hp/Total,5", `{"name":"Total","hp":"5"}`},
		"id as a value":               {none, "language,code/Indonesian,id/English,en", "!header=ROW"},
		"a header row that is empty":  {loader.Request{HeaderRow: 9}, "id/1", "!header=9: that row is empty"},
	} {
		text := strings.ReplaceAll(test.text, "/", "\n") + "\n"
		path := filepath.Join(t.TempDir(), "t.csv")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		check(t, name+", as CSV", records(t, csv.Format, test.request, path), test.want)
		check(t, name+", as a workbook", readBook(t, test.request, workbook{sheets: []string{sheetOf(text)}}), test.want)
	}
}
