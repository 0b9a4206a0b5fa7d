package persist_test

// Package admin is tested here, against running servers.

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/admin"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

func export(t *testing.T, b backend.Backend, path string) string {
	t.Helper()
	var out strings.Builder
	n, err := admin.Export(ctx, b, path, &out)
	check(t, err)
	equal(t, n, strings.Count(out.String(), `{"key"`))
	return regexp.MustCompile(`(?m)^\{"(begin|end)".*\n`).ReplaceAllString(out.String(), "")
}

func importInto(b backend.Backend, file string, overwrite bool) (admin.Summary, error) {
	return admin.Import(ctx, b, must(admin.Parse("file", strings.NewReader(file))), overwrite)
}

func goldRecord(owner, amount string) string {
	return `{"key":"owner/` + owner + `/gold","version":1,"value":` + amount + "}\n"
}

func TestAStoreMovesThroughEveryBackendUnchanged(t *testing.T) {
	t.Parallel()
	file := `{"key":"global/broken","raw":"/wA="}
{"key":"global/empty","raw":""}
{"key":"inbox/a%2Fb/grant/1","version":1,"value":5}
{"key":"keyed/guilds/","version":1,"value":{"Level":2,"Members":null}}
` + goldRecord("a%2Fb", "7")
	testdb.Each(t, testdb.Kinds, func(t *testing.T, db testdb.DB) {
		b := db.Dial(t)
		equal(t, must(importInto(b, file, false)), admin.Summary{Added: 5})
		equal(t, must(importInto(b, file, false)), admin.Summary{Unchanged: 5})
		equal(t, export(t, b, ""), file)
		s := open(t, b, &game, persist.Options{})
		equal(t, gold.Get(s.join("a/b")), 12)
		equal(t, must(guilds.Get(s, "")).Level, 2)
	})
}

func TestAnExportThatHasLostAnyLinesIsRefused(t *testing.T) {
	b := testdb.New(t, "files").Connect(t)
	whole := func() string {
		var out strings.Builder
		must(admin.Export(ctx, b, "", &out))
		return out.String()
	}
	parse := func(lines ...string) ([]admin.Record, error) {
		return admin.Parse("file", strings.NewReader(strings.Join(lines, "")))
	}
	empty := whole()
	must(importInto(b, goldRecord("ann", "1")+goldRecord("bob", "2"), false))
	lines := slices.Collect(strings.Lines(whole()))
	equal(t, len(must(parse(empty, whole()))), 2)
	equal(t, len(must(parse(empty))), 0)
	for i := 1; i < len(lines); i++ {
		says(t, errorOf(parse(lines[:i]...)), "cut short")
		says(t, errorOf(parse(strings.Join(lines[:i], ""), empty)), "cut short")
		says(t, errorOf(parse(lines[i:]...)), "start of the export is missing")
	}
	says(t, errorOf(parse(slices.Delete(lines, 1, 2)...)), "had 2 records and now has 1")
}

func TestChangingARowMustBeAskedFor(t *testing.T) {
	t.Parallel()
	testdb.Each(t, testdb.Kinds, func(t *testing.T, db testdb.DB) {
		b, before := db.Connect(t), goldRecord("ann", "1")+goldRecord("anne", "2")
		must(importInto(b, before, false))
		edited := goldRecord("bob", "3") + goldRecord("ann", "4")
		is(t, errorOf(importInto(b, edited, false)), admin.ErrExists)
		is(t, errorOf(admin.Delete(ctx, b, "")), admin.ErrBadPath)
		is(t, errorOf(admin.Delete(ctx, b, "format")), admin.ErrBadPath)
		is(t, errorOf(admin.Delete(ctx, b, "owner/an")), admin.ErrNotFound)
		equal(t, export(t, b, ""), before)

		equal(t, must(importInto(b, edited, true)), admin.Summary{Added: 1, Replaced: 1})
		equal(t, export(t, b, "owner/ann/"), goldRecord("ann", "4"))
		equal(t, must(admin.Delete(ctx, b, "owner/ann")), 1)
		equal(t, export(t, b, "owner"), goldRecord("anne", "2")+goldRecord("bob", "3"))
	})
}

func TestWhatAServerHoldsCannotBeEdited(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		b := c.Connect(t)
		alone := open(t, c.Dial(t), &game, persist.Options{})
		is(t, errorOf(importInto(b, goldRecord("ann", "1"), true)), persist.ErrHeld)
		alone.close()

		s, _ := c.start()
		ann := s.join("ann")
		check(t, gold.Set(ann, 5), joins.Set(s, 1))
		s.flush()
		is(t, errorOf(importInto(b, goldRecord("bob", "2")+goldRecord("ann", "1"), true)), persist.ErrHeld)
		is(t, errorOf(admin.Delete(ctx, b, "owner/ann")), persist.ErrHeld)
		is(t, errorOf(admin.Delete(ctx, b, "global/joins")), persist.ErrHeld)
		equal(t, export(t, b, "owner"), goldRecord("ann", "5"))

		check(t, ann.Leave(ctx))
		for range 2 {
			must(importInto(b, goldRecord("ann", "8"), true))
			must(importInto(b, goldRecord("ann", "9"), true))
		}
		ann = s.join("ann")
		equal(t, gold.Get(ann), 9)

		// A server that was only paused must not undo an edit when it wakes.
		check(t, gold.Set(ann, 6))
		must(admin.Delete(ctx, &faulty{Backend: b, ahead: 2 * longLease}, "owner/ann"))
		is(t, s.Flush(ctx), persist.ErrDiscarded)
		equal(t, export(t, b, "owner"), "")
	})
}
