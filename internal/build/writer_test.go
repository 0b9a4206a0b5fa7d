package build

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// generated is a source whose one table, things, has the columns id, name and level.
type generated struct {
	header loader.Header
	rows   int
	row    func(i int) (id int, name string, level int)
}

func (generated) Tables(context.Context) ([]string, error) { return []string{"things"}, nil }

func (g generated) Read(_ context.Context, _ loader.Request, sink loader.Sink) error {
	g.header.Columns = []layout.Column{{Name: "id", Kind: layout.Int64}, {Name: "name", Kind: layout.Text}, {Name: "level", Kind: layout.Int32}}
	err, values := sink.Start(g.header), make([]loader.Value, 3)
	for i := 0; i < g.rows && err == nil; i++ {
		id, name, level := g.row(i)
		values[0], values[1], values[2] = loader.Int(int64(id)), loader.Text(name), loader.Int(int64(level))
		err = sink.Add(values)
	}
	return err
}

// in returns the request that builds g in a data folder.
func (g generated) in(dir, key string, indexes ...string) (r Request) {
	r.Settings.Dir, r.Settings.Sources, r.Settings.Indexes = dir, []loader.Source{g}, indexes
	r.Settings.Tables = []loader.TableSpec{{Name: "things", IDColumn: key}}
	return r
}

// contents returns the keys of one order of a table, each with its record if it has one.
func contents(t *testing.T, d *Draft, table string, o catalog.Order) (all []string) {
	t.Helper()
	stored, err := d.Catalog.Table(table)
	check(t, err)
	c := stored.Cursor(catalog.Span{Order: o})
	for c.Next() {
		line := []byte(layout.Key(c.Key()).String())
		if o == catalog.Rows {
			record, err := c.Record()
			check(t, err)
			line, err = stored.Schema.AppendJSON(append(line, ' '), record)
			check(t, err)
		}
		all = append(all, string(line))
	}
	check(t, c.Err())
	return all
}

