package catalog

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/layout"
)

// allocatedBy returns the bytes that f allocates.
func allocatedBy(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// modest is what reading some bytes from another machine may allocate.
func modest(size int) int { return 1<<20 + 500*size }

func listOf(t testing.TB, note string, entries ...blob.Entry) *blob.List {
	t.Helper()
	list, err := blob.NewList('o', []byte(note), entries).List()
	if err != nil {
		t.Fatal(err)
	}
	return list
}

type gamesStruct struct {
	ID   *int16
	Name string
	Tags []struct{ Tag string }
	Rest map[string]any
}

// readRecord does all that readers do with a record. It reports whether the record gave JSON.
func readRecord(table *Table, record []byte) bool {
	if d, err := layout.Bind[gamesStruct](table.Schema, table.Profiles); err == nil {
		_, _ = d.Decode(record, new(gamesStruct))
	}
	for o := range Order(1 + len(table.Indexes)) {
		key, _ := table.Schema.AppendKey(nil, record, table.Columns(o))
		_ = table.RowName(key) + table.Spell(table.Columns(o))
	}
	for _, c := range table.Schema.Columns {
		if path, err := table.Schema.Path([]string{c.Name}); err == nil {
			_ = path.Each(record, func([]byte, int) bool { return true })
		}
	}
	_, err := table.Schema.AppendJSON(nil, record)
	return err == nil
}

const soundNote = `{"columns":[{"name":"id","type":"int8"},{"name":"name","type":"text"},{"name":"rest","type":"json"},` +
	`{"name":"tags","type":"list","fields":[{"name":"tag","type":"text"}]}],"profiles":[{},{},{},{},{}],"key":[0],"indexes":[[1,0]]}`

func FuzzTableNote(f *testing.F) {
	f.Add(soundNote, append(appendSpans([]byte{0, 7}, 26, 2, 28, 2, 30, 8), "ox{}\x26\x00\x00\x00\x01\x00\x00\x00a"...))
	f.Fuzz(func(t *testing.T, note string, record []byte) {
		allocated := allocatedBy(func() {
			if table, err := parseTable(nil, Part{}, listOf(t, note)); err == nil {
				readRecord(table, record)
			}
		})
		if allocated > modest(len(note)+len(record)) {
			t.Errorf("it allocated %d bytes", allocated)
		}
	})
}

func FuzzMapList(f *testing.F) {
	f.Add(`{"start":[1],"unbuilt":[2]}`, []byte("12345678inn\x00walls\x00The Inn"))
	f.Fuzz(func(t *testing.T, note string, entryNote []byte) {
		maps, err := parseMaps(nil, Part{}, listOf(t, note, blob.Entry{Key: []byte{0, 0, 0, 7}, Ref: blob.Ref{ID: 7, Prefix: MapPrefix}, Note: entryNote}))
		if err != nil {
			return
		}
		m, found := maps.Find(7)
		if id, ok := maps.ID(m.Info().Key); !found || !ok || id != 7 || strings.Contains(m.Walls(), "\x00") {
			t.Errorf("got %d for %+v", id, m.Info())
		}
	})
}

func TestAMalformedNoteIsRefused(t *testing.T) {
	if _, err := parseTable(nil, Part{}, listOf(t, soundNote)); err != nil {
		t.Fatal(err)
	}
	for name, edit := range map[string][2]string{
		"no columns":        {`"columns"`, `"other"`},
		"too few profiles":  {`{},{}]`, `{}]`},
		"a key outside":     {`"key":[0]`, `"key":[4]`},
		"a key on a list":   {`"key":[0]`, `"key":[3]`},
		"a column twice":    {`[[1,0]]`, `[[1,1]]`},
		"an empty index":    {`[[1,0]]`, `[[]]`},
		"a long field name": {`"tag"`, `"` + strings.Repeat("x", 1000) + `"`},
		"a huge note":       {`"columns":[`, `"columns":[` + strings.Repeat("{},", maxNoteSize)},
	} {
		list := listOf(t, strings.Replace(soundNote, edit[0], edit[1], 1))
		var err error
		if allocated := allocatedBy(func() { _, err = parseTable(nil, Part{}, list) }); err == nil || allocated > modest(0) {
			t.Errorf("%s: got %v after %d bytes", name, err, allocated)
		}
	}
	if _, err := parseTable(nil, Part{Count: 1 << 30}, listOf(t, soundNote)); err == nil {
		t.Error("it has records but no pages")
	}
}

func appendSpans(record []byte, numbers ...int) []byte {
	for _, n := range numbers {
		record = binary.LittleEndian.AppendUint32(record, uint32(n))
	}
	return record
}

// If spans could overlap, a small record could decode to a huge value.
func TestOverlappingSpansAreRefused(t *testing.T) {
	const count, size = 1000, 64 << 10
	tuples, columns := appendSpans([]byte{0, 7}, 0, 0, 0, 0, 26, 8*count), make([]byte, count/8)
	var names []string
	for i := range count {
		tuples, columns = appendSpans(tuples, 26+8*count, size), appendSpans(columns, count/8+8*count, size)
		names = append(names, fmt.Sprintf(`{"name":"c%d","type":"text"}`, i))
	}
	wide := `{"columns":[` + strings.Join(names, ",") + `],"profiles":[{}` + strings.Repeat(",{}", count-1) + `]}`

	for note, slot := range map[string][]byte{soundNote: tuples, wide: columns} {
		table, err := parseTable(nil, Part{}, listOf(t, note))
		if err != nil {
			t.Fatal(err)
		}
		record, accepted := []byte(string(slot)+strings.Repeat("x", size)), false
		if allocated := allocatedBy(func() { accepted = readRecord(table, record) }); accepted || allocated > count*size/10 {
			t.Errorf("%d columns: accepted %v, after %d bytes", len(table.Schema.Columns), accepted, allocated)
		}
	}
}
