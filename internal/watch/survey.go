package watch

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
)

// These stand beside the real parts. No table can have such a name.
const (
	settingsPart = " settings"

	// DatabasePart stands for the tables of a local database, which is a file.
	DatabasePart = " database"
)

// A result is the state of a world's files at one moment.
type result struct {
	stamps  map[string]uint64 // by part
	folders []string
	files   []string // that a link may replace
}

// survey stamps an error like any other state, so that a reload reports it, once.
// While the settings cannot be read, the other parts are taken to be as they were seen.
func survey(ctx context.Context, given settings.Given, seen map[string]uint64) result {
	r := result{stamps: map[string]uint64{}, folders: []string{given.Dir}}
	world, err := settings.Load(given)
	var tables []settings.Table
	if err == nil {
		r.folders = world.Folders()
		tables, err = world.Tables(ctx, nil)
	}
	if err != nil {
		maps.Copy(r.stamps, seen)
		r.stamps[settingsPart] = sum(err)
		return r
	}

	r.stamps[settingsPart] = sum(fmt.Sprintf("%#v", world.References)) // Their String leaves out the options.
	for _, t := range tables {
		if len(t.Paths) > 0 || t.Err != nil {
			state, err := build.TableFiles(world, t).State()
			r.stamps[t.Name] = sum(state.Sum, err, t.Err)
		}
		if len(t.Paths) == 1 {
			r.files = append(r.files, t.Paths...)
		}
	}
	if files := world.DatabaseFiles(); len(files) > 0 {
		r.stamps[DatabasePart] = databaseSum(append(slices.Clip(files), world.Path())) // Server.ini shapes its tables.
	}
	r.surveyMaps(ctx, world)
	slices.Sort(r.folders)
	r.folders = slices.Compact(r.folders)
	return r
}

// databaseSum leaves out what SQLite's readers touch: change times, and an empty log.
func databaseSum(paths []string) uint64 {
	var facts []any
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			facts = append(facts, info.Size(), info.ModTime().UnixNano())
		}
	}
	return sum(facts...)
}

func (r *result) surveyMaps(ctx context.Context, world *settings.World) {
	list, err := build.ListMaps(ctx, world.Maps.Source)
	total := sum(err, world.StartMaps, world.Served)
	folders := map[string]bool{}
	for _, m := range list {
		for _, path := range m.Paths {
			folders[filepath.Dir(path)] = true
		}
		if world.Served.Has(m.ID) {
			state, _ := build.MapFiles(world.Maps.Source, m).State() // A missing file makes it zero, which is a change too.
			total = total*31 + uint64(state.Sum) + uint64(m.ID)
		}
	}
	r.stamps[catalog.MapsPart], r.folders = total, slices.AppendSeq(r.folders, maps.Keys(folders))
}

func sum(facts ...any) uint64 { return xxhash.Sum64(fmt.Appendln(nil, facts...)) }