func TestUnsortedRowsGiveTheSameFiles(t *testing.T) {
	const rows = 6000 // of 400 bytes, which is well past trialSize
	padding := strings.Repeat("x", 400)
	inOrder := func(id func(i int) int) generated {
		return generated{rows: rows, row: func(i int) (int, string, int) { return id(i), padding, id(i) % 7 }}
	}
	w := testworld.New(t)
	wantBuild(t, inOrder(func(i int) int { return i }).in(w.Dir, "", "things.level"))
	want, shuffled := current(t, w), rand.Perm(rows)
	firstLast := func(i int) int { return (i + 1) % rows }

	for name, id := range map[string]func(int) int{
		"the first row comes last": firstLast,
		"even rows, then odd":      func(i int) int { return 2*i%rows + 2*i/rows },
		"shuffled":                 func(i int) int { return shuffled[i] },
	} {
		w := testworld.New(t)
		wantBuild(t, inOrder(id).in(w.Dir, "", "things.level"))
		if diff := cmp.Diff(want, current(t, w)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		wantNoLeftovers(t, w)
	}

	// After a late break the pages so far are read back, even those that were there before.
	w.Damage("?1024.*.temp", testworld.FlipLastBit)
	wantBuild(t, inOrder(firstLast).in(w.Dir, "", "things.level"))
	wantNoLeftovers(t, w)

	lateRepeat := inOrder(func(i int) int { return i % (rows - 1) })
	testworld.WantError(t, refused(t, lateRepeat.in(w.Dir, "")), "more than one row has 0")
}

func TestATableWithoutAKeyKeepsIdenticalRows(t *testing.T) {
	build := func(unordered bool, ids ...int) *Draft {
		g := generated{loader.Header{Unordered: unordered}, len(ids), func(i int) (int, string, int) { return ids[i], "", -ids[i] }}
		return wantBuild(t, g.in(t.TempDir(), "none", "things.level"))
	}
	row := func(number, id int) string { return fmt.Sprintf(`%d {"id":%d,"name":"","level":-%[2]d}`, number, id) }

	if diff := cmp.Diff([]string{row(1, 9), row(2, 5), row(3, 9)}, contents(t, build(false, 9, 5, 9), "things", catalog.Rows)); diff != "" {
		t.Error("in the source's order:", diff)
	}
	sorted := build(true, 9, 5, 9)
	if diff := cmp.Diff([]string{row(1, 5), row(2, 9), row(3, 9)}, contents(t, sorted, "things", catalog.Rows)); diff != "" {
		t.Error("from a source with no order:", diff)
	}
	var index []string
	for _, entry := range [][2]int64{{-9, 2}, {-9, 3}, {-5, 1}} {
		index = append(index, layout.Key(layout.AppendIntKey(layout.AppendIntKey(nil, entry[0]), entry[1])).String())
	}
	if diff := cmp.Diff(index, contents(t, sorted, "things", 1)); diff != "" {
		t.Error("its index:", diff)
	}
	if build(true, 9, 9, 5).Generation.Ref != sorted.Generation.Ref {
		t.Error("another order gives another manifest")
	}
}

func TestARepeatedKeyNamesTheRealKeyInAFewLines(t *testing.T) {
	csv := "id,chance,item\n"
	for i := range 500 {
		csv += fmt.Sprintf("%d,5,%d\n", i/5, i%5)
	}
	r := request(testworld.New(t).Write("loot.csv", csv))
	r.Settings.Tables = []loader.TableSpec{{Name: "loot"}}
	err := refused(t, r)
	testworld.WantError(t, err, "loot.csv:3: id: 0 is also at", "loot.csv:2", "repeated in 400 rows", "--table loot,id=id+item")
	if lines := strings.Count(err.Error(), "\n") + 1; lines > 5 {
		t.Errorf("%d lines:\n%v", lines, err)
	}
	r.Settings.Tables[0].IDColumn = "id+item"
	wantBuild(t, r, "loot 500 500 1 0")

	g := generated{loader.Header{Key: []string{"ID", "Level"}}, 2, func(i int) (int, string, int) { return 1, "", i }}
	testworld.WantError(t, refused(t, g.in(t.TempDir(), "id")), "own key is id+level", "--table things,id=id+level")
}

func TestKeysAndRecordsStopAtTheirLimits(t *testing.T) {
	withNames := func(size int) generated { // A zero takes two bytes in a key.
		return generated{rows: 3, row: func(i int) (int, string, int) { return i, strings.Repeat("\x00", size-1) + fmt.Sprint(i), 0 }}
	}
	r := withNames(layout.MaxKeySize).in(t.TempDir(), "name", "things.level")
	r.Settings.RecordsPerFile = 1
	if d := wantBuild(t, r); len(contents(t, d, "things", catalog.Rows)) != 3 || len(contents(t, d, "things", 1)) != 3 {
		t.Error("rows are missing")
	}

	tooLong := withNames(layout.MaxKeySize + 1)
	testworld.WantError(t, refused(t, tooLong.in(t.TempDir(), "name")), "row 1: name: the key is over the limit of 1,024 bytes")
	testworld.WantError(t, refused(t, tooLong.in(t.TempDir(), "id", "things.name")), "id 0: the index on name", "1,024 bytes")
	tooLong.header.Indexes = [][]string{{"name"}, {"level"}}
	if got := contents(t, wantBuild(t, tooLong.in(t.TempDir(), "id")), "things", 1); len(got) != 3 || len(got[0]) > 20 {
		t.Errorf("the source's index on name should give way to that on level; got %.40q", got)
	}
	testworld.WantError(t, refused(t, withNames(17<<20).in(t.TempDir(), "id")), "name", "16 MiB")
}

func TestSorterMergesRunsFromDisk(t *testing.T) {
	s := &sorter{runSize: func() int { return 1000 }, openScratch: func() (blob.Scratch, error) { return os.CreateTemp(t.TempDir(), "") }}
	defer s.close()
	var want, got []string
	for _, i := range rand.Perm(6000) {
		key := fmt.Sprint("shared", i%2, "and more than sixteen bytes alike", i/4, ".") // Each comes twice.
		check(t, s.add([]byte(key), []byte(key[i/4%9:])))
		want = append(want, key+key[i/4%9:])
	}
	check(t, s.each(t.Context(), func(key, value []byte) error {
		got = append(got, string(key)+string(value))
		return nil
	}))
	if slices.Sort(want); !slices.Equal(got, want) || len(s.runs) < 100 {
		t.Errorf("%d items from %d runs", len(got), len(s.runs))
	}
}
