package files

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/persist/backend"
)

// The sample's commits leave these rows.
var (
	sampleCommits = [][]string{{"ann=replaced", "bob=untouched", "cy=deleted"}, {"ann=second", "cy"}, {"dee=the last one"}}
	sampleRows    = map[string]string{"ann": "second", "bob": "untouched", "dee": "the last one"}
)

// killedJournal returns the sample as a killed server leaves it.
func killedJournal(t *testing.T) []byte {
	dir := t.TempDir()
	b := must(Open(dir))
	defer b.Close()
	for _, rows := range sampleCommits {
		var writes []backend.Write
		for _, row := range rows {
			key, value, put := strings.Cut(row, "=")
			w := backend.Write{Key: key, Expect: b.(*store).index.get(key).revision}
			if put {
				w.Value = []byte(value)
			}
			writes = append(writes, w)
		}
		check(t, b.Commit(ctx, backend.NewRevision(), writes))
	}
	return journalIn(dir)
}

// plainJournal is killedJournal with no contents, and its last commit not sealed.
func plainJournal() []byte {
	journal, last := header(0), 0
	for _, rows := range sampleCommits {
		e := newEntry()
		for _, row := range rows {
			if key, value, put := strings.Cut(row, "="); put {
				e = e.add(key, 1, []byte(value))
			} else {
				e = e.add(key, 0, nil)
			}
		}
		le.PutUint32(e[4:], uint32(len(e)-entryHeaderSize))
		le.PutUint32(e, checksum(e[4:]))
		journal, last = append(journal, e...), len(journal)
	}
	copy(journal, header(int64(last)))
	return journal
}

func spoil(journal []byte, at int, mask byte) []byte {
	journal = bytes.Clone(journal)
	journal[at] ^= mask
	return journal
}

func rowsOf(b backend.Backend) map[string]string {
	rows := map[string]string{}
	for key, r := range must(backend.Collect(ctx, b, backend.Query{Prefixes: []string{""}})) {
		if rows[key] = string(r.Value); backend.IsDamaged(r.Value) {
			rows[key] = "damaged"
		}
	}
	return rows
}

func sampleWithDamaged(keys ...string) map[string]string {
	rows := map[string]string{}
	for key, value := range sampleRows {
		if rows[key] = value; slices.Contains(keys, key) {
			rows[key] = "damaged"
		}
	}
	return rows
}

// opensAs checks that damage is reported, and that the rows stay once it is cleared.
func opensAs(t *testing.T, name string, journal []byte, want map[string]string) {
	t.Helper()
	dir := withJournal(t, journal)
	for i, open := range []func(string) (backend.Backend, error){OpenReadOnly, Open, OpenReadOnly} {
		b, err := open(dir)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(want, rowsOf(b)); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", name, diff)
		}
		if damage := backend.DamageFound(b); (len(damage) == 0) != (i == 2) {
			t.Fatalf("%s: opening %d found %v", name, i+1, damage)
		}
		check(t, b.Close())
	}
}

func TestOneBadBitCostsNothingAndIsReported(t *testing.T) {
	for name, journal := range map[string][]byte{"with contents": killedJournal(t), "without": plainJournal()} {
		for i := range journal {
			opensAs(t, fmt.Sprint(name, ", byte ", i), spoil(journal, i, 1<<(i%8)), sampleRows)
		}
	}
}

func TestABadByteCostsOnlyTheValueThatItIsIn(t *testing.T) {
	journal := killedJournal(t)
	for i := range journal {
		var touched []string
		for key, value := range sampleRows {
			if at := bytes.Index(journal, []byte(value)); at <= i && i < at+len(value) {
				touched = append(touched, key)
			}
		}
		opensAs(t, fmt.Sprint("byte ", i), spoil(journal, i, 0xff), sampleWithDamaged(touched...))
	}
}

func TestWithoutContentsABadByteCostsItsCommitsRows(t *testing.T) {
	journal := plainJournal()
	in := func(value string) []byte { return spoil(journal, bytes.Index(journal, []byte(value)), 0xff) }
	opensAs(t, "an early commit", in("replaced"), sampleWithDamaged("bob"))
	opensAs(t, "the last, unsealed", in("the last"), map[string]string{"ann": "second", "bob": "untouched"})
}

func TestDamageWhileOpenCostsThatRowAndCompactionGoesOn(t *testing.T) {
	journal := killedJournal(t)
	dir := withJournal(t, journal)
	b := must(Open(dir))
	defer b.Close()
	journal = spoil(spoil(journal, bytes.Index(journal, []byte("untouched")), 0xff), bytes.Index(journal, []byte("second")), 1)
	check(t, os.WriteFile(filepath.Join(dir, "journal"), journal, 0o600))

	check(t, b.Commit(ctx, 1, []backend.Write{{Key: "waste", Value: make([]byte, minWaste)}}))
	check(t, b.Commit(ctx, 2, []backend.Write{{Key: "waste", Expect: 1}}))
	if size := len(journalIn(dir)); size > len(journal) {
		t.Errorf("the journal has %d bytes", size)
	}
	if diff := cmp.Diff(sampleWithDamaged("bob"), rowsOf(b)); diff != "" {
		t.Error(diff)
	}
	if damage := fmt.Sprint(backend.DamageFound(b)); !strings.Contains(damage, "bob is damaged, and is lost") {
		t.Error(damage)
	}
}

func TestLostCommitsStopOpenUntilTheStoreIsSalvaged(t *testing.T) {
	journal := killedJournal(t)
	second := bytes.Index(journal, []byte("annsecond")) - recordHeaderSize - entryHeaderSize
	third := second + len(entryAt(journal[second:]))
	wiped := bytes.Clone(journal)
	clear(wiped[second : third+entryHeaderSize+recordHeaderSize])

	for name, tt := range map[string]struct {
		journal []byte
		want    map[string]string
	}{
		"wiped":     {wiped, map[string]string{"ann": "replaced", "bob": "untouched", "cy": "deleted", "dee": "the last one"}},
		"cut short": {journal[:third], map[string]string{"ann": "second", "bob": "untouched"}},
		"empty":     {[]byte{}, map[string]string{}},
	} {
		dir := withJournal(t, tt.journal)
		if _, err := Open(dir); !errors.Is(err, backend.ErrCorrupt) || !strings.Contains(err.Error(), "salvage") {
			t.Fatalf("%s: got %v", name, err)
		}
		_, kept, err := Salvage(dir)
		check(t, err)
		if !bytes.Equal(must(os.ReadFile(kept)), tt.journal) {
			t.Errorf("%s: the copy differs", name)
		}
		b := must(Open(dir))
		if diff := cmp.Diff(tt.want, rowsOf(b)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		check(t, b.Close())
	}
}
