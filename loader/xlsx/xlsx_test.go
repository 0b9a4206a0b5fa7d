package xlsx_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testsink"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/csv"
	"github.com/tempcache/tempcache/loader/xlsx"
)

// A workbook is the XML inside the parts of one. Its sheets are S1, S2 and so on.
type workbook struct {
	properties, shared, styles string
	sheets                     []string
}

func (w workbook) save(tb testing.TB) string {
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="relationships/%s" Target="%s"/>`, id, kind, target)
	}
	parts := map[string]string{"_rels/.rels": link("w", "officeDocument", "xl/workbook.xml"), "xl/shared.xml": w.shared, "xl/styles.xml": w.styles}
	links, index := link("a", "sharedStrings", "shared.xml")+link("b", "styles", "/xl/styles.xml"), w.properties
	for i, xml := range w.sheets {
		name := fmt.Sprint("S", i+1)
		links, index = links+link(name, "worksheet", name), index+fmt.Sprintf(`<sheet name="%s" r:id="%[1]s"/>`, name)
		parts["xl/"+name] = xml
	}
	parts["xl/_rels/workbook.xml.rels"], parts["xl/workbook.xml"] = links, index

	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		header := &zip.FileHeader{Name: name}
		if len(parts[name]) > 1<<10 { // Compressing small parts would be most of a fuzzer's work.
			header.Method = zip.Deflate
		}
		part, _ := archive.CreateHeader(header)
		_, _ = io.WriteString(part, "<root>"+parts[name]+"</root>")
	}
	path := filepath.Join(tb.TempDir(), "book.xlsx")
	if err := cmp.Or(archive.Close(), os.WriteFile(path, file.Bytes(), 0o600)); err != nil {
		tb.Fatal(err)
	}
	return path
}

// records returns a table's records with spaces between them, or ! and the error.
func records(t *testing.T, format loader.FileFormat, r loader.Request, paths ...string) string {
	r.Name, r.Paths = cmp.Or(r.Name, "t"), paths
	table, err := testsink.Read(t.Context(), r, format.Read)
	if err != nil {
		return "!" + err.Error()
	}
	return strings.Join(table.Records, " ")
}

func readBook(t *testing.T, r loader.Request, w workbook) string {
	return records(t, xlsx.Format, r, w.save(t))
}

func check(t *testing.T, name, got, want string) {
	t.Helper()
	if part, isError := strings.CutPrefix(want, "!"); got != want && (!isError || !strings.HasPrefix(got, "!") || !strings.Contains(got, part)) {
		t.Errorf("%s:\n got %.500s\nwant %.500s", name, got, want)
	}
}

func TestCellsGiveTheirStoredValues(t *testing.T) {
	book := workbook{
		shared: `<si><t>a</t></si><si><r><t xml:space="preserve">b </t></r><r><t>&amp;_x000D_` + "\n" + `_x005F_x0041_</t></r><rPh><t>bee</t></rPh></si>`,
		styles: `<numFmt numFmtId="164" formatCode="[Red]0.0&quot; days&quot;"/><numFmt numFmtId="165" formatCode="d/m/yy h:mm:ss.000"/><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
			<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="20"/><xf numFmtId="46"/><xf numFmtId="3"/><xf numFmtId="9"/></cellXfs>`,
	}
	var none loader.Request
	float := typed("v", layout.Float64)
	float.Decimal = loader.DecimalComma
	read := func(r loader.Request, cell string) string {
		book.sheets = []string{strings.Replace(sheetOf("id,v\n"), "</row>", `</row><row r="14" hidden="1"><c><v>1</v></c>`+cell+"</row>", 1)}
		return strings.TrimSuffix(strings.TrimPrefix(readBook(t, r, book), `{"id":1,"v":`), "}")
	}
	for _, test := range []struct {
		request    loader.Request
		cell, want string
	}{
		{none, ``, `""`},
		{none, `<c t="s"><v>1</v></c>`, `"b &\n_x0041_"`},
		{none, `<c t="s"><v>2</v></c>`, "!book.xlsx#S1:B14: v: it is damaged"},
		{none, `<c><v>0.30000000000000004</v></c>`, `"0.3"`},
		{none, `<c s="2"><v>1.26</v></c>`, `"1.26"`},
		{float, `<c s="7"><v>1.125</v></c>`, `1.125`},
		{typed("v", layout.Int64), `<c><v>6.9999999999999991</v></c>`, `7`},
		{typed("v", layout.Int64), `<c><v>1E+11</v></c>`, `100000000000`},
		{typed("v", layout.Int64), `<c><v>1234567890123456789</v></c>`, `1234567890123456789`},
		{typed("v", layout.Int64), `<c><v>1.23456789012345E+18</v></c>`, "!may have been rounded"},
		{listed("v", ",", layout.Int64), `<c s="6"><v>101102103</v></c>`, "!what may be several items"},
		{typed("v", layout.Bool), `<c t="b"><v>1</v></c>`, `true`},
		{none, `<c><f>1+1</f><v>2</v></c>`, `"2"`},
		{none, `<c t="str"><f>""</f><v></v></c>`, `""`},
		{none, `<c><f>1+1</f></c>`, "!B14: v: its formula has no saved value"},
		{typed("v", layout.Int64), `<c><f>1+1</f><v/></c>`, "!B14: v: its formula has no saved value"},
		{none, `<c t="e"><v>#BUSY!</v></c>`, "!#BUSY! is a formula's error"},
		{none, `<c s="1"><v>45351</v></c>`, `"2024-02-29"`},
		{none, `<c s="1"><v>1</v></c>`, `"1900-01-01"`},
		{none, `<c s="1"><v>45351.499999999</v></c>`, `"2024-02-29 12:00:00"`},
		{none, `<c s="3"><v>45351.00000289352</v></c>`, `"2024-02-29 00:00:00.25"`},
		{none, `<c s="4"><v>0.75</v></c>`, `"18:00:00"`},
		{none, `<c s="5"><v>1.5</v></c>`, `"36:00:00"`},
		{none, `<c s="1"><v>1e30</v></c>`, "!too large"},
		{none, `<c t="d"><v>2024-02-29T12:00:00Z</v></c>`, `"2024-02-29 12:00:00"`},
		{none, `<c r="A14"><v>1</v></c>`, "!cells are out of order"},
		{none, `<c r="ZZZZ14"><v>1</v></c>`, "!cells are out of order"},
		{none, `<c><v>1`, "!cut short"},
	} {
		check(t, test.cell, read(test.request, test.cell), test.want)
	}
	book.properties = `<workbookPr date1904="1"/>`
	check(t, "1904", read(none, `<c s="1"><v>1</v></c>`), `"1904-01-02"`)
}

