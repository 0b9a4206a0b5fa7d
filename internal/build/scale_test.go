package build

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

var sortedRows = flag.Int("rows", 1_500_000, "how many rows the test of memory sorts")

// slow reports whether this is a run that should keep to small sizes.
func slow() bool {
	info, _ := debug.ReadBuildInfo()
	return testing.Short() || info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// scattered returns rows with text keys, in no order.
func scattered(rows int, padding string) generated {
	return generated{rows: rows, row: func(i int) (int, string, int) {
		return i, "mob_" + strconv.FormatUint(uint64(uint32(i)*2654435761), 36) + padding, i % 1000
	}}
}

func TestOneRowAmongAMillionRewritesAHandfulOfPages(t *testing.T) {
	w, g := testworld.New(t), scattered(1_000_000, "")
	if slow() {
		g.rows = 30_000
	}
	wantBuild(t, g.in(w.Dir, "name", "things.level"))
	wantFew := func(edit string) {
		before := w.Cached("*.temp")
		wantBuild(t, g.in(w.Dir, "name", "things.level"))
		written := len(w.Cached("*.temp")) - len(before)
		if t.Logf("%s wrote %d of %d pages", edit, written, len(before)); written < 2 || written > 5 {
			t.Fail()
		}
	}

	unchanged := g.row
	g.row = func(i int) (int, string, int) {
		id, name, level := unchanged(i)
		if i == 12_345 {
			level = 7
		}
		return id, name, level
	}
	wantFew("a change")
	g.rows++
	wantFew("an insert")
}

// buildAndMeasure takes a data folder, and the number and size of the rows to
// make up, if any. It prints the process's peak resident memory.
func buildAndMeasure(args []string) error {
	var r Request
	r.Settings.Dir, r.Settings.Tables = args[0], []loader.TableSpec{{Name: "*"}}
	if len(args) > 1 {
		rows, _ := strconv.Atoi(args[1])
		size, _ := strconv.Atoi(args[2])
		if r = scattered(rows, "").in(args[0], "name", "things.level"); size > 0 {
			large := strings.Repeat("x", size)
			r = generated{rows: rows, row: func(i int) (int, string, int) { return -i, large, 0 }}.in(args[0], "id")
		}
	}
	if _, err := publish(context.Background(), unsynced{blob.OS}, r); err != nil {
		return err
	}
	status, err := os.ReadFile("/proc/self/status")
	fmt.Printf("%s", regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])
	return err
}

func wantPeakUnder(t *testing.T, mebibytes int, args ...string) {
	t.Helper()
	cmd := child(t, "measured", args...)
	cmd.Env = append(cmd.Env, "GOMAXPROCS=8")
	output, _ := cmd.CombinedOutput()
	kibibytes, err := strconv.Atoi(string(output))
	if err != nil {
		t.Fatalf("%s", output)
	}
	if t.Logf("peak: %d MiB", kibibytes>>10); kibibytes>>10 >= mebibytes {
		t.Errorf("want under %d MiB", mebibytes)
	}
}

func TestBuildsStayWithinBoundedMemory(t *testing.T) {
	if slow() || runtime.GOOS != "linux" {
		t.Skip("it needs Linux's /proc, full sizes, and no race detector")
	}
	t.Run("sorting and indexing", func(t *testing.T) { wantPeakUnder(t, 150, t.TempDir(), strconv.Itoa(*sortedRows), "0") })
	t.Run("large records", func(t *testing.T) { wantPeakUnder(t, 150, t.TempDir(), "60", strconv.Itoa(4<<20)) })
	t.Run("many files", func(t *testing.T) {
		w, csv, padding := testworld.New(t), []byte("id,name\n"), strings.Repeat("x", 1000)
		for id := 16_000; id > 0; id-- {
			csv = fmt.Appendf(csv, "%d,%s\n", id, padding)
		}
		w.Write("t.csv", string(csv))
		for i := range 23 {
			check(t, os.Link(w.Path("t.csv"), w.Path(fmt.Sprint("t", i, ".csv"))))
		}
		wantPeakUnder(t, 200, w.Dir) // The files are 370 MiB together.
	})
}

func TestTablesFromFilesBuildInParallel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	r := request(testworld.New(t).Write("a.csv", "id\n1\n").Write("b.csv", "id\n2\n"))
	r.Settings.Tables = []loader.TableSpec{{Name: "*"}}
	fs := &meeting{FS: blob.OS, met: make(chan struct{})}
	_, err := publish(t.Context(), fs, r)
	check(t, err)
}

// meeting holds up the first write until there is a second.
type meeting struct {
	blob.FS
	writes atomic.Int32
	met    chan struct{}
}

func (m *meeting) WriteFile(path string, data []byte, mode os.FileMode) error {
	if m.writes.Add(1) == 2 {
		close(m.met)
	}
	select {
	case <-m.met:
		return m.FS.WriteFile(path, data, mode)
	case <-time.After(time.Minute):
		return os.ErrDeadlineExceeded
	}
}

func TestFourThousandTables(t *testing.T) {
	w, count := testworld.New(t), 4096
	if slow() {
		count = 200
	}
	for i := range count {
		w.Write(fmt.Sprint("t", i, ".csv"), fmt.Sprint("id\n", i, "\n"))
	}
	r := request(w.Settle())
	r.Settings.Tables = []loader.TableSpec{{Name: "*"}}
	d, err := publish(t.Context(), unsynced{blob.OS}, r)
	check(t, err)
	if len(d.Parts) != count {
		t.Fatalf("got %d tables", len(d.Parts))
	}
	for i := 0; i < count; i += 63 {
		if got := contents(t, d, fmt.Sprint("t", i), catalog.Rows); !slices.Equal(got, []string{fmt.Sprintf(`%d {"id":%[1]d}`, i)}) {
			t.Fatalf("table %d has %q", i, got)
		}
	}
}
