package tempcache_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

func rowCount(t testing.TB, cache *tempcache.Cache, table string) (count int) {
	t.Helper()
	wantIs(t, cache.View(func(s *tempcache.Snapshot) error {
		info, err := s.Table(table)
		count = info.Records
		return err
	}), nil)
	return count
}

// without returns prices for SetItems that leave out the ids from first to last.
func without(first, last int) func(id int) int {
	return func(id int) int {
		if first <= id && id <= last {
			return -1
		}
		return 5
	}
}

func TestOnlyALargeRemovalNeedsAccepting(t *testing.T) {
	for name, c := range map[string]struct {
		rows, first, last int
		refusal           string
	}{
		"three of four":    {4, 1, 3, ""},
		"a fifth":          {100, 1, 20, ""},
		"over a fifth":     {100, 1, 21, "21 of 100 rows (1, 2, 3, 4, 5, ...)"},
		"the only row":     {1, 1, 1, "1 of 1 row (1)"},
		"all but a header": {100, 1, 100, "100 of 100 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := testworld.New(t).Items(c.rows, 5)
			cache := open(t, tempcache.Config{Dir: w.Dir})
			w.SetItems(c.rows, without(c.first, c.last))
			_, err := cache.Reload(t.Context())
			if c.refusal != "" {
				wantIs(t, err, tempcache.ErrRemoval)
				testworld.WantError(t, err, c.refusal, "--accept-removals")
				wantIs(t, errorOf(tempcache.Open(t.Context(), tempcache.Config{Dir: w.Dir})), tempcache.ErrRemoval)
				stale := open(t, tempcache.Config{Dir: w.Dir, StaleOK: true})
				if rowCount(t, cache, "objects") != c.rows || rowCount(t, stale, "objects") != c.rows || stale.Stats().Stale == "" {
					t.Error("the refusal lost rows")
				}
				_, err = cache.AcceptRemovals(t.Context())
			}
			if left := rowCount(t, cache, "objects"); err != nil || left != c.rows-(c.last-c.first+1) {
				t.Errorf("%d rows are left: %v", left, err)
			}
		})
	}
}

func TestMostOfTheMapsGoingMissingIsRefused(t *testing.T) {
	t.Parallel()
	w := testworld.New(t).Maps(6)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	for id := 2; id <= 6; id++ {
		w.RemoveMap(id)
	}
	testworld.WantError(t, errorOf(cache.Reload(t.Context())), "5 of 6 maps (2, 3, 4, 5, 6)")
	enter(t, cache, 6)
	if accepted := open(t, tempcache.Config{Dir: w.Dir, AcceptRemovals: true}); len(accepted.MapIDs()) != 1 {
		t.Errorf("got %v", accepted.MapIDs())
	}
}

