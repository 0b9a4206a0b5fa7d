package build

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A build does not remember where each row came from. When it must name a few,
// it reads the table again.

// A finder is the loader.Sink that looks for the places of some keys.
type finder struct {
	rowReader
	places map[string][]string // by key; the first few

	// samples has, for the first rows, a hash of each of the first columns.
	samples [][sampleColumns]uint64
}

const (
	mostPlaces    = 3
	sampleRows    = 200_000
	sampleColumns = 8
)

// find leaves out whatever it cannot read. The message is only less precise for that.
func find(ctx context.Context, source settings.Table, keys []string) *finder {
	f := &finder{rowReader: rowReader{source: source}, places: map[string][]string{}}
	for _, key := range keys {
		f.places[key] = nil
	}
	_ = recovering(func() error { return source.Read(ctx, source.Request, f) })
	return f
}

func (f *finder) Start(h loader.Header) error {
	for key := range f.places {
		f.places[key] = nil
	}
	f.samples = nil
	return f.start(h)
}

func (f *finder) Add(row []loader.Value) error {
	key, record, err := f.encode(row)
	if key == nil {
		return err
	}
	if at, wanted := f.places[string(key)]; wanted && len(at) < mostPlaces && f.header.Where != nil {
		f.places[string(key)] = append(at, f.header.Where(-1))
	}
	if len(f.samples) < sampleRows {
		var sample [sampleColumns]uint64
		for i := range min(sampleColumns, len(row)) {
			value, _ := f.Schema.AppendKey(nil, record, []int{i})
			sample[i] = xxhash.Sum64(value)
		}
		f.samples = append(f.samples, sample)
	}
	return nil
}

// likelyKey returns the fewest columns, of at most three, that tell the sampled
// rows apart. It tries those first that start with the present key.
func (f *finder) likelyKey() []int {
	var usable []int
	for i := range min(sampleColumns, len(f.Schema.Columns)) {
		if kind := f.Schema.Columns[i].Kind; kind.CanKey() && !kind.IsFloat() && !slices.Contains(f.Key, i) {
			usable = append(usable, i)
		}
	}
	var candidates [][]int
	for _, a := range usable {
		candidates = append(candidates, append(slices.Clip(f.Key), a))
	}
	for i, a := range usable {
		for _, b := range usable[i+1:] {
			candidates = append(candidates, append(slices.Clip(f.Key), a, b))
		}
	}
	if i := slices.IndexFunc(candidates, f.unique); i >= 0 {
		return candidates[i]
	}
	return nil
}

func (f *finder) unique(columns []int) bool {
	if slices.Max(columns) >= sampleColumns {
		return false
	}
	seen := map[uint64]bool{}
	for _, sample := range f.samples {
		var sum uint64
		for _, i := range columns {
			sum = sum*0x9e3779b97f4a7c15 + sample[i]
		}
		if seen[sum] {
			return false
		}
		seen[sum] = true
	}
	return true
}

// placesOf returns where some rows of a table are, if it comes from files.
func (d *Draft) placesOf(ctx context.Context, table string, keys []string) map[string][]string {
	if t := findTable(d.tables, table); t != nil && len(t.Paths) > 0 && d.wants(table) {
		return find(ctx, *t, keys).places
	}
	return nil
}

// repeats is the rows whose key an earlier row has.
type repeats struct {
	count int
	keys  []string // the first few
}

func (r *repeats) add(key []byte) {
	if r.count++; len(r.keys) < 3 && !slices.Contains(r.keys, string(key)) {
		r.keys = append(r.keys, string(key))
	}
}

// explainRepeats names a few, and then the key that the table seems to have.
func (w *tableWriter) explainRepeats() (problems loader.Problems) {
	f := find(w.ctx, w.source, w.repeats.keys)
	column := w.Spell(w.Key)
	for _, key := range w.repeats.keys {
		if at := f.places[key]; len(at) > 1 {
			problems.Add(fmt.Errorf("%s: %s: %v is also at %s", at[1], column, layout.Key(key), at[0]))
		} else {
			problems.Add(fmt.Errorf("%s: %s: more than one row has %v", w.source.Origin, column, layout.Key(key)))
		}
	}

	advice := fmt.Sprintf("If rows may share it, say --table %s,id=none and --index %[1]s.%s", w.source.Name, column)
	if own := strings.ToLower(strings.Join(w.header.Key, "+")); own != "" && own != column {
		advice = fmt.Sprintf("The table's own key is %s; say --table %s,id=%[1]s", own, w.source.Name)
	} else if f.encoder != nil {
		if likely := f.likelyKey(); likely != nil {
			advice = fmt.Sprintf("If rows may share it, the real key seems to be %s; say --table %s,id=%[1]s", w.Spell(likely), w.source.Name)
		}
	}
	problems.Add(fmt.Errorf("%s: the key %s is repeated in %s. %s", w.source.Origin, column, plural(w.repeats.count, "row"), advice))
	return problems
}