func TestMergedCellsAreAListAcrossAndRepeatDown(t *testing.T) {
	merges := `<mergeCells><mergeCell ref="B3:B4"/><mergeCell ref="A1:D1"/><mergeCell ref="C2:D2"/></mergeCells>`
	for padding := 0; padding < 400; padding += 19 { // The merges cross the end of a chunk.
		xml := sheetOf("Trees\nid,kind,n\n1,tree,2,3\n2,,4\n")
		book := workbook{sheets: []string{xml + strings.Repeat(" ", 64<<10-len(xml)-padding) + merges}}
		check(t, fmt.Sprint(padding), readBook(t, loader.Request{}, book), `{"id":1,"kind":"tree","n":[2,3]} {"id":2,"kind":"tree","n":[4]}`)
	}
}

func TestSheetsMakeOneTableOrAreNamed(t *testing.T) {
	alike := workbook{sheets: []string{sheetOf("id,name\n1,Ash"), sheetOf(",\n"), sheetOf("Name,ID\nElm,2")}}.save(t)
	check(t, "alike", records(t, xlsx.Format, loader.Request{}, "~$book.xlsx", alike), `{"id":1,"name":"Ash"} {"id":2,"name":"Elm"}`)
	if names, err := xlsx.Format.Sheets(alike); names != nil || err != nil {
		t.Error(names, err)
	}

	unlike := workbook{sheets: []string{sheetOf("id,name\n1,Ash"), "", sheetOf("id,hp\n2,5")}}.save(t)
	check(t, "unlike", records(t, xlsx.Format, loader.Request{}, unlike), "!the sheets S1, S3, and to read just one, set Table=t,from=book.xlsx#S1")
	check(t, "one", records(t, xlsx.Format, loader.Request{From: "s3"}, unlike), `{"id":2,"hp":"5"}`)
	check(t, "empty", records(t, xlsx.Format, loader.Request{From: "S2"}, unlike), "!book.xlsx#S2: it is empty")
	check(t, "missing", records(t, xlsx.Format, loader.Request{From: "S4"}, unlike), `!has no sheet "S4"; it has S1, S2, S3`)
	check(t, "two books", records(t, xlsx.Format, loader.Request{From: "S1"}, alike, unlike), `{"id":1,"name":"Ash"} {"id":1,"name":"Ash"}`)
	if names, err := xlsx.Format.Sheets(unlike); !slices.Equal(names, []string{"S1", "S3"}) || err != nil {
		t.Error(names, err)
	}
}