func TestAnEditorThatKeepsItsFileOpenHoldsUpNothing(t *testing.T) {
	t.Parallel()
	w := testworld.New(t).Items(100, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	f := must(os.OpenFile(w.Path("objects.csv"), os.O_RDWR, 0))(t)
	defer f.Close()
	w.SetItems(100, without(40, 50))
	wantChanges(t, cache, "objects: 11 removed")
}

func TestAFileCutInMidRowIsNotPublished(t *testing.T) {
	t.Parallel()
	w := testworld.New(t).Items(100, 25000)
	whole := w.Read("objects.csv")
	cache := open(t, tempcache.Config{Dir: w.Dir})
	cut, _, _ := strings.Cut(whole, "000\n99,")
	w.Write("objects.csv", cut)
	testworld.WantError(t, errorOf(cache.Reload(t.Context())), "cut off in mid-row", "2 of 100 rows (99, 100)")
	wantItem(t, items(t, cache), 98, 25000)

	// An editor that drops the last line break along with the last row has cut nothing.
	shorter, _, _ := strings.Cut(whole, "\n100,")
	w.Write("objects.csv", shorter)
	wantChanges(t, cache, "objects: 1 removed")
}

// TestAnUploadIsNeverPublishedHalfDone uploads a file whose first row has changed, while maps keep the watcher busy.
func TestAnUploadIsNeverPublishedHalfDone(t *testing.T) {
	const rows = 1000
	for name, c := range map[string]struct {
		cuts     func(text string) []int
		stall    time.Duration
		keptOpen bool
	}{
		"small gaps":                {func(s string) []int { return []int{len(s) / 4, len(s) / 2, len(s) * 7 / 8, len(s) * 15 / 16} }, 100 * time.Millisecond, false},
		"a stall between rows":      {func(s string) []int { return []int{strings.Index(s, "\n950,") + 1} }, time.Second, false},
		"a stall in the last value": {func(s string) []int { return []int{len(s) - 4} }, time.Second, false},
		"a stall before any bytes":  {func(string) []int { return []int{0} }, time.Second, true},
		"a long stall":              {func(s string) []int { return []int{strings.Index(s, "\n999,") + 1} }, 3 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.keptOpen && runtime.GOOS != "linux" {
				t.Skip("only Linux tells that a file is open for writing")
			}
			t.Parallel()
			w := testworld.New(t).Maps(1).Items(rows, 25000)
			text := strings.Replace(w.Read("objects.csv"), "1,item 1 at 25000,25000", "1,item 1 at 7,7", 1)
			var reported atomic.Pointer[string]
			cache := open(t, tempcache.Config{Dir: w.Dir, Watch: true, OnReload: func(changes tempcache.Changes, _ error) {
				if d, changed := changes.Tables["objects"]; changed && fmt.Sprint(d.Added, d.Changed, d.Removed) != "[] [1] []" {
					reported.Store(new(changes.String()))
				}
			}})

			f, at, longest := must(os.Create(w.Path("objects.csv")))(t), 0, time.Duration(0)
			for i, cut := range append(c.cuts(text), len(text)) {
				began := time.Now()
				if i > 0 {
					w.SetMap(1, testworld.Map(1, i+1))
					time.Sleep(c.stall)
				}
				if i > 0 && !c.keptOpen {
					f = must(os.OpenFile(w.Path("objects.csv"), os.O_WRONLY|os.O_APPEND, 0))(t)
				}
				must(f.WriteString(text[at:cut]))(t)
				if at, longest = cut, max(longest, time.Since(began)); !c.keptOpen || at == len(text) {
					wantIs(t, f.Close(), nil)
				}
			}
			eventually(t, "the upload is read", func() bool {
				return must(items(t, cache).Get(1))(t).Price == 7 && rowCount(t, cache, "objects") == rows
			})
			if half := reported.Load(); half != nil && longest > 2*time.Second && !c.keptOpen {
				t.Skip("the machine paused for as long as a finished upload would")
			} else if half != nil {
				t.Errorf("half of it was published: %s", *half)
			}
		})
	}
}

func TestAReloadDuringAnImportWaitsForItsEnd(t *testing.T) {
	t.Parallel()
	const rows, batch = 2000, 100
	cfg := tempcache.Config{Dir: t.TempDir(), MySQL: testenv.SharedMySQL(t).NewDatabase(t)}
	db := must(sql.Open("mysql", cfg.MySQL))(t)
	defer db.Close()
	insert := func(from, to int, pause time.Duration) {
		for ; from < to; from += batch {
			var values []string
			for id := from + 1; id <= from+batch; id++ {
				values = append(values, fmt.Sprintf("(%d, 'item %[1]d at 5', 5)", id))
			}
			time.Sleep(pause)
			must(db.Exec("INSERT INTO objects VALUES " + strings.Join(values, ",")))(t)
		}
	}
	must(db.Exec("CREATE TABLE objects (id INT PRIMARY KEY, name TEXT, price INT)"))(t)
	insert(0, rows, 0)
	cache := open(t, cfg)

	for _, imported := range []int{rows * 7 / 20, rows * 17 / 20} { // The second would pass for a small removal.
		must(db.Exec("TRUNCATE objects"))(t)
		insert(0, imported, 0)
		var rest sync.WaitGroup
		rest.Go(func() { insert(imported, rows, 150*time.Millisecond) })
		wantChanges(t, cache, "nothing changed")
		rest.Wait()
	}

	must(db.Exec("TRUNCATE objects"))(t)
	cfg.Inspect = true
	if got := rowCount(t, open(t, cfg), "objects"); got != 0 {
		t.Errorf("a tool saw %d rows", got)
	}
	wantIs(t, errorOf(cache.Reload(t.Context())), tempcache.ErrRemoval)
	if got := rowCount(t, open(t, tempcache.Config{Dir: cfg.Dir, Offline: true}), "objects"); got != rows {
		t.Errorf("%d rows are left", got)
	}
}

