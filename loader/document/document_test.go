package document_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testsink"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/document"
)

type files map[string]string

func jsonFile(s string) files  { return files{"t.json": s} }
func linesFile(s string) files { return files{"t.jsonl": s} }
func yamlFile(s string) files  { return files{"t.yaml": s} }

func key(columns ...string) loader.Request {
	return loader.Request{Key: append([]string{}, columns...)}
}

func typed(column string, kind layout.Kind) loader.Request {
	return loader.Request{Types: []loader.Type{{Column: layout.Column{Name: column, Kind: kind}}}}
}

// write saves the files in a new working directory, and completes the request for them.
func (f files) write(t testing.TB, r loader.Request) loader.Request {
	t.Chdir(t.TempDir())
	r.Name, r.Paths = "items", slices.Sorted(maps.Keys(f))
	for name, content := range f {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func read(t testing.TB, r loader.Request) (*testsink.Table, error) {
	format := document.JSON
	if slices.Contains(document.YAML.Extensions, filepath.Ext(r.Paths[0])) {
		format = document.YAML
	}
	return testsink.Read(t.Context(), r, format.Read)
}

// A tableTest wants the columns' kinds and then the records, with spaces between them.
type tableTest struct {
	name    string
	files   files
	request loader.Request
	want    string
}

func runTables(t *testing.T, tests []tableTest) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			table, err := read(t, test.files.write(t, test.request))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, c := range table.Schema.Columns {
				got = append(got, c.Kind.String())
			}
			if diff := cmp.Diff(test.want, strings.Join(append(got, table.Records...), " ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// runErrors wants each error to start with the test's text.
func runErrors(t *testing.T, tests []tableTest) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, err := read(t, test.files.write(t, test.request))
			if _, ok := errors.AsType[loader.Problems](err); !ok || !strings.HasPrefix(err.Error(), test.want) {
				t.Errorf("got  %v\nwant %s", err, test.want)
			}
		})
	}
}

var none, folder loader.Request = loader.Request{}, loader.Request{Folder: true}

