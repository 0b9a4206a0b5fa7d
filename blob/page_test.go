package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testRecord(id int) []byte { return fmt.Appendf(nil, "slot tail of %d", id) }

func paginate(ids []int, most int, record func(int) []byte) (files []File) {
	p := &Pager{Prefix: 'o', Schema: []byte("[]"), SlotSize: 4, MaxRecords: most, Emit: func(f File) error {
		files = append(files, File{f.Ref, bytes.Clone(f.data)})
		return nil
	}}
	for _, id := range ids {
		_ = p.Add(id, record(id))
	}
	_ = p.Flush()
	return files
}

// publish makes files a generation, and returns it held.
func publish(t testing.TB, d *Dir, files ...File) *Generation {
	t.Helper()
	b, err := d.Build(context.Background(), nil)
	check(t, err)
	defer b.Close()
	set := Set{Prefix: files[0].Ref.Prefix}
	for _, f := range files {
		_, err := b.Put(f)
		check(t, err)
		set.Entries = append(set.Entries, Entry{Ref: f.Ref})
	}
	g, err := b.Publish(Manifest{set})
	check(t, err)
	t.Cleanup(func() { check(t, g.Release()) })
	return g
}

// widestRanges is the definition of pages, written plainly.
func widestRanges(ids []int, most, bit int) (firsts []int) {
	if len(ids) == 0 {
		return nil
	} else if len(ids) <= most {
		return ids[:1:1]
	}
	half, _ := slices.BinarySearch(ids, ids[0]>>bit<<bit|1<<(bit-1))
	return append(widestRanges(ids[:half], most, bit-1), widestRanges(ids[half:], most, bit-1)...)
}

func TestPagesAreTheWidestAlignedRanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfDistinct(rapid.OneOf(rapid.IntRange(0, 64), rapid.IntRange(0, 1<<31-1)), rapid.ID).Draw(t, "ids")
		slices.Sort(ids)
		most := rapid.IntRange(1, 9).Draw(t, "most")
		var got []int
		for _, f := range paginate(ids, most, testRecord) {
			got = append(got, int(f.Ref.ID))
		}
		if diff := cmp.Diff(widestRanges(ids, most, 31), got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAMillionScatteredIDsMakeAboutAsManyPagesAsDenseOnes(t *testing.T) {
	dense, scattered := make([]int, 1_000_000), make([]int, 1_000_000)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range dense {
		dense[i], scattered[i] = i, random.IntN(1<<31)
	}
	slices.Sort(scattered)
	slot := func(int) []byte { return []byte("slot") }
	few, many := len(paginate(dense, DefaultPageRecords, slot)), len(paginate(slices.Compact(scattered), DefaultPageRecords, slot))
	if few != 977 || many > few*3/2 {
		t.Errorf("%d pages of dense ids and %d of scattered ones", few, many)
	}
}

func TestLargeRecordsSplitAPage(t *testing.T) {
	large := make([]byte, 15<<20)
	files := paginate([]int{0, 1, 2, 3, 4}, DefaultPageRecords, func(int) []byte { return large })
	if len(files) != 2 || files[1].Ref.ID != 4 {
		t.Errorf("got %d pages", len(files))
	}
}

func overwrite(t testing.TB, path string, data []byte) {
	t.Helper()
	check(t, os.Chmod(path, 0o644))
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	_, err = f.Write(data)
	check(t, errors.Join(err, f.Truncate(int64(len(data))), f.Close()))
}

// wantRightOrCorrupt reads ids 0 to 9 of a page that holds the odd ones.
func wantRightOrCorrupt(t *testing.T, find func([]byte, int) ([]byte, error), damage string) {
	t.Helper()
	for id := range 10 {
		want := testRecord(id)
		if id%2 == 0 {
			want = nil
		}
		if got, err := find(nil, id); !errors.Is(err, ErrCorrupt) && (err != nil || !bytes.Equal(got, want)) {
			t.Fatalf("%s: id %d: got %q, %v", damage, id, got, err)
		}
	}
}

func wantPageRightOrCorrupt(t *testing.T, p Page, damage string) {
	t.Helper()
	wantRightOrCorrupt(t, p.Find, damage)
	for i := range p.Len() {
		if id, got, err := p.At(nil, i); !errors.Is(err, ErrCorrupt) && (err != nil || id != 2*i+1 || !bytes.Equal(got, testRecord(id))) {
			t.Fatalf("%s: record %d: got %d %q, %v", damage, i, id, got, err)
		}
	}
}

// damaged returns data with each bit flipped, and cut to each length.
func damaged(data []byte) map[string][]byte {
	all := map[string][]byte{}
	for bit := range 8 * len(data) {
		flipped := bytes.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		all[fmt.Sprint("bit ", bit)], all[fmt.Sprint("cut at ", bit/8)] = flipped, data[:bit/8]
	}
	return all
}

func TestAnyDamageToAPageGivesTheRightRecordOrErrCorrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file be cut short")
	}
	d := NewDir(t.TempDir(), OS)
	file := paginate([]int{1, 3, 5, 7, 9}, 8, testRecord)[0]
	publish(t, d, file)
	before, err := d.LoadPage(file.Ref)
	check(t, err)

	for damage, data := range damaged(file.data) {
		overwrite(t, d.join(file.Ref.Name()), data)
		wantPageRightOrCorrupt(t, before, damage+", while mapped")
		if p, err := NewDir(d.path, OS).LoadPage(file.Ref); err == nil {
			wantPageRightOrCorrupt(t, p, damage)
		} else if !errors.Is(err, ErrCorrupt) {
			t.Fatalf("%s: %v", damage, err)
		}
		wantRightOrCorrupt(t, func(buffer []byte, id int) ([]byte, error) { return d.ReadRecord(file.Ref, buffer, id) }, damage+", unmapped")
		if err := d.Verify(file.Ref); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("%s: Verify: %v", damage, err)
		}
	}
}

