package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// fromSource measures what a game without the cache would do.
func (m *meter) fromSource(cfg tempcache.Config) error {
	world, err := loader.Locate(cfg.Sources())
	if err != nil {
		return err
	}
	if m.part.name == build.MapsPart {
		return m.fromMapFiles(world.Maps)
	}

	source, err := world.OpenTables(m.ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	var table loader.Table
	if i := slices.IndexFunc(world.Tables, func(t loader.TableSpec) bool { return t.Name == m.part.name }); i >= 0 {
		table, err = source.Find(world.Tables[i])
	}
	if table == nil {
		return errors.Join(fmt.Errorf("the source of %s has gone", m.part.name), err)
	}
	fetcher, ok := table.(loader.RowFetcher)
	if !ok {
		return m.fromCSV(table)
	}
	fetch, err := fetcher.PrepareFetch(m.ctx)
	return m.measure("source", "MySQL, a prepared SELECT", 1, func() (func(int) error, error) { return fetch, err })
}

func (m *meter) fromMapFiles(source loader.MapSource) error {
	if source == nil {
		return errors.New("the map files have gone")
	}
	list, err := source.List(m.ctx)
	files := make(map[int]loader.MapFiles, len(list))
	for _, f := range list {
		files[f.ID] = f
	}
	parse := func(id int) error {
		_, err := source.Read(m.ctx, files[id])
		return err
	}
	return m.measure("source", "map files, parsed", 1, func() (func(int) error, error) { return parse, err })
}

// fromCSV times how long it takes to read as far as each record, since a CSV
// file has no index. For a large file it goes by the pace at its start.
func (m *meter) fromCSV(table loader.Table) error {
	stage := Stage{Name: "source", What: "CSV, read up to the row"}
	var timings []float64
	for start := time.Now(); len(timings) == 0 || time.Since(start) < m.each && len(timings) < mostTimings; {
		ctx, cancel := context.WithTimeout(m.ctx, 2*m.each)
		s := &arrivals{scratch: m.scratch, began: time.Now(), stride: max(m.part.count/mostTimings, 1)}
		_, err := table.Read(ctx, s)
		cancel()
		timings = append(timings, s.timings...)
		if errors.Is(err, context.DeadlineExceeded) && m.ctx.Err() == nil {
			stage.What += " (extrapolated)"
			if s.rows == 0 { // It is still being sorted.
				stage.What = "CSV, read up to the row (at least)"
			}
			pace := float64(time.Since(s.began)) / float64(max(s.rows, 1))
			for row := s.rows; row < m.part.count; row += s.stride {
				timings = append(timings, pace*float64(min(row, s.rows*m.part.count)+1))
			}
			break
		} else if err != nil {
			return err
		}
	}
	stage.Latency = summarize(timings)
	m.stages = append(m.stages, stage)
	return nil
}

// arrivals is a loader.Sink that notes when every stride'th record comes.
type arrivals struct {
	scratch      string
	began        time.Time
	stride, rows int
	timings      []float64
}

func (a *arrivals) Start(*layout.Schema) error {
	a.rows, a.timings = 0, nil
	return nil
}

func (a *arrivals) Add(int, []byte) error {
	if a.rows%a.stride == 0 {
		a.timings = append(a.timings, float64(time.Since(a.began)))
	}
	a.rows++
	return nil
}

func (a *arrivals) Scratch() (loader.Scratch, error) { return os.CreateTemp(a.scratch, "sort") }
