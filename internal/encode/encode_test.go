package encode_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// declare reads "int", or a list as "SEPARATORS=FIELD:TYPE,...".
func declare(spec string) loader.Type {
	t := loader.Type{Column: layout.Column{Name: "c", Kind: layout.List}}
	separators, fields, isList := strings.Cut(spec, "=")
	if !isList {
		t.Kind, _ = encode.ParseKind(spec)
		return t
	}
	t.Separators = separators
	for field := range strings.SplitSeq(fields, ",") {
		name, kind, _ := strings.Cut(field, ":")
		t.Fields = append(t.Fields, layout.Column{Name: name, Kind: declare(kind).Kind})
	}
	return t
}

// one returns the record of a row with one value, or "error: " and why there is none.
func one(r loader.Request, h loader.Header, v loader.Value) (result string) {
	table, err := encode.New(r, h)
	if err != nil {
		return "error: " + err.Error()
	}
	record := table.Encode([]loader.Value{v}, func(_ int, err error) { result = "error: " + err.Error() })
	if result != "" {
		return result
	}
	line, err := table.Schema.AppendJSON(nil, record)
	if err != nil {
		return "malformed: " + err.Error()
	}
	return string(line)
}

func cell(spec string, v loader.Value) string {
	h := loader.Header{Columns: []layout.Column{{Name: "c", Kind: layout.Text}}, Cells: true}
	return one(loader.Request{Types: []loader.Type{declare(spec)}}, h, v)
}

// matches takes the JSON of column c, or "!" and a part of the error.
func matches(got, want string) bool {
	if part, isError := strings.CutPrefix(want, "!"); isError {
		return strings.HasPrefix(got, "error: ") && strings.Contains(got, part)
	}
	return got == `{"c":`+want+`}`
}

func nested(s string) loader.Value { return loader.JSON([]byte(s)) }