func TestReadRecordAgreesWithAMappedPage(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	var ids []int
	for id := 3; id < 12_000; id += 3 { // The head is larger than the first read.
		ids = append(ids, id)
	}
	file := paginate(ids, len(ids), testRecord)[0]
	publish(t, d, file)
	p, err := d.LoadPage(file.Ref)
	check(t, err)
	for id := 0; id < 12_010; id += 7 {
		mapped, mappedErr := p.Find(nil, id)
		read, readErr := d.ReadRecord(file.Ref, nil, id)
		check(t, errors.Join(mappedErr, readErr))
		if _, exists := slices.BinarySearch(ids, id); !bytes.Equal(read, mapped) || exists != bytes.Equal(read, testRecord(id)) {
			t.Fatalf("id %d: read %q, and %q through the mapping", id, read, mapped)
		}
	}
}

func FuzzPage(f *testing.F) {
	file := paginate([]int{1, 3, 5}, 8, testRecord)[0]
	f.Add(file.data[headerSize:], uint16(le.Uint32(file.data[20:])))
	f.Fuzz(func(t *testing.T, payload []byte, head uint16) {
		// Sealing gets the input past the checksums, to the code that trusts them.
		file := seal(append(make([]byte, headerSize), payload...), 'o', 1, headerSize+min(int(head), len(payload)))
		b := &Blob{dir: NewDir("", OS), ref: file.Ref, data: file.data}
		var err error
		b.head, err = b.checkHead()
		check(t, err)
		p, err := b.page()
		for i := 0; err == nil && i < p.Len(); i++ {
			if _, _, err = p.At(nil, i); err == nil {
				_, err = p.Find(nil, i)
			}
		}
		if err != nil && !errors.Is(err, ErrCorrupt) {
			t.Error(err)
		} else if err == nil {
			mapped, _ := p.Find(nil, 3)
			if read, err := readRecord(bytes.NewReader(file.data), len(file.data), file.Ref, nil, 3); err == nil && !bytes.Equal(read, mapped) {
				t.Errorf("read %q, and %q through the mapping", read, mapped)
			}
		}
	})
}