func TestShapes(t *testing.T) {
	const two = `int64 text {"id":1,"name":"Ash"} {"id":2,"name":"Elm"}`
	const ash, elm = `{"id":1,"name":"Ash"}`, `{"id":2,"name":"Elm"}`
	const array, byID = "[" + ash + "," + elm + "]", `{"1":{"name":"Ash"},"2":{"name":"Elm"}}`
	runTables(t, []tableTest{
		{"an array", jsonFile(array), none, two},
		{"RPG Maker's gaps", jsonFile("[null," + ash + ",null," + elm + "]"), none, two},
		{"keyed by id", jsonFile(byID), none, two},
		{"keyed, with ids that agree", jsonFile(`{"1":{"name":"Ash","ID":1.0},"2":{"ID":"2","name":"Elm"}}`), none, two},
		{"keyed, with $schema", jsonFile(`{"$schema":"s.json",` + byID[1:]), none, two},
		{"keyed by text", jsonFile(`{"7":{},"07":{},"a\"":{},"-0":{}}`), none, `text {"id":"7"} {"id":"07"} {"id":"a\""} {"id":"-0"}`},
		{"keyed by 64 bits", jsonFile(`{"-9223372036854775808":{},"0":{}}`), none, `int64 {"id":-9223372036854775808} {"id":0}`},
		{"keyed by more than either kind holds", jsonFile(`{"-1":{},"18446744073709551615":{}}`), none, `text {"id":"-1"} {"id":"18446744073709551615"}`},
		{"keyed into the key column", jsonFile(`{"wolf":{"id":4},"id":{"id":5}}`), key("slug"), `text int64 {"slug":"wolf","id":4} {"slug":"id","id":5}`},
		{"keyed, with a key of two columns", jsonFile(`{"x":{"a":1,"b":2}}`), key("a", "b"), `text int64 int64 {"id":"x","a":1,"b":2}`},
		{"keyed, with a row named as the table", jsonFile(`{"items":{"n":1},"b":{"n":2}}`), none, `text int64 {"id":"items","n":1} {"id":"b","n":2}`},
		{"JSON Lines", linesFile(ash + "\r\n\r\n" + elm), none, two},
		{"one line is still a row", files{"t.NDJSON": `{"a":{"b":1}}`}, none, `json {"a":{"b":1}}`},
		{"an array named .jsonl", linesFile(array), none, two},
		{"JSON Lines named .json", jsonFile(ash + "\n" + elm + "\n"), none, two},
		{"a wrapper", jsonFile(`{"version":2,"head":{},"tags":["a"],"data":` + array + `}`), none, two},
		{"a wrapper of keyed rows", jsonFile(`{"Items":` + byID + `}`), none, two},
		{"a named member", jsonFile(`{"mobs":[{"hp":1}],"Things":` + array + `}`), loader.Request{From: "things"}, two},
		{"a named keyed member", jsonFile(`{"mobs":{},"things":` + byID + `}`), loader.Request{From: "things"}, two},
		{"one row with its key", jsonFile(`{"drops":[{"n":1}],"id":3}`), none, `int64 json {"id":3,"drops":[{"n":1}]}`},
		{"one flat row", jsonFile(`{"rate":2}`), none, `text int64 {"id":"t","rate":2}`},
		{"a folder of tables", files{"a.json": "[" + ash + "]", "b.json": `{"2":{"name":"Elm"}}`, "c.jsonl": ""}, none, two},
		{"a folder of wrappers", files{"a.json": `{"items":[` + ash + "]}", "b.json": `{"items":[` + elm + "]}"}, none, two},
		{"a folder of rows", files{"ash.json": ash, "elm.json": elm}, none, two},
		{"a folder of rows named by file", files{"1.json": `{"name":"Ash"}`, "2.json": `{"name":"Elm","id":null}`}, none, two},
		{"a folder with one row", files{"a.b.json": `{"drops":[{"id":1}]}`}, folder, `text json {"id":"a.b","drops":[{"id":1}]}`},
		{"an empty row in a folder", files{"a.json": `{}`}, folder, `text {"id":"a"}`},
		{"a key field spelt another way", files{"1.json": `{}`, "b.json": `{"mobId":2}`}, key("mob_id"), `int64 {"mobid":1} {"mobid":2}`},
		{"a folder without a key", files{"a.json": `{"n":1}`, "b.json": `{"n":2}`}, key(), `int64 {"n":1} {"n":2}`},
		{"no rows", jsonFile(`[]`), none, `int64`},
		{"no keyed rows", jsonFile(`{}`), typed("price", layout.Float32), `int64 float32`},
	})
}

func TestTypes(t *testing.T) {
	var tests []tableTest
	for _, test := range []struct {
		values   string
		request  loader.Request
		kind, is string
	}{
		{`1 -9223372036854775808 9223372036854775807 9007199254740993 null`, none, "int64", ""},
		{`1.0 -20.00 3 9007199254740993.0`, none, "int64", "1 -20 3 9007199254740993"},
		{`100000000000000000000.0 1.05 1.0e1`, none, "float64", "100000000000000000000 1.05 10"},
		{`-0`, none, "int64", "0"},
		{`0 18446744073709551615`, none, "uint64", ""},
		{`-1 9223372036854775808`, none, "json", ""},
		{`1 18446744073709551616`, none, "json", ""},
		{`-9223372036854775809`, none, "json", ""},
		{`1 2.5 -9007199254740992 1e3 1.0`, none, "float64", "1 2.5 -9007199254740992 1000 1"},
		{`0.5 9007199254740993`, none, "json", ""},
		{`true null false`, none, "bool", ""},
		{`"" "1" "\u00e9\n" "\ud83d\ude00"`, none, "text", `"" "1" "é\n" "😀"`},
		{`null`, none, "text", ""},
		{`1 "a"`, none, "json", ""},
		{`1 true`, none, "json", ""},
		{`{"Zed":1.50,"a":[1,{}],"A":null} [] null`, none, "json", ""},
		{`1.50 "a" true`, typed("v", layout.Text), "text", `"1.50" "a" "true"`},
		{`1 "2" null`, typed("v", layout.Int8), "int8", `1 2 null`},
		{`"a" "1"`, typed("V", layout.JSON), "json", ""},
	} {
		rows := func(values, between string) string {
			return `{"v":` + strings.Join(strings.Fields(values), "}"+between+`{"v":`) + "}"
		}
		if test.is == "" {
			test.is = test.values
		}
		tests = append(tests, tableTest{test.values, linesFile(rows(test.values, "\n")), test.request, test.kind + " " + rows(test.is, " ")})
	}
	runTables(t, tests)
}