func TestEachValueIsRightInEachColumnOrRefused(t *testing.T) {
	text := loader.Text
	const ints, pairs = "=n:int", "=a:int,b:float"
	for _, test := range []struct {
		column string
		value  loader.Value
		want   string
	}{
		{"int", loader.Value{}, "null"},
		{"int8", loader.Int(-128), "-128"},
		{"int8", loader.Int(128), "!out of range for int8"},
		{"int", loader.Uint(math.MaxUint64), "!out of range"},
		{"uint", loader.Uint(math.MaxUint64), "18446744073709551615"},
		{"int", loader.Float(1000), "1000"},
		{"int", loader.Float(1.125), "!1.125 is not a whole number"},
		{"int", loader.Float(math.NaN()), "!not a whole number"},
		{"int", loader.Float(1e17), "!may have been rounded"},
		{"int", loader.Bool(true), "1"},
		{"int", text("-9223372036854775808"), "-9223372036854775808"},
		{"int", text("9999999999999999999"), "!out of range"},
		{"int", text("-"), "!not a whole number"},
		{"int", text(" +007 "), "7"},
		{"int", text("10.00"), "10"},
		{"int", text("1,234,567"), "1234567"},
		{"int", text("1 200"), "1200"},
		{"int", text("1.000"), "!--decimal"},
		{"int", text("1E+11"), "!rounded"},
		{"int", text("0xFF"), "255"},
		{"int", text("-0X10"), "-16"},
		{"int", text("0x"), "!not a whole number"},
		{"int8", text("0xFF"), "!out of range"},
		{"int", text(`\N`), "null"},
		{"int", text(" null"), "null"},
		{"int", text(""), "null"},
		{"uint8", text("TRUE"), "1"},
		{"int", text("TRUE"), "!not a whole number"},
		{"int", nested("1.000"), "1"},
		{"int", nested(`"12"`), "12"},
		{"int", nested("1e400"), "!rounded"},
		{"int", nested("[1]"), "!is nested"},
		{"float", loader.Int(-3), "-3"},
		{"float", loader.Uint(3), "3"},
		{"float", loader.Float(math.Inf(1)), "!out of range"},
		{"float", text("2,5"), "2.5"},
		{"float", text("1.234"), "1.234"},
		{"float", text("1,234"), "!could be 1234 or 1.234"},
		{"float", text("1.225E+01"), "12.25"},
		{"float", text("1,225E+01"), "12.25"},
		{"float", text("NaN"), "!not a number"},
		{"bool", loader.Int(1), "true"},
		{"bool", loader.Float(0), "false"},
		{"bool", loader.Int(2), "!not true or false"},
		{"bool", text(" Yes"), "true"},
		{"bool", nested("false"), "false"},
		{"text", loader.Float(0.1), `"0.1"`},
		{"text", loader.Bool(true), `"true"`},
		{"text", text("NULL"), `"NULL"`},
		{"text", text("\xff"), "!not valid"},
		{"text", nested(`"a\u00e9"`), `"aé"`},
		{"text", nested("1.10"), `"1.10"`},
		{"text", nested("[1, 2]"), `"[1,2]"`},
		{"json", loader.Int(5), "5"},
		{"json", loader.Bool(false), "false"},
		{"json", loader.Float(math.NaN()), "!JSON"},
		{"json", text(` { "a b" : [1, 2] }`), `{"a b":[1,2]}`},
		{"json", text(""), "null"},
		{"json", text("wolf"), "!is not JSON"},
		{"json", nested("\"\xff\""), "!not valid"},
		{"json", nested(strings.Repeat("[", 100_000)), "!nested more than 1000 deep"},

		{ints, text("101,102,103"), "!one number or several"},
		{ints, text("10,00"), "!one number or several"},
		{ints, text("1.200.300"), "!one number or several"},
		{ints, text("1 200"), "!has 2 values, not 1"},
		{"=n:float", text("10,20"), "!one number or several"},
		{pairs, text("101,102,103 1"), "!one number or several"},
		{"," + ints, text("101, 102,103,"), `[{"n":101},{"n":102},{"n":103}]`},
		{"," + ints, text("1,,3"), "!it is empty"},
		{"," + ints, text("1,NULL"), "!it is empty"},
		{" " + ints, text("1  2\n3"), `[{"n":1},{"n":2},{"n":3}]`},
		{"|:" + pairs, text("1:5|2 : 0,5"), `[{"a":1,"b":5},{"a":2,"b":0.5}]`},
		{"|:" + pairs, text("1:5:"), `!item "1:5:" has 3 values, not 2 (a b)`},
		{"；：=s:text,n:int", text("Fire Ball：3；Ice：1"), `[{"s":"Fire Ball","n":3},{"s":"Ice","n":1}]`},
		{"=s:text", text("Fire Ball\r\n[x]"), `[{"s":"Fire Ball"},{"s":"[x]"}]`},
		{"=s:text", text("\xff"), "!not valid"},
		{",," + pairs, text(""), "!separators"},
		{pairs, text("\n 1\t0.500 \n\n"), `[{"a":1,"b":0.5}]`},
		{pairs, text(""), "[]"},
		{pairs, text("NULL"), "null"},
		{pairs, loader.Int(1), "!has 1 values"},
		{ints, loader.Float(7), `[{"n":7}]`},
		{ints, text("[1, 2]"), `[{"n":1},{"n":2}]`},
		{ints, nested("[]"), "[]"},
		{ints, nested("null"), "null"},
		{ints, nested("[1,null]"), "!item 2: n: it is empty"},
		{ints, nested(`{"n":1}`), "!not a list"},
		{"=s:text", nested(`["a,\"]b","",1.0]`), `[{"s":"a,\"]b"},{"s":""},{"s":"1.0"}]`},
		{pairs, nested(`[[1,2],{"B":4,"a":3},"5 6",7,8]`), `[{"a":1,"b":2},{"a":3,"b":4},{"a":5,"b":6},{"a":7,"b":8}]`},
		{pairs, nested(`[[1,2,3]]`), "!has 3 values"},
		{pairs, nested(`[1]`), "!has 1 values"},
		{pairs, nested(`[{"a":1}]`), "!it has no b"},
		{pairs, nested(`[{"a":1,"A":1}]`), "!a twice"},
		{pairs, nested(`[{"a":1,"b":2,"c":3}]`), `!no field "c"`},
		{pairs, nested(`[[[1],2]]`), "!is nested"},
	} {
		if got := cell(test.column, test.value); !matches(got, test.want) {
			t.Errorf("%.40q into %s: got %s, want %s", test.value.Text(), test.column, got, test.want)
		}
	}
}

func TestTextInASourcesOwnJSONColumnIsAString(t *testing.T) {
	h := loader.Header{Columns: []layout.Column{{Name: "c", Kind: layout.JSON}}}
	if got := one(loader.Request{}, h, loader.Text("[1]\n\"\x01")); !matches(got, `"[1]\n\"\u0001"`) {
		t.Error(got)
	}
}

func TestTheDecimalMarkOfASheetLeavesAProgramsTextAlone(t *testing.T) {
	r := loader.Request{Decimal: loader.DecimalComma, Types: []loader.Type{declare("float")}}
	for cells, want := range map[bool]string{true: "1500", false: "1.5"} {
		h := loader.Header{Columns: []layout.Column{{Name: "c", Kind: layout.Text}}, Cells: cells}
		if got := one(r, h, loader.Text("1.500")); !matches(got, want) {
			t.Errorf("cells %v: got %s", cells, got)
		}
	}
}

func TestTextWhosePointMayGroupThousandsDoesNotBindToAFloat(t *testing.T) {
	for mark, refused := range map[loader.Decimal]bool{0: true, loader.DecimalComma: true, loader.DecimalPoint: false} {
		table, err := encode.New(loader.Request{Decimal: mark}, loader.Header{Columns: []layout.Column{{Name: "c", Kind: layout.Text}}, Cells: true, Localized: true})
		if err != nil {
			t.Fatal(err)
		}
		table.Encode([]loader.Value{loader.Text("1.234")}, nil)
		if _, err := layout.Bind[struct{ C float64 }](table.Schema, table.Profiles()); (err != nil) != refused {
			t.Errorf("mark %q: %v", mark, err)
		}
	}
}

