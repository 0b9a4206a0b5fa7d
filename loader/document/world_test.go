package document_test

import (
	"encoding/json"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/loader"
)

// decodeRows decodes an object or an array of them with encoding/json. It names
// fields as records do, and leaves out those that are null.
func decodeRows(t *testing.T, content string) (rows []map[string]any) {
	if !strings.HasPrefix(strings.TrimSpace(content), "[") {
		content = "[" + content + "]"
	}
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.UseNumber()
	if err := decoder.Decode(&rows); err != nil {
		t.Fatal(err)
	}
	for i, row := range rows {
		rows[i] = map[string]any{}
		for name, value := range row {
			if value != nil {
				rows[i][strings.ToLower(name)] = value
			}
		}
	}
	return rows
}

var sameNumber = cmp.Comparer(func(a, b json.Number) bool {
	x, _ := new(big.Rat).SetString(a.String())
	y, _ := new(big.Rat).SetString(b.String())
	return x.Cmp(y) == 0
})

func TestTuxemonEqualsItsJSON(t *testing.T) {
	for _, name := range []string{"monster", "technique", "encounter"} {
		t.Run(name, func(t *testing.T) {
			paths, _ := filepath.Glob(filepath.Join(testenv.World(t, "tuxemon"), "db", name, "*.json"))
			table, err := read(t, loader.Request{Name: name, Paths: paths, Folder: true, Key: []string{"slug"}})
			if err != nil {
				t.Fatal(err)
			}
			var want []map[string]any
			for _, path := range paths {
				source, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				want = append(want, decodeRows(t, string(source))...)
			}
			got := decodeRows(t, "["+strings.Join(table.Records, ",")+"]")
			if diff := cmp.Diff(want, got, sameNumber); diff != "" || len(got) == 0 {
				t.Errorf("%d rows: %s", len(got), diff)
			}
		})
	}
}
