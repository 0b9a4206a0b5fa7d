package tempcache_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/remote"
)

func TestPushWritesOnlyWhatIsMissingAndThePointerLast(t *testing.T) {
	o, store := newOrigin(t).build(1), newMemoryStore()
	o.push(store)
	store.takeCalls("")
	o.SetItems(originItems, func(id int) int { return 1 + id/originItems })
	moved := o.warm().push(store)

	calls := slices.DeleteFunc(store.takeCalls("write "), func(call string) bool { return strings.Contains(call, "pushing.") })
	want := regexp.MustCompile(`^\[write manifest\S+ write o\S+temp write o\S+list write manifest\S+ write current]$`)
	if !want.MatchString(fmt.Sprint(calls)) || moved.Files != 3 {
		t.Errorf("got %v, %+v; want the outgoing manifest, then one page, its list, the new manifest and the pointer", calls, moved)
	}
}

func TestPushThatDiesAtAnyCallLeavesAWholeGeneration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, base := newOrigin(t), newMemoryStore()
		for edition := 1; edition <= 3; edition++ {
			o.build(edition).push(base)
		}
		time.Sleep(2 * time.Hour) // So that the next push also collects.
		o.build(4)
		whole := base.clone()
		o.push(whole)
		for calls := range len(whole.takeCalls("")) {
			store := base.clone()
			store.cutAfter(calls)
			want := 3
			if _, err := o.tryPush(store); err == nil {
				want = 4
			} else {
				wantIs(t, err, errStoreDown)
			}
			store.fail(nil)
			wantEditionIn(t, following(t, store), want)

			o.push(store)
			if diff := cmp.Diff(whole.names(), store.names()); diff != "" {
				t.Fatalf("after a death at call %d, the next push left:\n%s", calls, diff)
			}
		}
	})
}

func TestPushToAFullOrSilentStoreSaysSoAndChangesNothing(t *testing.T) {
	for want, fault := range map[string]func(context.Context) error{
		syscall.ENOSPC.Error(): func(context.Context) error { return syscall.ENOSPC },
		"stopped answering":    func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		synctest.Test(t, func(t *testing.T) {
			o, store := newOrigin(t).build(1), newMemoryStore()
			o.push(store)
			store.fail(func(ctx context.Context, call string) error {
				if strings.HasPrefix(call, "write m1.") {
					return fault(ctx)
				}
				return nil
			})
			testworld.WantError(t, errorOf(o.build(2).tryPush(store)), "the test's store: writing m1.", want)
			wantEditionIn(t, following(t, store), 1)
		})
	}
}

// One push brings back a generation whose blobs the other is about to collect.
func TestTwoPushesAtOnceLeaveFollowersOnOneWholeGeneration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, base := newOrigin(t), newMemoryStore()
		for edition := 1; edition <= 3; edition++ {
			o.build(edition).push(base)
		}
		time.Sleep(2 * time.Hour)
		o.build(4)
		other := newOrigin(t).build(1)
		for lag := time.Duration(0); lag <= 12*time.Second; lag += 2 * time.Second {
			store := base.clone()
			follower := open(t, following(t, store))
			store.fail(func(_ context.Context, call string) error {
				if !strings.HasPrefix(call, "open") {
					time.Sleep(time.Second)
				}
				return nil
			})
			var pushes sync.WaitGroup
			var errs [2]error
			pushes.Go(func() { _, errs[0] = o.tryPush(store) })
			pushes.Go(func() { time.Sleep(lag); _, errs[1] = other.tryPush(store) })
			if pushes.Wait(); errors.Join(errs[:]...) != nil {
				t.Fatal(errs)
			}
			time.Sleep(5 * time.Second)
			wantEdition(t, follower, 1, 4)
			wantEditionIn(t, following(t, store), must(editionOf(follower))(t))
			follower.Close()
		}
	})
}

func TestPushThatLosesItsLockWritesNoPointer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store := newOrigin(t).build(1), newMemoryStore()
		o.push(store)
		var claimed atomic.Bool
		store.fail(func(_ context.Context, call string) error {
			if !strings.HasPrefix(call, "write pushing.") {
				time.Sleep(5 * time.Second)
			} else if claimed.Swap(true) {
				return errStoreDown
			}
			return nil
		})
		testworld.WantError(t, errorOf(o.build(2).tryPush(store)), "push again")
		store.fail(nil)
		wantEditionIn(t, following(t, store), 1)
	})
}