func TestColumns(t *testing.T) {
	runTables(t, []tableTest{
		{"the union, in order of appearance", jsonFile(`[{},{"B":1},{"a":"x","B":2},{"\u0061":"y"}]`), none,
			`int64 text {"b":null,"a":null} {"b":1,"a":null} {"b":2,"a":"x"} {"b":null,"a":"y"}`},
		{"a type for a column of later rows", jsonFile(`[{"a":1},{"b":2}]`), typed("b", layout.Uint8), `int64 uint8 {"a":1,"b":null} {"a":null,"b":2}`},
		{"nested values lose only their white space", jsonFile("[{\"a\": [ 1,\n\t{ \"K\" : \"x y\" } ]}]"), none, `json {"a":[1,{"K":"x y"}]}`},
		{"a name may repeat in different objects", jsonFile(`[{"a":{"a":{"a":1},"b":{"a":2}}}]`), none, `json {"a":{"a":{"a":1},"b":{"a":2}}}`},
	})
}

func utf16File(s string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

func TestEncodings(t *testing.T) {
	const content, want = `[{"a": "Меч"}]`, `text {"a":"Меч"}`
	for _, file := range []func(string) files{jsonFile, yamlFile} {
		runTables(t, []tableTest{
			{"a byte-order mark", file("\ufeff" + content), loader.Request{Encoding: "1252"}, want},
			{"UTF-16", file(utf16File(content)), none, want},
			{"a code page", file("[{\"a\": \"\xcc\xe5\xf7\"}]"), loader.Request{Encoding: "1251"}, want},
		})
	}
	const bad = "[\n{\"a\": \"\x81 \"}]"
	runErrors(t, []tableTest{
		{"JSON not in UTF-8", jsonFile(bad), none, "t.json:2 (/0/a): the text is not UTF-8"},
		{"YAML not in UTF-8", yamlFile(bad), none, "t.yaml:2: the text is not UTF-8"},
		{"JSON not in its encoding", jsonFile(bad), loader.Request{Encoding: "932"}, "t.json:2: the text is not valid shift_jis"},
		{"YAML not in its encoding", yamlFile(bad), loader.Request{Encoding: "932"}, "t.yaml:2: the text is not valid shift_jis"},
		{"UTF-16 without its mark", jsonFile(utf16File(content)[2:]), none, "t.json:1 (/0): there is a zero byte"},
	})
}

func TestMistakes(t *testing.T) {
	far := "[\n" + strings.Repeat("{\"a\":1},\n", 20_000)
	runErrors(t, []tableTest{
		{"a repeated field", jsonFile("[{\"a\":1,\n\"\\u0061\":2}]"), none, `t.json:2 (/0/a): the key "a" appears twice in one object, here and on line 1`},
		{"a repeated nested field", jsonFile("[{\"a\":[{\n\"k\":1,\"b\":2,\n\"\\u006b\":3}]}]"), none, `t.json:3 (/0/a/0): the key "k" appears twice in one object, here and on line 2`},
		{"a repeated name that is not the key", jsonFile("{\"x\":{},\n\"x\":{}}"), key(), `t.json:2 (/x): the key "x" appears twice in one object, here and on line 1`},
		{"a repeated wrapper", jsonFile("{\"a\":[],\n\"a\":[]}"), loader.Request{From: "a"}, `t.json:2 (/a): the key "a" appears twice in one object, here and on line 1`},
		{"letter case", jsonFile("[{\"HP\":1},\n{\"hp\":2}]"), none, `t.json:2 (/1/hp): the field "hp" and the field "HP" at t.json:1 (/0/HP) differ only in letter case`},
		{"a key that disagrees", jsonFile("{\"1\":{\n\"id\":2}}"), none, `t.json:2 (/1): the row's key is "1", but its id is "2"`},
		{"rows that are not objects", jsonFile("[7,\n{\"a\":1},\n\"x\"]"), none, "t.json:1 (/0): a row must be an object, not \"7\"\nt.json:3 (/2): a row must be an object, not \"x\""},
		{"rows that are arrays", jsonFile("[[1]]"), none, "t.json:1 (/0): a row must be an object, not an array"},
		{"a scalar file", jsonFile("7"), none, "t.json:1: a row must be an object"},
		{"an empty file", jsonFile(" \n"), none, "t.json: the file is empty"},
		{"a stray member", jsonFile("{\"1\":{},\n\"2\":null}"), none, "t.json:2 (/2): this is not an object, so the file is not rows by key"},
		{"two arrays", jsonFile(`{"a":[{}],"b":[]}`), none, `t.json: both "a" and "b" could hold the rows; name one, as in from=t.json#a`},
		{"no such member", jsonFile(`{"a":[],"b":1}`), loader.Request{From: "c"}, `t.json: there is no member "c"; it has ["a", "b"]`},
		{"a scalar member", jsonFile(`{"b":1}`), loader.Request{From: "b"}, `t.json:1 (/b): this is not an array or an object`},
		{"a member of an array", jsonFile(`[]`), loader.Request{From: "b"}, `t.json:1: there is no member "b"`},
		{"a folder of two shapes", files{"a.json": `{"hp":1}`, "b.json": `{"stats":{}}`}, none, "b.json: it reads as rows by key, but a.json reads as one row"},
		{"a float out of range", jsonFile(`[{"a":1e999}]`), none, `t.json:1 (/0): a: "1e999" is out of range`},
		{"a value that does not fit its type", jsonFile(far + "{\"b\":1,\n\"a\":300}]"), typed("a", layout.Int8), "t.json:20003 (/20000): a: 300 is out of range"},
		{"a mistake before a late column is reported once", jsonFile("[7," + far[1:] + "{\"b\":1},8]"), none, "t.json:1 (/0): a row must be an object, not \"7\"\nt.json:20002 (/20002): "},
		{"a line comment", jsonFile(far + "// gone\n]"), none, "t.json:20002 (/20000): JSON has no comments"},
		{"a block comment", jsonFile("/* hi */ []"), none, "t.json:1: JSON has no comments"},
		{"a last comment", linesFile("{\"a\":1}\n# end"), none, "t.jsonl:2: JSON has no comments"},
		{"a trailing comma in an array", jsonFile("[{\"a\":1},\n]"), none, "t.json:1: JSON allows no trailing comma"},
		{"a trailing comma in an object", jsonFile("{\"x\":{\"a\":1,\n}}"), none, "t.json:1 (/x): JSON allows no trailing comma"},
		{"a missing comma", jsonFile("[{\"a\":1}\n{\"a\":2}]"), none, "t.json:2: invalid character '{' after array element"},
		{"single quotes", jsonFile("[{'a':1}]"), none, "t.json:1 (/0): JSON puts text in straight double quotes"},
		{"NaN", jsonFile(`[{"a":NaN}]`), none, "t.json:1 (/0/a): JSON has no NaN"},
		{"-Infinity", jsonFile(`[{"a":-Infinity}]`), none, "t.json:1 (/0/a): JSON has no NaN"},
		{"Python's words", jsonFile(`[{"a":True}]`), none, "t.json:1 (/0/a): JSON spells"},
		{"a merge conflict", jsonFile("[\n<<<<<<< HEAD"), none, "t.json:2 (/0): a merge conflict"},
		{"cut off", jsonFile("[{\"a\":1},\n{\"a\":2}"), none, "t.json:2: the file ends in the middle"},
		{"a line cut off", linesFile("{\"a\":1}\n{\"a\":\"x"), none, "t.jsonl:2 (/a): the file ends in the middle"},
		{"control characters in a path", jsonFile(`{"\u001b[2J":{"a":1e999}}`), none, `t.json:1 (/\x1b[2J): a:`},
	})
}

// A spy is a sink that notes where each row is, and can act on each call.
type spy struct {
	header  loader.Header
	starts  int
	places  []string
	onStart func() error
	onAdd   func() error
}

func (s *spy) Start(h loader.Header) error {
	s.header, s.places = h, nil
	if s.starts++; s.onStart != nil {
		return s.onStart()
	}
	return nil
}

func (s *spy) Add([]loader.Value) error {
	if s.places = append(s.places, s.header.Where(-1)); s.onAdd != nil {
		return s.onAdd()
	}
	return nil
}

func (s *spy) Problem(err error) error { return err }

func TestRepeatedKeysReachTheBuildWithTheirPlaces(t *testing.T) {
	r := files{"a.json": "{\"x\":\n{},\n\"x\":{}}", "b.yaml": "# mobs\n\nx:\n  id: x\n"}.write(t, none)
	var sink spy
	if err := document.JSON.Read(t.Context(), r, &sink); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"a.json:1 (/x)", "a.json:3 (/x)", "b.yaml:3 (/x)"}, sink.places); diff != "" {
		t.Error(diff)
	}
}