func TestValidateRefusesAGenerationBeforeAnybodySeesIt(t *testing.T) {
	w, tooDear := testworld.New(t).Maps(1).Items(3, 5), errors.New("too dear")
	var kept *tempcache.Table[item]
	cfg := tempcache.Config{Dir: w.Dir, Validate: func(s *tempcache.Snapshot) (err error) {
		if kept, err = tempcache.Bind[item](s, "objects"); err == nil && must(kept.Get(1))(t).Price > 10 {
			err = tooDear
		}
		return errors.Join(err, errorOf(s.Map(1)))
	}}
	cache := open(t, cfg)
	testworld.WantError(t, errorOf(kept.Get(1)), "after its View had returned")

	w.Items(3, 11)
	wantIs(t, errorOf(cache.Reload(t.Context())), tooDear)
	wantIs(t, errorOf(tempcache.Open(t.Context(), cfg)), tooDear)
	wantItem(t, items(t, cache), 1, 5)
	wantItem(t, items(t, open(t, tempcache.Config{Dir: w.Dir, Offline: true})), 1, 5)
}

func TestEditsThatTheWatcherSeesTogetherGoInTogether(t *testing.T) {
	t.Parallel()
	w := testworld.New(t).Items(2, 5).Write("loot.csv", "id,item:int\n1,1\n")
	var refusals atomic.Int32
	cache := open(t, tempcache.Config{
		Dir: w.Dir, Watch: true, Tables: []tempcache.TableSpec{{Name: "loot"}}, Refs: []string{"loot.item=objects"},
		OnReload: func(_ tempcache.Changes, err error) {
			if err != nil {
				refusals.Add(1)
			}
		},
	})
	hasLoot := func(rows int) func() bool { return func() bool { return rowCount(t, cache, "loot") == rows } }

	w.Write("loot.csv", "id,item:int\n1,3\n2,3\n").SetItems(3, without(1, 1)) // Neither would pass alone.
	eventually(t, "both are read", hasLoot(2))

	refusals.Store(0)
	w.Write("loot.csv", "id,item:int\n1,3\n2,3\n3,4\n")
	eventually(t, "the dangling one is refused", func() bool { return refusals.Load() > 0 })
	w.Items(4, 5)
	eventually(t, "it comes in with what it lacked", hasLoot(3))
}

func TestEachPartKeepsTheOutcomeOfItsLastReload(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 5).Write("npcs.csv", "id,ai\n1,1\n")
	cache := open(t, tempcache.Config{Dir: w.Dir})
	want := func(want string, parts ...string) {
		t.Helper()
		_, _ = cache.Reload(t.Context(), parts...)
		var got []string
		for _, p := range cache.Status() {
			if p.Error != "" {
				got = append(got, p.Name+" wrong")
			} else if p.HeldUp {
				got = append(got, p.Name+" held")
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("got %+v, want %s", cache.Status(), want)
		}
	}
	w.Write("objects.csv", "id,name,price\n1,a,x\n").Write("npcs.csv", "id,ai\n1,x\n")
	want("maps held, npcs wrong, objects wrong")
	want("npcs wrong, objects wrong", "maps")
	w.Items(1, 5)
	want("npcs wrong", "objects")
	w.Write("Server.ini", "[TEMPCACHE]\nTabel=x")
	want(" wrong, maps held, npcs wrong, objects held")
	w.Write("npcs.csv", "id,ai\n1,1\n").Remove("Server.ini")
	want("")
}
