package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
)

func readCSV(t *testing.T, cfg Config, text string) ([]string, error) {
	cfg.Dir = testworld.New(t).Write("NPCs.CSV", text).Dir
	return readTable(t, cfg, "npcs")
}

func encoded(e encoding.Encoding, text string) string {
	text, _ = e.NewEncoder().String(text)
	return text
}

const cleanCSV = `id,name,give_exp,weight:float,drops
1,007,1200,2.5,"1 2 50
5 1 0.5"
2,"Zoë, ""the Eel""",,-0.125,
`

func TestCSVAsPeopleSaveItGivesTheSameRecords(t *testing.T) {
	want := []map[string]any{
		{"id": 1.0, "name": "007", "give_exp": 1200.0, "weight": 2.5, "drops": []any{
			map[string]any{"object": 1.0, "amount": 2.0, "chance": 50.0}, map[string]any{"object": 5.0, "amount": 1.0, "chance": 0.5},
		}},
		{"id": 2.0, "name": `Zoë, "the Eel"`, "give_exp": nil, "weight": -0.125, "drops": []any{}},
	}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	separated := func(by string) string { return edit("Zoë,", "Zoë,", ",", by) }
	for name, test := range map[string]struct {
		text string
		cfg  Config
	}{
		"clean":                   {text: cleanCSV},
		"semicolons":              {text: separated(";")},
		"decimal commas":          {text: edit("Zoë,", "Zoë,", ",", ";", ".", ",")},
		"tabs":                    {text: separated("\t")},
		"typed with spaces":       {text: separated(", ")},
		"CRLF":                    {text: edit("\n", "\r\n")},
		"CR":                      {text: edit("\n", "\r")},
		"no last line break":      {text: strings.TrimSpace(cleanCSV)},
		"UTF-8 BOM":               {text: "\ufeff" + cleanCSV},
		"UTF-16 LE":               {text: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), separated("\t"))},
		"UTF-16 BE":               {text: encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), cleanCSV)},
		"a named encoding":        {encoded(charmap.Windows1252, cleanCSV), Config{Encoding: "1252"}},
		"a BOM beats the name":    {"\ufeff" + cleanCSV, Config{Encoding: "windows-1252"}},
		"header case and spaces":  {text: edit("id,name,give_exp,weight:float,drops", ` ID ,"Name",Give Exp,Weight: FLOAT,DROPS`)},
		"title and empty rows":    {text: "Monsters, \"final\n\nID: 4711,,\nsep=,\n,,,,\n" + edit("\n2,", "\n\n , ,,,\n2,") + ",,,,\n\n"},
		"empty columns around it": {text: ",id,name,give_exp,weight:float,drops,,\n,1,007,1200,2.5,\"1 2 50\n5 1 0.5\",,\n,2,\"Zoë, \"\"the Eel\"\"\",,-0.125,\n"},
		"other orders":            {text: "drops,weight:float,name,id,give_exp\n,-.125,\"Zoë, \"\"the Eel\"\"\",2,NULL\n\"\n 1  2\t50 \n\n5 1 0,5\n\",2.50,007,001,1200\n"},
		"formatted numbers":       {text: edit("1200", `"+1,200.00"`, "-0.125", "−1.25E-1")},
		"a space in thousands":    {text: edit("1200", "1\u00a0200")},
		"a list keeps its points": {edit("Zoë,", "Zoë,", ",", ";", "2.5", "2,5", "0.125", "0,125", "0.5", "0.500", "1200", "1.200"), Config{Decimal: DecimalComma}},
		"line breaks in headings": {text: "\"Monsters\nby id, name\",\n" + edit("id,name,give_exp", "id,name,\"Give\r\nExp\"", "weight:float", "\"Weight\n:float\"")},
		"a title that names id":   {text: "Monsters by name, id, and weight\nDraft 2\n" + cleanCSV},
		"a named decimal mark":    {edit("Zoë,", "Zoë,", ",", ";", ".", ",", "1200", "1.200"), Config{Decimal: DecimalComma}},
	} {
		records, err := readCSV(t, test.cfg, test.text)
		var got []map[string]any
		if err == nil {
			err = json.Unmarshal([]byte("["+strings.Join(records, ",")+"]"), &got)
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestCSVMistakesNameTheirPlace(t *testing.T) {
	for text, want := range map[string][]string{
		"id,give_exp\n1,1O0\n\n2,x\n":         {`NPCs.CSV:2: give_exp: "1O0" is not a whole number`, `NPCs.CSV:4: give_exp: "x"`},
		"title\nid,name,ai\n1,\"a\nb\",300\n": {":4: ai: 300 is out of range for uint8 (0 to 255)"},
		"id,give_exp\n1,2.5\n":                {`:2: give_exp: "2.5" is not a whole number`},
		"id,give_exp\n1,1.000\n":              {`:2: give_exp: "1.000" could be 1 or 1000`, "--decimal"},
		"id,w:float\n1,\"1,234\"\n":           {`:2: w: "1,234" could be 1234 or 1.234`},
		"id;w:float\n1;1.234\n":               {`:2: w: "1.234" could be 1.234 or 1234`},
		"id,w:float\n1,NaN\n2,1e999\n":        {`:2: w: "NaN" is not a number`, `:3: w: "1e999" is out of range`},
		"id,n:int\n1,1E+11\n":                 {"a spreadsheet may have rounded it"},
		"id,n:uint\n1,18446744073709551616":   {":2: n:", "out of range for uint64"},
		"id\n1\n1\n":                          {":3: id: 1 is also on line 2"},
		"id,ai\n5,0\n1,x\n5,0\n":              {":4: id: 5 is also on line 2", `:3: ai: "x"`},
		"id,name\n,a\n-1,b\n2147483648,c":     {":2: id: it is empty", ":3: id: -1 is outside the limit of 0 to 2147483647", ":4: id: 2147483648 is out of range"},
		"id,name\n1,Zo\xeb\n":                 {`:2: name: "Zo\xeb" has bytes that are not valid text`, "--encoding"},
		"i\x00d\x00\n\x00":                    {"--encoding utf-16le"},
		"id,name\n1,Eel, smoked\n":            {`:2: cell 3, " smoked", has no heading`},
		"id,name,ai\n1,a\n":                   {":2: the header has 3 cells, and the row has 2"},
		"id,name\n1,\"open\n2,b\n":            {":2: a quoted cell in this row is not closed"},
		"id,name\n1,12\" blade\nx,b\n":        {`:2: character 5: a cell with a "`, `:3: id: "x"`},
		"id,drops\n7,\"1 2 3\n4 5\"\n":        {`:2: drops: line "4 5" has 2 values, not 3 (object amount chance)`},
		"id,objs_shop\n7,1 x\n":               {`:2: objs_shop: line "1 x": amount: "x" is not a whole number`},
		"id,w:flaot\n":                        {`:1: w: "flaot" is not a type`},
		"id,Give Exp,give_exp\n":              {`:1: column "give_exp" appears twice`},
		"id:text,name\n":                      {"is text, not an integer"},
		"id,\"a\nb\",ai\n1,a,x\n":             {`:3: ai: "x"`},
		"id,give_exp\n1,TRUE\n":               {`:2: give_exp: "TRUE" is not a whole number`},
		"id,name\n1,Zo\ufffd\n":               {":2: name:", "has U+FFFD"},
		"entry,name\n1,a\n":                   {`no row has a column "id"`, "--table npcs:n,id=COLUMN"},
		"1,a\n2,b\nid,name\n":                 {":1: this looks like a row of data, but the header is below it, on line 3"},
		"PK\x03\x04\x00":                      {"it is a workbook"},
		"\n":                                  {"it is empty"},
		"id\n" + strings.Repeat("x\n", 500):   {":51: id", "stopped looking after 50 problems"},
	} {
		_, err := readCSV(t, Config{}, text)
		testworld.WantError(t, err, want...)
	}
}

func TestCSVTypesAreDeclaredOrStockAndNeverGuessed(t *testing.T) {
	cfg := Config{
		Tables: mustParse(t, ParseTable, "npcs,id=Entry"),
		Lists:  append(mustParse(t, ParseList, "npcs.skills=name:text,level"), mustParse(t, ParseList, "npcs.drops=none")...),
	}
	got, err := readCSV(t, cfg, "entry,zip code,ai:int,big:uint,drops,skills,name\n0,0123,999,18446744073709551615,any text,parry 3, kept \n2147483647,,,,,,\n")
	want := []string{
		`{"entry":0,"zip_code":"0123","ai":999,"big":18446744073709551615,"drops":"any text","skills":[{"name":"parry","level":3}],"name":" kept "}`,
		`{"entry":2147483647,"zip_code":"","ai":null,"big":null,"drops":"","skills":[],"name":""}`,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestCSVFlagsNullListsAndOddHeadings(t *testing.T) {
	got, err := readCSV(t, Config{}, "\"Full\nname\",\"a, b\",id,hostile,boss:bool,drops,Note: own:text\n x ,,1,TRUE,false,NULL,\n")
	want := []string{`{"full_name":" x ","a,_b":"","id":1,"hostile":1,"boss":0,"drops":null,"note:_own":""}`}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// endless repeats a text, and counts what is read.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.read+i)%len(e.text)]
	}
	e.read += len(p)
	return len(p), nil
}

func readStream(t *testing.T, text io.Reader) (rows int, err error) {
	table := &csvTable{world: &World{lists: stockLists}, spec: TableSpec{Name: "npcs", IDColumn: "id"}, path: "npcs.csv"}
	r, err := table.newReader(text)
	if err != nil {
		return 0, err
	}
	err = r.eachRow(t.Context(), func(next row) error {
		rows++
		_, err := r.schema.AppendJSON(nil, next.record)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows, r.problems.Err()
}

func TestAnEndlessRowIsRefusedEarly(t *testing.T) {
	for _, test := range []struct {
		start, repeated, want string
		mostRead              int
	}{
		{"id,name\n1,\"", "a,\n", "npcs.csv:2: the record is over the limit of 16 MiB", 33 << 20},
		{"id,name\n1,a\n2", ",", "npcs.csv:3: the row has too many cells; the limit is 1024 columns", 1 << 20},
		{"id", ",x", "npcs.csv:1: the header is too long; the limit is 1024 columns", 1 << 20},
	} {
		rest := &endless{text: test.repeated}
		_, err := readStream(t, io.MultiReader(strings.NewReader(test.start), rest))
		if testworld.WantError(t, err, test.want); rest.read > test.mostRead {
			t.Errorf("%s: after %d bytes", test.want, rest.read)
		}
	}
}

func TestALargeCellFullOfSeparatorsIsAccepted(t *testing.T) {
	text := "id,name\n1,\"" + strings.Repeat(`,""`, 1<<20) + "\"\n" + strings.Repeat("\n", 1<<20) + "2,b\n"
	if rows, err := readStream(t, strings.NewReader(text)); rows != 2 || err != nil {
		t.Errorf("got %d rows, %v", rows, err)
	}
}

func TestAMistakeFarDownAFileHasItsLine(t *testing.T) {
	text := "id,name,give_exp\n" + strings.Repeat("1,\"two\r\nlines\",5\n,,\n", 50_000) + "2,\"two\nlines\",1O0\n3,a\"b,1\n4,last,1\n"
	rows, err := readStream(t, strings.NewReader(text))
	testworld.WantError(t, err, `npcs.csv:150003: give_exp: "1O0"`, "npcs.csv:150004: character 4")
	if rows != 50_002 {
		t.Errorf("got %d rows", rows)
	}
}

func TestReadingStopsSoonAfterTooManyProblems(t *testing.T) {
	rest := &endless{text: "x,name\n"}
	_, err := readStream(t, io.MultiReader(strings.NewReader("id,name\n"), rest))
	if testworld.WantError(t, err, "npcs.csv:2: id"); rest.read > 1<<20 {
		t.Errorf("it read %d bytes", rest.read)
	}
}

func TestCancellingIsSeenAmongEmptyRows(t *testing.T) {
	table := &csvTable{world: &World{}, spec: TableSpec{Name: "npcs", IDColumn: "id"}, path: "npcs.csv"}
	r, err := table.newReader(strings.NewReader("id,name\n" + strings.Repeat(",\n", 10_000)))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.eachRow(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSorterMergesRunsFromDisk(t *testing.T) {
	s := &sorter{runSize: 1000, openScratch: func() (Scratch, error) { return os.CreateTemp(t.TempDir(), "") }}
	defer s.close()
	const ids = 3000
	for line, i := range rand.Perm(2 * ids) {
		if err := s.add(row{i / 2, line, fmt.Append(nil, i/2, line)}); err != nil {
			t.Fatal(err)
		}
	}
	count, lastLine := 0, 0
	err := s.each(t.Context(), func(r row) error {
		if r.id != count/2 || count%2 == 1 && r.line < lastLine || string(r.record) != fmt.Sprint(r.id, r.line) {
			return fmt.Errorf("row %d is %d, line %d, %q", count, r.id, r.line, r.record)
		}
		count, lastLine = count+1, r.line
		return nil
	})
	if err != nil || count != 2*ids || len(s.runs) < 100 {
		t.Errorf("%d rows from %d runs: %v", count, len(s.runs), err)
	}
}

func FuzzCSV(f *testing.F) {
	f.Add(cleanCSV)
	f.Add("title\r\nID;n:int8;w:float;objs_shop\r\n1;1 000;1,5;\"1 -1\"\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := readStream(t, strings.NewReader(text)); err != nil && strings.ContainsRune(err.Error(), '\x1b') {
			t.Errorf("an escape got into %q", err)
		}
	})
}

func FuzzNumber(f *testing.F) {
	f.Add("1,234.50", byte(0))
	f.Add("−1 000,5e3", byte(','))
	f.Fuzz(func(t *testing.T, text string, mark byte) {
		plain, err := numberStyle{mark: Decimal(mark)}.normalize(text, layout.Float64)
		if err != nil {
			return
		}
		// What is accepted is a number that reads the same again.
		want, _ := strconv.ParseFloat(plain, 64)
		again, err := numberStyle{mark: DecimalPoint}.normalize(plain, layout.Float64)
		if got, parseErr := strconv.ParseFloat(again, 64); err != nil || got != want || errors.Is(parseErr, strconv.ErrSyntax) {
			t.Errorf("%q became %q and then %q, %v", text, plain, again, err)
		}
	})
}