func TestStockTypesYieldToAnyOther(t *testing.T) {
	named := func(spec string, stock bool) loader.Type {
		t := declare(spec)
		t.Name, t.Stock = "give_exp", stock
		return t
	}
	small, list := named("uint8", true), named("=n:int", true)
	for _, test := range []struct {
		untyped     bool
		types       []loader.Type
		value, want string
	}{
		{true, []loader.Type{small}, "5", `{"give_exp":5}`},
		{false, []loader.Type{small}, "5", `{"giveexp":"5"}`},
		{false, []loader.Type{list}, "5", `{"giveexp":[{"n":5}]}`},
		{false, []loader.Type{list, named("text", false)}, "5", `{"giveexp":"5"}`},
		{true, []loader.Type{named("float", false), small}, "9.99", `{"give_exp":9.99}`},
		{true, []loader.Type{small}, "300", "set Type=npcs.give_exp=int"},
		{true, []loader.Type{small}, "9.99", "set Type=npcs.give_exp=float"},
		{true, []loader.Type{small}, "melee", "set Type=npcs.give_exp=text"},
		{false, []loader.Type{list}, "a", "set Type=npcs.giveexp=text"},
		{true, []loader.Type{small, named("int", false)}, "x", "is not a whole number"},
	} {
		h := loader.Header{Columns: []layout.Column{{Name: "GiveExp", Kind: layout.Text}}, Untyped: []bool{test.untyped}}
		if got := one(loader.Request{Name: "npcs", Types: test.types}, h, loader.Text(test.value)); !strings.HasSuffix(got, test.want) {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func tableOf(tb testing.TB, specs []string) *encode.Table {
	h := loader.Header{Cells: true}
	var r loader.Request
	for i, spec := range specs {
		declared := declare(spec)
		declared.Name = fmt.Sprint("c", i)
		h.Columns, r.Types = append(h.Columns, layout.Column{Name: declared.Name, Kind: layout.Text}), append(r.Types, declared)
	}
	table, err := encode.New(r, h)
	if err != nil {
		tb.Fatal(err)
	}
	return table
}

func TestOrdinaryRowsAllocateNothing(t *testing.T) {
	table := tableOf(t, []string{"int", "int", "float", "text", "text", "bool", "json", "|:=a:int,b:float", "=a:int,b:text"})
	row := []loader.Value{
		loader.Text("-12"), loader.Text("10.0"), loader.Text("2.5"), loader.Text("Zoë"), loader.Int(7), loader.Bool(true),
		nested(`{"a": [1]}`), loader.Text("1:5|2:0.5"), nested(`[{"a":1,"b":"x"},[2,"y"]]`),
	}
	bad := func(column int, err error) { t.Fatal(column, err) }
	least := math.Inf(1)
	for range 50 { // Under the race detector, encoding/json's pool drops some of what it holds.
		least = min(least, testing.AllocsPerRun(1, func() { table.Encode(row, bad) }))
	}
	if least > 0 {
		t.Errorf("%v allocations a row", least)
	}
}

func BenchmarkThirtyIntegers(b *testing.B) {
	for name, value := range map[string]func(int) loader.Value{
		"text":  func(v int) loader.Value { return loader.Text(strconv.Itoa(v)) },
		"typed": func(v int) loader.Value { return loader.Int(int64(v)) },
	} {
		table := tableOf(b, strings.Fields(strings.Repeat("int32 int16 int ", 10)))
		row := make([]loader.Value, len(table.Schema.Columns))
		for i := range row {
			row[i] = value(i*i%150 - 1)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				table.Encode(row, nil)
			}
		})
	}
}

func FuzzCell(f *testing.F) {
	for _, seed := range []string{"1,234.50", "−1 000,5e3", "0xFF", "1:5|2:1", `[{"a":1,"b":"x"},[2,"\""]]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, spec := range []string{"int", "float", "bool", "text", "json", "=a:float", "|:=a:int,b:text"} {
			for _, v := range []loader.Value{loader.Text(s), nested(s)} {
				got := cell(spec, v)
				if !strings.HasPrefix(got, "error: ") && (!json.Valid([]byte(got)) || !utf8.ValidString(got)) {
					t.Errorf("%q into %s: %s", s, spec, got)
				}
			}
		}
		if want, err := strconv.ParseInt(s, 10, 64); err == nil && !matches(cell("int", loader.Text(s)), fmt.Sprint(want)) {
			t.Errorf("%q is not read as %d", s, want)
		}
	})
}

func TestAMarkBeforeAnExponentStartsAFraction(t *testing.T) {
	h := loader.Header{Columns: []layout.Column{{Name: "c", Kind: layout.Float64}}, Cells: true, Localized: true}
	for _, cell := range []string{"1.225E+01", "1,225E+01"} {
		if got := one(loader.Request{}, h, loader.Text(cell)); got != `{"c":12.25}` {
			t.Errorf("%s: got %s", cell, got)
		}
	}
}
