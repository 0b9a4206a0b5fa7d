package blob

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tempcache/tempcache/layout"
)

func testRecord(key string) []byte { return []byte("the record of " + key) }
func noRecord(string) []byte       { return nil }

func intKeys(ids ...int) (keys []string) {
	for _, id := range ids {
		keys = append(keys, string(layout.AppendIntKey(nil, int64(id))))
	}
	return keys
}

func textKey(text string) string {
	key, _ := layout.AppendParsedKey(nil, layout.Text, text)
	return string(key)
}

// paginate gives each page the position of its first key as its id.
func paginate(keys []string, most int, record func(string) []byte) (files []File) {
	p := &Pager{Prefix: 'o', MaxRecords: most}
	p.ID = func(first []byte) int {
		i, _ := slices.BinarySearch(keys, string(first))
		return i
	}
	p.Emit = func(f File, _ []byte) error {
		files = append(files, File{f.Ref, bytes.Clone(f.data)})
		return nil
	}
	for _, key := range keys {
		_ = p.Add([]byte(key), record(key))
	}
	_ = p.Flush()
	return files
}

func openPage(t testing.TB, d *Dir, f File) *Page {
	t.Helper()
	p, err := d.OpenPage(f.Ref)
	check(t, err)
	t.Cleanup(p.Close)
	return p
}

// get returns nil for a key that p lacks.
func get(p *Page, key string) ([]byte, error) {
	i, found := p.Search([]byte(key))
	if !found {
		return nil, nil
	}
	return new(Reader).Record(p, i, i+1)
}

// anyKey draws keys of one shape, so that none is the start of another.
func anyKey(t *rapid.T) *rapid.Generator[string] {
	near := rapid.Map(rapid.IntRange(250, 262), func(n int) string { return intKeys(n)[0] })
	number := rapid.Map(rapid.OneOf(rapid.IntRange(-9, 64), rapid.Int()), func(n int) string { return intKeys(n)[0] })
	text := rapid.Map(rapid.OneOf(rapid.StringMatching("[ab\x00]{0,12}"), rapid.String()), textKey)
	pair := rapid.Custom(func(t *rapid.T) string { return text.Draw(t, "a") + near.Draw(t, "b") })
	return rapid.SampledFrom([]*rapid.Generator[string]{near, number, text, pair}).Draw(t, "shape")
}

func sortedKeys(t *rapid.T, key *rapid.Generator[string]) []string {
	return slices.Compact(slices.Sorted(slices.Values(rapid.SliceOfN(key, rapid.IntRange(1, 40).Draw(t, "least"), 80).Draw(t, "keys"))))
}

// widestRuns is the definition of pages, written plainly. It returns each one's first key.
func widestRuns(keys []string, most, bit int) []string {
	if len(keys) <= most {
		return slices.Clone(keys[:min(1, len(keys))])
	}
	zeros := 0
	for zeros < len(keys) && keys[zeros][bit/8]&(0x80>>(bit%8)) == 0 {
		zeros++
	}
	return append(widestRuns(keys[:zeros], most, bit+1), widestRuns(keys[zeros:], most, bit+1)...)
}

func TestPagesAreTheWidestRunsOfBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys, most := sortedKeys(t, anyKey(t)), rapid.IntRange(1, 9).Draw(t, "most")
		var got []string
		for _, f := range paginate(keys, most, testRecord) {
			got = append(got, keys[f.Ref.ID])
		}
		if diff := cmp.Diff(widestRuns(keys, most, 0), got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAPageIsSearchedLikeASortedSlice(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	rapid.Check(t, func(t *rapid.T) {
		key := anyKey(t)
		keys := sortedKeys(t, key)
		file := paginate(keys, len(keys), testRecord)[0]
		if err := os.WriteFile(d.join(file.Ref.Name()), file.data, 0o666); err != nil {
			t.Fatal(err)
		}
		p, err := d.OpenPage(file.Ref)
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		for _, sought := range append(rapid.SliceOf(key).Draw(t, "others"), keys...) {
			for _, sought := range []string{sought, sought[:len(sought)-1], sought + "\x00"} {
				want, has := slices.BinarySearch(keys, sought)
				record, err := get(p, sought)
				if got, found := p.Search([]byte(sought)); got != want || found != has || err != nil || has != bytes.Equal(record, testRecord(sought)) {
					t.Fatalf("%q: got %d %v %q %v, want %d %v", sought, got, found, record, err, want, has)
				}
			}
		}
	})
}

func TestAnyKeysFillPagesWell(t *testing.T) {
	const count = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name    string
		percent int // how full the average page is at least
		key     func(i int) string
	}{
		{"dense", 97, func(i int) string { return intKeys(i)[0] }},
		{"scattered", 50, func(int) string { return intKeys(random.IntN(1 << 31))[0] }},
		{"numbered names", 30, func(i int) string { return textKey(fmt.Sprint("item_", i)) }},
		{"random names", 50, func(int) string { return textKey(fmt.Sprintf("%x", random.Uint64())) }},
		{"composite", 50, func(i int) string { return intKeys(i / 7)[0] + intKeys(random.IntN(20_000))[0] }},
	} {
		keys := make([]string, count)
		for i := range keys {
			keys[i] = c.key(i)
		}
		slices.Sort(keys)
		full := 100 * count / DefaultPageRecords / len(paginate(slices.Compact(keys), DefaultPageRecords, noRecord))
		if t.Logf("%s: %d%% full", c.name, full); full < c.percent {
			t.Errorf("%s: want %d%%", c.name, c.percent)
		}
	}
}

func TestLargeRecordsSplitAPage(t *testing.T) {
	large := make([]byte, maxPageBytes/4)
	files := paginate(intKeys(0, 1, 2, 3, 4), DefaultPageRecords, func(string) []byte { return large })
	if len(files) != 2 || files[1].Ref.ID != 4 {
		t.Errorf("got %d pages", len(files))
	}
}

func TestEveryWayOfReadingAPageAgrees(t *testing.T) {
	var keys []string
	for id := 3; id < 12_000; id += 3 { // The head is larger than the first read, and the body than a Reader's buffer.
		keys = append(keys, intKeys(id)...)
	}
	d, file := NewDir(t.TempDir(), OS), paginate(keys, len(keys), testRecord)[0]
	publish(t, d, file)
	p := openPage(t, d, file)
	for step, next := range []func(){func() {}, func() { p.Map() }, p.Unmap, p.Close} {
		next()
		var r Reader
		for i, key := range keys {
			if got, err := r.Record(p, i, len(keys)); err != nil || !bytes.Equal(got, testRecord(key)) || string(p.AppendKey(nil, i)) != key {
				t.Fatalf("step %d, record %d: got %q, %v", step, i, got, err)
			}
		}
	}
}
