package document_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/layout"
)

// bomb returns 30 anchors that each use the one before nine times.
func bomb(first, format string) string {
	s := "a0: &a0 " + first + "\n"
	for i := 1; i < 30; i++ {
		s += fmt.Sprintf("a%d: &a%d "+format+"\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return s
}

func TestHostileFilesAreRefusedInLittleMemory(t *testing.T) {
	const depth = 100_000
	deep := strings.Repeat("[", depth) + strings.Repeat("]", depth)
	var wide strings.Builder
	for i := range depth {
		fmt.Fprintf(&wide, "{\"f%d\":1}\n", i)
	}
	for _, test := range []struct {
		name  string
		files files
		want  string
		mib   uint64 // the most that may be allocated, in all
	}{
		{"deep JSON in a row", jsonFile(`[{"a":` + deep + `}]`), "nested more than 200 deep", 1},
		{"deep JSON in an object", jsonFile(strings.Repeat(`{"a":`, depth)), "nested more than 200 deep", 4},
		{"deep YAML", yamlFile(deep), "nested more than 200 deep", 24},
		{"deep YAML blocks", yamlFile(strings.Repeat("- ", depth)), "nested more than 200 deep", 24},
		{"an alias bomb", yamlFile(bomb("[lol]", "[%s]")), "aliases expand the file beyond 1.2 MiB", 10},
		{"a merge bomb", yamlFile(bomb("{k: v}", "{<<: [%s]}")), "aliases expand the file beyond", 10},
		{"an empty merge bomb", yamlFile(bomb("{}", "{<<: [%s]}")), "aliases expand the file beyond", 10},
		{"large YAML", yamlFile(strings.Repeat("#", 8<<20+1)), "the limit is 8.0 MiB", 1},
		{"dense YAML", yamlFile("{" + strings.Repeat("a,", 1_000_000) + "}"), "the limit is 1000000", 24},
		{"too many fields", linesFile(wide.String()), "more than 1024 different fields", 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			request := test.files.write(t, none)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := read(t, request)
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), test.want) || len(err.Error()) > 300 {
				t.Errorf("got %.400v, want %s", err, test.want)
			}
			used := after.TotalAlloc - before.TotalAlloc + max(after.StackSys, before.StackSys) - before.StackSys
			t.Logf("allocated %d KiB", used>>10)
			if used > test.mib<<20 {
				t.Errorf("want at most %d MiB", test.mib)
			}
		})
	}
}

func TestRowsOverTheRecordLimit(t *testing.T) {
	half := `"` + strings.Repeat("x", layout.MaxRecordSize/2) + `"`
	runErrors(t, []tableTest{
		{"many values", linesFile(`{"a":[` + half + "," + half + "]}"), none, "t.jsonl:1 (/a/1): the record is over the limit"},
		{"an endless string", linesFile(`{"a":"` + strings.Repeat("x", 3*layout.MaxRecordSize)), none, "t.jsonl:1 (/a): the record is over the limit"},
	})
}

func TestNestingUpToTheLimit(t *testing.T) {
	deep := strings.Repeat("[", 200) + strings.Repeat("]", 200)
	content := `{"rows": [{"a": ` + deep + `}]}`
	runTables(t, []tableTest{
		{"JSON", jsonFile(content), none, `json {"a":` + deep + `}`},
		{"YAML", yamlFile(content), none, `json {"a":` + deep + `}`},
	})
}