func TestColumnsThatAppearLate(t *testing.T) {
	const rows = 20_000
	start := strings.Repeat("{\"a\":1}\n", rows)
	for _, test := range []struct {
		rest        string
		request     loader.Request
		starts      int
		first, last string
	}{
		{`{"a":-2}`, none, 1, `{"a":1}`, `{"a":-2}`},
		{`{"a":0.5}`, none, 2, `{"a":1}`, `{"a":0.5}`},
		{`{"b":1} {"c":1} {"a":"x"}`, none, 2, `{"a":1,"b":null,"c":null}`, `{"a":"x","b":null,"c":null}`},
		{`{"b":1}`, typed("b", layout.Text), 2, `{"a":1,"b":null}`, `{"a":null,"b":"1"}`},
	} {
		request := linesFile(start+test.rest).write(t, test.request)
		table, err := read(t, request)
		if want := rows + len(strings.Fields(test.rest)); err != nil || len(table.Records) != want {
			t.Fatalf("%s: %d records and %v, want %d", test.rest, len(table.Records), err, want)
		}
		if first, last := table.Records[0], table.Records[len(table.Records)-1]; first != test.first || last != test.last {
			t.Errorf("%s: the records go from %s to %s", test.rest, first, last)
		}
		var sink spy
		if err := document.JSON.Read(t.Context(), request, &sink); err != nil || sink.starts != test.starts {
			t.Errorf("%s: %d starts and %v, want %d", test.rest, sink.starts, err, test.starts)
		}
	}
}

