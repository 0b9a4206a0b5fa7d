package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/loader"
)

// A fetcher is a database that can be asked for rows as a game without a cache would ask.
type fetcher interface {
	PrepareFetch(ctx context.Context, table string, columns []string) (func(values ...any) error, error)
}

// fromSource measures what a game without the cache would do. It leaves out a
// database that cannot be asked for one key, since a scan would flatter the cache.
func (m *meter) fromSource() error {
	world, err := settings.Load(m.source.Settings())
	if err != nil {
		return err
	}
	if m.part.name == catalog.MapsPart {
		return m.fromMapFiles(world.Maps)
	}

	db, err := world.Connect(m.ctx)
	if err != nil {
		return err
	} else if db != nil {
		defer db.Close()
	}
	tables, err := world.Tables(m.ctx, db)
	i := slices.IndexFunc(tables, func(t settings.Table) bool { return t.Name == m.part.name && t.Err == nil })
	if i < 0 {
		return errors.Join(fmt.Errorf("the source of %s has gone", m.part.name), err)
	}
	table := tables[i]
	if !table.InDatabase {
		return m.fromFile(table)
	}
	fetcher, ok := db.(fetcher)
	if !ok || len(m.part.columns) == 0 {
		return nil
	}
	fetch, err := fetcher.PrepareFetch(m.ctx, table.From, m.part.columns)
	return m.measure("source", table.Kind+", a prepared SELECT", 1, func() (reader, error) {
		return func(i int) error { return fetch(m.part.samples[i].Values()...) }, err
	})
}

func (m *meter) fromMapFiles(maps settings.Maps) error {
	if maps.Source == nil {
		return errors.New("the map files have gone")
	}
	list, err := maps.Source.List(m.ctx)
	files := make(map[int]loader.MapFiles, len(list))
	for _, f := range list {
		files[f.ID] = f
	}
	parse := func(i int) error {
		_, err := maps.Source.Read(m.ctx, files[m.part.id(i)])
		return err
	}
	return m.measure("source", "map files, parsed", 1, func() (reader, error) { return parse, err })
}

// fromFile times how long it takes to read as far as each row, since a file
// has no index. For a large file it goes by the pace at its start.
func (m *meter) fromFile(table settings.Table) error {
	stage := Stage{Name: "source", What: table.Kind + ", read up to the row"}
	var timings []float64
	for start := time.Now(); len(timings) == 0 || time.Since(start) < m.each && len(timings) < mostTimings; {
		s := &arrivals{began: now(), patience: 2 * m.each, stride: max(m.part.count/mostTimings, 1)}
		err := table.Read(m.ctx, table.Request, s)
		if timings = append(timings, s.timings...); errors.Is(err, errEnough) {
			stage.What += " (extrapolated)"
			pace := float64(now().Sub(s.first)) / float64(s.rows)
			for row := s.rows; row < m.part.count; row += s.stride {
				timings = append(timings, s.timings[0]+pace*float64(row))
			}
			break
		} else if err != nil {
			return err
		} else if s.rows == 0 {
			return fmt.Errorf("the source of %s has been emptied", m.part.name)
		}
	}
	stage.Latency = summarize(timings)
	m.stages = append(m.stages, stage)
	return nil
}

var errEnough = errors.New("enough rows have been timed")

// arrivals is a loader.Sink that notes when every stride'th row comes.
type arrivals struct {
	began, first time.Time
	patience     time.Duration // from the first row
	stride, rows int
	timings      []float64
}

func (a *arrivals) Start(loader.Header) error {
	a.rows, a.timings = 0, nil
	return nil
}

func (a *arrivals) Add([]loader.Value) error {
	if a.rows++; a.rows == 1 {
		a.first = now()
	} else if (a.rows-1)%a.stride != 0 {
		return nil
	} else if now().Sub(a.first) > a.patience {
		return errEnough
	}
	a.timings = append(a.timings, float64(now().Sub(a.began)))
	return nil
}

func (a *arrivals) Problem(err error) error { return err }