func TestWhatIsNotASoundWorkbookIsRefusedInLittleMemory(t *testing.T) {
	whole := workbook{sheets: []string{sheetOf("id\n1")}}.save(t)
	if err := os.Truncate(whole, 300); err != nil {
		t.Fatal(err)
	}
	for want, path := range map[string]string{
		"!is cut short":               whole,
		"!is not a file":              t.TempDir(),
		"!unzips to more than 16 MiB": workbook{sheets: []string{strings.Repeat(" ", 64<<20)}}.save(t),
		"!over the limit of 1 MiB":    workbook{shared: "<si><t>" + strings.Repeat("a", 15<<20) + "</t></si>"}.save(t),
		"!over the limit of 16 MiB": workbook{
			shared: "<si><t>" + strings.Repeat("a", 1<<19) + "</t></si>",
			sheets: []string{"<row>" + strings.Repeat(`<c t="s"><v>0</v></c>`, 1000) + "</row>"},
		}.save(t),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		check(t, want, records(t, xlsx.Format, loader.Request{}, path), want)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 10<<20 {
			t.Errorf("%s: after allocating %d bytes", want, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestDesignersWorkbooksLoad(t *testing.T) {
	dir := testenv.World(t, "luban")
	for _, test := range []struct {
		book, sheet, holds string
		rows               int
	}{
		{"demo_primitive", "", `"x7":6,"s1":"hello","s2":"/apple","v2":"1,2","v3":"2,3,4","v4":"4,5,6,7","t1":"2000-01-02 00:05:00"}`, 4},
		{"item", "mixed", `"num":null,"price":null,"attr":"C","value":10,`, 3},
		{"levels", "等级经验数值表", `"fight_attrs":[10,100,100,0,0,0.5,0,0.5,0,2,0]`, 100},
		{"levels", "等级奖励系数表", `]},{"effective_level":10,"bonus_info":["经验",1.5,"金币",2]},`, 1},
		{"mail", "系统邮件数据表", `{"id":15,"title":`, 5},
		{"mail", "全局邮件数据表", `"min_max_level":[20,120]`, 4},
	} {
		got := records(t, xlsx.Format, loader.Request{From: test.sheet}, filepath.Join(dir, test.book+".xlsx"))
		if !strings.Contains(got, test.holds) || strings.Count(got, "} {")+1 != test.rows {
			t.Errorf("%s#%s: %.600s", test.book, test.sheet, got)
		}
	}
}

func TestTheSampleWorldIsTheSameAfterLibreOfficeHasSavedIt(t *testing.T) {
	soffice, err := exec.LookPath("soffice")
	if err != nil {
		testenv.Missing(t, "LibreOffice (soffice)")
	}
	dir := t.TempDir()
	sample := func(table string) string { return filepath.Join("..", "..", "ServerData", table+".csv") }
	const commasQuotesUTF8 = "--infilter=CSV:44,34,76"
	profile := "-env:UserInstallation=file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/profile"
	save := exec.CommandContext(t.Context(), soffice, profile, "--headless", commasQuotesUTF8, "--convert-to", "xlsx", "--outdir", dir, sample("npcs"), sample("objects"))
	if output, err := save.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, table := range stock.Tables() {
		r := loader.Request{Name: table, Types: stock.Types(table)}
		want := records(t, csv.Format, r, sample(table))
		if !strings.HasPrefix(want, `{"id":1,`) {
			t.Fatal(want)
		}
		check(t, table, records(t, xlsx.Format, r, filepath.Join(dir, table+".xlsx")), want)
	}
}

func BenchmarkWorkbook(b *testing.B) {
	const rows, columns = 10_000, 30
	var xml strings.Builder
	xml.WriteString(sheetOf("id" + strings.Repeat(",n:int", columns-1)))
	for row := 2; row < 2+rows; row++ {
		fmt.Fprintf(&xml, `<row r="%d">`, row)
		for column := range columns {
			fmt.Fprintf(&xml, `<c r="%s%c%d" s="0"><v>%d</v></c>`, strings.Repeat("A", column/26), 'A'+column%26, row, row*column%1000)
		}
		xml.WriteString("</row>")
	}
	r := loader.Request{Paths: []string{workbook{sheets: []string{xml.String()}}.save(b)}}
	for b.Loop() {
		if _, err := testsink.Read(b.Context(), r, xlsx.Format.Read); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows*columns), "ns/cell")
}

func FuzzWorkbook(f *testing.F) {
	f.Add(sheetOf("id,n\n1,2,3")+`<mergeCell ref="B1:C1"/>`, "<si><t>a</t></si>", "[h]:mm")
	f.Add(`<row r="1"><c t="s"><v>0</v></c></row><row><c r="A2" s="0"><f/><v>1.5</v></c></row>`, "<si><r><t>_x0041_</t></r></si>", "yyyy")
	f.Fuzz(func(t *testing.T, sheet, shared, format string) {
		styles := `<numFmt numFmtId="1" formatCode="` + format + `"/><cellXfs><xf numFmtId="1"/></cellXfs>`
		if got := readBook(t, loader.Request{}, workbook{shared: shared, styles: styles, sheets: []string{sheet}}); strings.ContainsRune(got, '\x1b') {
			t.Errorf("an escape got into %q", got)
		}
	})
}
