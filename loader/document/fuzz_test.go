package document_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/loader"
)

// fuzz checks that a file gives valid records, or problems that name it. It hands the records to check.
func fuzz(f *testing.F, name string, check func(t *testing.T, content string, records []string)) {
	path := filepath.Join(f.TempDir(), name)
	f.Fuzz(func(t *testing.T, content string, folder bool) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		table, err := read(t, loader.Request{Name: "items", Paths: []string{path}, Folder: folder})
		if _, ok := errors.AsType[loader.Problems](err); ok && strings.HasPrefix(err.Error(), path) {
			return
		} else if err != nil {
			t.Fatalf("the error does not start with its place: %v", err)
		}
		for _, record := range table.Records {
			if !json.Valid([]byte(record)) {
				t.Fatalf("record %s", record)
			}
		}
		check(t, content, table.Records)
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(`[null,{"id":1,"a":[1,{"b":"\u00e9"}]},{"id":18446744073709551615,"c":-1.5e3,"d":true}]`, false)
	f.Add(`{"1":{"id":1},"x":{"A":null}}`, false)
	f.Add(`{"v":1,"items":[{"a":1},{"a":"x"}]}`, true)
	f.Add("{\"a\":1}\n{\"a\":2,}//", false)
	fuzz(f, "t.json", func(t *testing.T, content string, records []string) {
		var rows []*struct{}
		if json.Unmarshal([]byte(content), &rows) != nil {
			return
		}
		want := 0
		for _, row := range rows {
			if row != nil {
				want++
			}
		}
		if len(records) != want {
			t.Fatalf("%d records from %d objects", len(records), want)
		}
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("a: &a {x: 010, y: [NO, .5, 0xF]}\nb:\n  <<: [*a]\n  z: !!str 1\n", false)
	f.Add("%YAML 1.2\n---\n- t: |\n    x\n---\nid: ~\n", true)
	fuzz(f, "t.yaml", func(*testing.T, string, []string) {})
}
