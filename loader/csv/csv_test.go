package csv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testsink"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// readFrom reads npcs.csv, or the request's files, from what open returns.
func readFrom(ctx context.Context, r loader.Request, open func(path string) io.Reader) ([]string, error) {
	if r.Name = cmp.Or(r.Name, "npcs"); r.Paths == nil {
		r.Paths = []string{r.Name + ".csv"}
	}
	r.Types = append(stock.Types(r.Name), r.Types...)
	table, err := testsink.Read(ctx, r, func(ctx context.Context, r loader.Request, sink loader.Sink) error {
		return read(ctx, r, sink, func(path string) (io.ReadCloser, error) { return io.NopCloser(open(path)), nil })
	})
	return table.Records, err
}

func readText(t *testing.T, r loader.Request, text string) ([]string, error) {
	return readFrom(t.Context(), r, func(string) io.Reader { return strings.NewReader(text) })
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
	want := []string{
		`{"id":1,"name":"007","give_exp":1200,"weight":2.5,"drops":[{"object":1,"amount":2,"chance":50},{"object":5,"amount":1,"chance":0.5}]}`,
		`{"id":2,"name":"Zoë, \"the Eel\"","give_exp":null,"weight":-0.125,"drops":[]}`,
	}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	separated := func(by string) string { return edit("Zoë,", "Zoë,", ",", by) }
	comma := loader.Request{Decimal: loader.DecimalComma}
	for name, test := range map[string]struct {
		text    string
		request loader.Request
	}{
		"clean":                   {text: cleanCSV},
		"semicolons":              {text: separated(";")},
		"decimal commas":          {text: edit("Zoë,", "Zoë,", ",", ";", ".", ",")},
		"tabs":                    {text: separated("\t")},
		"tabs without quotes":     {text: strings.Replace(separated("\t"), `"Zoë, ""the Eel"""`, `Zoë, "the Eel"`, 1)},
		"bars":                    {text: separated("|")},
		"typed with spaces":       {text: separated(" , ")},
		"CRLF":                    {text: edit("\n", "\r\n")},
		"CR":                      {text: edit("\n", "\r")},
		"no last line break":      {text: strings.TrimSpace(cleanCSV)},
		"UTF-8 BOM":               {text: "\ufeff" + cleanCSV},
		"UTF-16 LE":               {text: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), separated("\t"))},
		"UTF-16 BE":               {text: encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), cleanCSV)},
		"a named encoding":        {encoded(charmap.Windows1252, cleanCSV), loader.Request{Encoding: "1252"}},
		"a BOM beats the name":    {"\ufeff" + cleanCSV, loader.Request{Encoding: "windows-1252"}},
		"header case and spaces":  {text: edit("id,name,give_exp,weight:float,drops", ` ID ,"Name",GiveExp,Weight: FLOAT,DROPS`)},
		"title and empty rows":    {text: "Monsters, \"final\n\nID: 4711,,\nsep=,\n,,,,\n" + edit("\n2,", "\n\n , ,,,\n2,") + ",,,,\n\n"},
		"empty columns around it": {text: ",id,name,give_exp,weight:float,drops,,\n,1,007,1200,2.5,\"1 2 50\n5 1 0.5\",,\n,2,\"Zoë, \"\"the Eel\"\"\",,-0.125,\n"},
		"a separator ends rows":   {text: edit("0.5\"\n", "0.5\",\n", "125,\n", "125,,\n")},
		"formatted numbers":       {text: edit("1200", `"+1,200.00"`, "-0.125", "−1.25E-1")},
		"a space in thousands":    {text: edit("1200", "1\u00a0200")},
		"a list keeps its points": {edit("Zoë,", "Zoë,", ",", ";", "2.5", "2,5", "0.125", "0,125", "0.5", "0.500", "1200", "1.200"), comma},
		"line breaks in headings": {text: "\"Monsters\nby id, name\",\n" + edit("id,name,give_exp", "id,name,\"Give\r\nExp\"", "weight:float", "\"Weight\n:float\"")},
		"a title that names id":   {text: "Monsters by name, id, and weight\nDraft 2\n" + cleanCSV},
		"a comment with a quote":  {text: edit("\n2,", "\n# the 12\" one, \"maybe\n2,")},
		"joined files":            {text: edit("\n2,", "\n\ufeffid,name,give_exp,weight:float,drops\n2,")},
		"a named decimal mark":    {edit("Zoë,", "Zoë,", ",", ";", ".", ",", "1200", "1.200"), comma},
	} {
		if got, err := readText(t, test.request, test.text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestCSVMistakesNameTheirPlace(t *testing.T) {
	for text, want := range map[string][]string{
		"id,give_exp\n1,1O0\n\n2,x\n":         {`npcs.csv:2: give_exp: "1O0" is not a whole number`, `npcs.csv:4: give_exp: "x"`},
		"title\nid,name,ai\n1,\"a\nb\",300\n": {":4: ai: 300 is out of range for uint8 (0 to 255)", "Type=npcs.ai=int"},
		"id,give_exp\n1,1.000\n":              {`:2: give_exp: "1.000" could be 1 or 1000`, "--decimal"},
		"id;w:float\n1;1.234\n":               {`:2: w: "1.234" could be 1.234 or 1234`},
		"id,name\n1,Zo\xeb\n":                 {`:2: name: "Zo\xeb" has bytes that are not valid text`, "--encoding"},
		"id,name\n1,Zo\ufffd\n":               {":2: name:", "has U+FFFD"},
		"i\x00d\x00\n\x00":                    {"--encoding utf-16le"},
		"id,name\n1,Eel, smoked\n":            {`:2: cell 3, " smoked", has no heading`},
		"id,name,ai\n1,a\n":                   {":2: the header has 3 cells, and the row has 2", "ShortRows"},
		"id,name\n1,\"open\n2,b\n":            {":2: a quoted cell in this row is not closed"},
		"id,\"name\n1,a\n":                    {":1: a quoted cell in this row is not closed"},
		"id,name\n1,12\" blade\nx,b\n":        {`:2: a cell with a "`, `:3: id: "x"`},
		"id\tname\n1\t\"Big\n2\t12\"\n":       {":2:", "enclose whole rows"},
		"id,drops\n7,\"1 2 3\n4 5\"\n":        {`:2: drops: line "4 5" has 2 values, not 3 (object amount chance)`},
		"id,objs_shop\n7,1 x\n":               {`:2: objs_shop: line "1 x": amount: "x" is not a whole number`},
		"id,w:flaot\n":                        {`:1: w: "flaot" is not a type`},
		"id,Give Exp,give_exp\n":              {`:1: column "give_exp" appears twice`},
		"id,\"a\nb\",ai\n1,a,x\n":             {`:3: ai: "x"`},
		"id name\n1 a\n":                      {":1: the header is one cell"},
		"PK\x03\x04\x00":                      {"it is a workbook"},
		"\n":                                  {"it is empty"},
		"id\n" + strings.Repeat("x\n", 500):   {":51: id", "stopped looking after 50 problems"},

		"id,name,price:int,bonus:int\n1,Ash,5,\n2,Elm,1,200,\n3,Oak,2,500,\n": {":3: the row has 5 cells, and the others have 4", ":4:"},
	} {
		_, err := readText(t, loader.Request{}, text)
		testworld.WantError(t, err, want...)
	}
}

func TestWhatOnlyTextFilesHave(t *testing.T) {
	for _, test := range []struct {
		request    loader.Request
		text, want string
	}{
		{text: "id,name\n1,\"Ash\"\n2,NULL\n3,\"NULL\"\n4,\"\\N\"\n", want: `{"id":1,"name":"Ash"} {"id":2,"name":null} {"id":3,"name":"NULL"} {"id":4,"name":"\\N"}`},
		{text: "id,name\n1,\"Ash, Elm\"\n2,NULL\n", want: `{"id":1,"name":"Ash, Elm"} {"id":2,"name":"NULL"}`},
		{text: "id\tname\n1\t\"Big\" Joe\n2\t\"open\n", want: `{"id":1,"name":"\"Big\" Joe"} {"id":2,"name":"\"open"}`},
		{text: "name;sizes\nAsh;1,2,3,4\nElm;5,6,7,8\n", want: `{"name":"Ash","sizes":"1,2,3,4"} {"name":"Elm","sizes":"5,6,7,8"}`},
		{loader.Request{HeaderRow: 1}, "name\nAsh;Elm\nOak\n", `{"name":"Ash;Elm"} {"name":"Oak"}`},
		{loader.Request{ShortRows: true}, "id,name,hp:int\n1,Ash\n2\n", `{"id":1,"name":"Ash","hp":null} {"id":2,"name":"","hp":null}`},
	} {
		test.request.Name = "trees"
		if got, err := readText(t, test.request, test.text); err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%q: got %s, %v", test.text, got, err)
		}
	}
}

func TestFilesMakeOneTableIfTheirColumnsAgree(t *testing.T) {
	files := map[string]string{"a": "id,name\n", "b": "Name;ID\nAsh;ash\n", "c": "id,name,hp\n", "d": "id\n", "e": "id,name:int\n"}
	readAll := func(paths ...string) ([]string, error) {
		return readFrom(t.Context(), loader.Request{Name: "trees", Paths: paths}, func(path string) io.Reader { return strings.NewReader(files[path]) })
	}
	if got, err := readAll("a", "b"); err != nil || !slices.Equal(got, []string{`{"id":"ash","name":"Ash"}`}) {
		t.Error(got, err)
	}
	for other, want := range map[string]string{"c": "c:1: it has a column hp, which a lacks", "d": "d:1: it lacks the column name", "e": "e:1: name is int64 here, and without a type in a"} {
		_, err := readAll("a", other)
		testworld.WantError(t, err, want)
	}
}

func TestEveryPokeAPITableLoads(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.World(t, "pokeapi"), "*.csv"))
	if len(paths) == 0 {
		t.Fatal("there are no files")
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		header, _, _ := strings.Cut(string(text), "\n")
		table, err := testsink.Read(t.Context(), loader.Request{Name: "t", Paths: []string{path}}, Format.Read)
		if err != nil || len(table.Records) != strings.Count(string(text), "\n")-1 || !strings.HasPrefix(header, table.Schema.Columns[0].Name+",") {
			t.Errorf("%s: %d rows, %v", path, len(table.Records), err)
		}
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

func TestAnEndlessFileIsRefusedEarly(t *testing.T) {
	for _, test := range []struct {
		start, repeated, want string
		mostRead              int
	}{
		{"id,name\n1,\"", "a,\n", "npcs.csv:2: the record is over the limit of 16 MiB", 33 << 20},
		{"id,name\n1,a\n2", ",", "npcs.csv:3: the row has too many cells; the limit is 1024 columns", 1 << 20},
		{"id", ",x", "npcs.csv:1: the header is too long; the limit is 1024 columns", 1 << 20},
		{"id,name\n", "x,name\n", "npcs.csv:2: id", 1 << 20},
	} {
		var rest *endless
		_, err := readFrom(t.Context(), loader.Request{}, func(string) io.Reader {
			rest = &endless{text: test.repeated}
			return io.MultiReader(strings.NewReader(test.start), rest)
		})
		if testworld.WantError(t, err, test.want); rest.read > test.mostRead {
			t.Errorf("%s: after %d bytes", test.want, rest.read)
		}
	}
}

func TestALargeCellFullOfSeparatorsIsAccepted(t *testing.T) {
	got, err := readText(t, loader.Request{}, "id,name\n1,\""+strings.Repeat(`,""`, 1<<20)+"\"\n"+strings.Repeat("\n", 1<<20)+"2,b\n")
	if err != nil || !slices.Equal(got, []string{`{"id":1,"name":"` + strings.Repeat(`,\"`, 1<<20) + `"}`, `{"id":2,"name":"b"}`}) {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

func TestAMistakeFarDownAFileHasItsLine(t *testing.T) {
	text := "\"Title\nid,name,give_exp\n" + strings.Repeat("1,\"two\r\nlines\",5\n,,\n", 50_000) + "2,\"two\nlines\",1O0\n3,a\"b,1\n4,last,1\n"
	got, err := readText(t, loader.Request{}, text)
	if testworld.WantError(t, err, `npcs.csv:150004: give_exp: "1O0"`, "npcs.csv:150005: a cell with"); len(got) != 50_002 {
		t.Errorf("got %d rows", len(got))
	}
}

func TestCancellingIsSeenAmongEmptyRows(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opened := 0
	_, err := readFrom(ctx, loader.Request{}, func(string) io.Reader {
		if opened++; opened == 2 {
			cancel()
		}
		return io.MultiReader(strings.NewReader("id,name\n"), &endless{text: ",\n"})
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzCSV(f *testing.F) {
	f.Add(cleanCSV)
	f.Add("title\r\nID;n:int8;w:float;objs_shop\r\n1;1 000;1,5;\"1 -1\"\r\n")
	f.Add("##var,id,*a,*a,b,b\n##var,,x,y,,\n##type,int,,,int,int\n,1,2,3,4,\n,,5,6,,\n")
	f.Add("name\thp\n# x\n\"a\"b\t1\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := readText(t, loader.Request{}, text); err != nil && strings.ContainsRune(err.Error(), '\x1b') {
			t.Errorf("an escape got into %q", err)
		}
	})
}

// FuzzSplit checks that a row is the same wherever a chunk ends.
func FuzzSplit(f *testing.F) {
	f.Add("a, \"b\"\"\r\nc\" ,d\r\ne", true)
	f.Add("\"a\"b\t\"c\nd", false)
	f.Fuzz(func(t *testing.T, text string, commas bool) {
		fresh := splitter{separator: '\t'}
		if commas {
			fresh.separator = ','
		}
		whole := fresh
		want := whole.split(text, false)
		for end := range min(len(text), 200) {
			s := fresh
			if size := s.split(text[:end], true); size != 0 && (size != want || !slices.Equal(s.row.Cells, whole.row.Cells) || !errors.Is(s.row.Err, whole.row.Err)) {
				t.Fatalf("%q cut at %d gives %v, not %v", text, end, s.row, whole.row)
			}
		}
	})
}

// encodingSink does what a build does for each row before it writes.
type encodingSink struct {
	request loader.Request
	table   *encode.Table
}

func (s *encodingSink) Start(h loader.Header) (err error) {
	s.table, err = encode.New(s.request, h)
	return err
}

func (s *encodingSink) Add(row []loader.Value) (err error) {
	s.table.Encode(row, func(_ int, cause error) { err = cause })
	return err
}

func (s *encodingSink) Problem(err error) error { return err }

func BenchmarkObjects(b *testing.B) {
	const rows = 200_000
	sample, err := os.ReadFile("../../ServerData/objects.csv")
	if err != nil {
		b.Fatal(err)
	}
	lines := slices.Collect(strings.Lines(string(sample)))
	text := []byte(lines[0])
	for i := range rows {
		_, rest, _ := strings.Cut(lines[1+i%(len(lines)-1)], ",")
		text = fmt.Appendf(text, "%d,%s", i, rest)
	}
	r := loader.Request{Name: "objects", Paths: []string{filepath.Join(b.TempDir(), "objects.csv")}, Types: stock.Types("objects")}
	if err := os.WriteFile(r.Paths[0], text, 0o600); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		sink := &encodingSink{request: r}
		if err := Format.Read(b.Context(), r, sink); err != nil || sink.table.Schema.Columns[2].Kind != layout.Int32 {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