func TestReadingStops(t *testing.T) {
	const rows = 10_000
	r := linesFile(strings.Repeat("{\"a\":1}\n", rows)).write(t, none)
	errFull := errors.New("full")
	fail := func() error { return errFull }
	for name, sink := range map[string]*spy{"Start": {onStart: fail}, "Add": {onAdd: fail}} {
		if err := document.JSON.Read(t.Context(), r, sink); !errors.Is(err, errFull) || len(sink.places) > 1 {
			t.Errorf("%s failed: got %v after %d rows", name, err, len(sink.places))
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	sink := &spy{onAdd: func() error { cancel(); return nil }}
	if err := document.JSON.Read(ctx, r, sink); !errors.Is(err, context.Canceled) || len(sink.places) == rows {
		t.Errorf("cancelled: got %v after %d rows", err, len(sink.places))
	}

	for _, path := range []string{"gone.json", "gone.yaml"} {
		if _, err := read(t, loader.Request{Paths: []string{path}}); !errors.Is(err, loader.ErrUnavailable) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAFileThatChangesBetweenReadings(t *testing.T) {
	r := linesFile(`{"a":1} {"b":1}`).write(t, none)
	sink := spy{onStart: func() error { return os.WriteFile(r.Paths[0], []byte(`{"c":1}`), 0o600) }}
	if err := document.JSON.Read(t.Context(), r, &sink); !errors.Is(err, loader.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestLineBased(t *testing.T) {
	got := fmt.Sprint(document.JSON.LineBased("a.json"), document.JSON.LineBased("a.JSONL"), document.JSON.LineBased("a.ndjson"), document.YAML.LineBased("a.yml"))
	if got != "false true true true" {
		t.Error(got)
	}
}