func TestPushCollectsOldGenerationsButNotOneThatIsBeingPulled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store := newOrigin(t).build(1), newMemoryStore()
		must(0, store.Write(t.Context(), "index.html", []byte("not ours")))(t)
		first := o.push(store)
		time.Sleep(48 * time.Hour) // Its files are old, though it has only just been replaced.

		once := sync.OnceFunc(func() {
			for edition := 2; edition <= 6; edition++ {
				o.build(edition).push(store)
			}
		})
		store.fail(func(_ context.Context, call string) error {
			if strings.HasPrefix(call, "open m1.") {
				once()
			}
			return nil
		})
		cfg := following(t, nil)
		if pulled := must(tempcache.Pull(t.Context(), cfg, store))(t); pulled.ID != first.ID {
			t.Errorf("the pull ended on %s, not on %s", pulled.ID, first.ID)
		}
		cfg.Offline = true
		wantEditionIn(t, cfg, 1)

		time.Sleep(61 * time.Minute)
		o.push(store)
		want := append(o.Cached("*.????????????????*"), "current", "index.html") // The cache too keeps three.
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), store.names()); diff != "" {
			t.Errorf("an hour later:\n%s", diff)
		}
	})
}

func TestPushRefusesWhatWouldSpoilAFleet(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(o origin) origin
		want    string
	}{
		"no cache": {func(o origin) origin { return o }, "run `tempcache warm` first"},
		"one server's cache": {func(o origin) origin {
			o.Write("Server.ini", "[SERVER1]\nMap=1\n")
			o.cfg.Server = 1
			o.build(2)
			o.cfg.Server = 0
			return o
		}, "was made for one server"},
		"a whole cache that one server has refreshed": {func(o origin) origin {
			o.build(1).Write("Server.ini", "[SERVER1]\nMap=1\n")
			o.cfg.Server = 1
			o.build(2)
			o.cfg.Server = 0
			return o
		}, "was made for one server"},
		"a missing blob": {func(o origin) origin {
			o.build(2).Remove("_temp/" + o.Cached("m2.*")[0])
			return o
		}, "not whole"},
		"a damaged blob": {func(o origin) origin {
			o.build(2).Damage("m1.*", testworld.FlipLastBit)
			return o
		}, "not whole"},
		"a fresh build of half a table": {func(o origin) origin {
			o.Items(originItems/2, 2)
			return o.warm()
		}, `"objects" would go from 12 to 6`},
	} {
		t.Run(name, func(t *testing.T) {
			store := newMemoryStore()
			newOrigin(t).build(1).push(store)
			testworld.WantError(t, errorOf(c.prepare(newOrigin(t)).tryPush(store)), c.want)
			wantEditionIn(t, following(t, store), 1)
		})
	}
}

func TestPushTakesARemovalThatWasAcceptedOrRolledBackTo(t *testing.T) {
	o, store := newOrigin(t).build(1), newMemoryStore()
	o.Items(100, 1)
	o.warm().push(store)
	must(tempcache.Rollback(t.Context(), o.cfg))(t)
	o.push(store)
	follower := open(t, following(t, store))
	wantIs(t, errorOf(items(t, follower).Get(100)), tempcache.ErrNotFound)

	fresh := newOrigin(t)
	fresh.Items(2, 7)
	wantIs(t, errorOf(fresh.warm().tryPush(store)), tempcache.ErrRemoval)
	fresh.cfg.AcceptRemovals = true
	fresh.push(store)
	must(follower.Reload(t.Context()))(t)
	wantItem(t, items(t, follower), 2, 7)
}

func TestPushLeavesOthersFoldersAlone(t *testing.T) {
	o, other := newOrigin(t).build(1), newOrigin(t).build(2)
	testworld.WantError(t, errorOf(o.tryPush(remote.Folder(other.Path("_temp")))), "is a cache folder")
	other.Write("current", "somebody's notes")
	testworld.WantError(t, errorOf(o.tryPush(remote.Folder(other.Dir))), "--force replaces it")
	if got := other.Read("current"); got != "somebody's notes" {
		t.Errorf("it now holds %q", got)
	}
	must(tempcache.Push(t.Context(), o.cfg, remote.Folder(other.Dir), tempcache.PushOptions{Force: true}))(t)
	wantEditionIn(t, following(t, remote.FS{Files: os.DirFS(other.Dir)}), 1)
}
