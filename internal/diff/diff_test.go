package diff_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/diff"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// generation builds the world as it is now, and holds that until the test ends.
func generation(t *testing.T, w *testworld.World, tables ...loader.TableSpec) *serving.Generation {
	t.Helper()
	r := build.Request{Settings: settings.Given{Dir: w.Dir, Tables: tables, RecordsPerFile: 16}, Inspect: true, AcceptRemovals: true}
	d, err := build.Prepare(t.Context(), blob.NewDir(w.Path("_temp"), blob.OS), r)
	check(t, err)
	d.Close()
	t.Cleanup(d.Generation.Release)
	return serving.NewGeneration(d.Generation, d.Catalog, d.Served.Has)
}

func wantDifferences(t *testing.T, before, after *serving.Generation, want ...string) {
	t.Helper()
	var got []string
	check(t, diff.Generations(t.Context(), before, after, func(d diff.Difference) bool {
		words := fmt.Sprintf("%s %v %s %s %s %s > %s", d.Table, d.Key, d.Change, d.Field, d.Where, []byte(d.Before), []byte(d.After))
		got = append(got, strings.Join(strings.Fields(words), " "))
		return true
	}))
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}

func TestOnlyThePagesAndMapsThatDifferAreRead(t *testing.T) {
	w := testworld.New(t).Maps(3).Items(300, 5)
	before, old := generation(t, w), w.Cached("*.temp")
	edited := testworld.Map(2, 1)
	edited.Music = 3
	w.SetMap(2, edited).Write("objects.csv", strings.NewReplacer("20,item 20 at 5,5\n21", "21", "200 at 5,5", "200 at 5,6").Replace(w.Read("objects.csv"))+"301,new,1\n")
	after := generation(t, w)

	replaced := []string{"m2.", "o16.", "o192.", "o288."}
	for _, name := range old {
		if !slices.ContainsFunc(replaced, func(start string) bool { return strings.HasPrefix(name, start) }) {
			check(t, os.Remove(w.Path("_temp/"+name)))
		}
	}
	wantDifferences(t, before, after,
		`maps 2 changed music "0" > "3"`,
		`objects 20 removed {"id":20,"name":"item 20 at 5","price":5} >`,
		`objects 200 changed price 5 > 6`,
		`objects 301 added > {"id":301,"name":"new","price":1}`)
}

func TestChangesToATableItself(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"a row before others, without a key": {"a\nx\nx\ny\n", "a\nx\nx\nx\ny\n", []string{`t 3 added > {"a":"x"}`}},
		"a row gone, without a key":          {"a\nx\ny\nz\n", "a\ny\nz\n", []string{`t 1 removed {"a":"x"} >`}},
		"columns": {"id,a,b\n1,x,y\n", "id,c,b\n1,x,z\n", []string{
			`t () removed column a "text" >`, `t () added column c > "text"`, `t 1 changed b "y" > "z"`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w, table := testworld.New(t), loader.TableSpec{Name: "t"}
			before := generation(t, w.Write("t.csv", c.before), table)
			wantDifferences(t, before, generation(t, w.Write("t.csv", c.after), table), c.want...)
		})
	}
}
