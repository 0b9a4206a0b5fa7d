package tempcache_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/loader"
)

// A keyedRow is keyed by A, by A and B, or by nothing. It has an index on Tag and B.
type keyedRow[K any] struct {
	A    K
	B    string
	Tag  *K
	Edit int // changes whenever the row is written, so that a stale copy shows
}

func (r keyedRow[K]) String() string {
	if r.Tag == nil {
		return fmt.Sprintf("{%#v %q NULL %d}", r.A, r.B, r.Edit)
	}
	return fmt.Sprintf("{%#v %q %#v %d}", r.A, r.B, *r.Tag, r.Edit)
}

type keyPair[K any] struct {
	First K
	B     string
}

// A keyType is what the model needs to know of one type of key.
type keyType[K comparable] struct {
	values    *rapid.Generator[K]
	compare   func(a, b K) int
	hasPrefix func(k, start K) bool   // nil unless it is text
	unordered bool                    // its values do not sort as they are stored, so Range must refuse them
	stored    func([]keyedRow[K]) any // nil to store the rows as they are
}

func ordered[K cmp.Ordered](values *rapid.Generator[K]) keyType[K] {
	return keyType[K]{values: values, compare: cmp.Compare[K]}
}

func spelledWith(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3), func(s []string) string { return strings.Join(s, "") })
}

var oddText = spelledWith("a", "A", "\x00", "\x01", " ", "é", "\U0010ffff", "7", "/")

// An element's names are not in the order of its numbers.
type element uint8

var elementNames = []string{"water", "fire", "earth", "air"}

func (e element) MarshalText() ([]byte, error) { return []byte(elementNames[e]), nil }

func (e *element) UnmarshalText(name []byte) error {
	i := slices.Index(elementNames, string(name))
	if i < 0 {
		return fmt.Errorf("there is no element %q", name)
	}
	*e = element(i)
	return nil
}

func TestKeysGroupsAndIndexesAgreeWithASortedSlice(t *testing.T) {
	// Each check is several builds. Give -rapid.checks for a longer search.
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		wantIs(t, checks.Value.Set("5"), nil) // -short runs a fifth of them.
		defer func() { wantIs(t, checks.Value.Set(checks.DefValue), nil) }()
	}
	text := keyType[string]{values: oddText, compare: strings.Compare, hasPrefix: strings.HasPrefix}
	bytes := text
	bytes.values = spelledWith("a", "\x00", "\x01", "\xfe", "\xff")
	bytes.stored = func(rows []keyedRow[string]) any {
		stored := make([]keyedRow[[]byte], len(rows))
		for i, r := range rows {
			if stored[i] = (keyedRow[[]byte]{A: []byte(r.A), B: r.B, Edit: r.Edit}); r.Tag != nil {
				stored[i].Tag = new([]byte(*r.Tag))
			}
		}
		return stored
	}
	const year10000 = 253402300800
	times := rapid.Map(rapid.Int64Range(-1e10, year10000-1), func(s int64) time.Time { return time.Unix(s, 0).UTC() })

	for name, test := range map[string]func(*testing.T){
		"int": ordered(rapid.Int()).test, "int8": ordered(rapid.Int8()).test, "int16": ordered(rapid.Int16()).test,
		"int32": ordered(rapid.Int32()).test, "int64": ordered(rapid.Int64()).test,
		"uint8": ordered(rapid.Uint8()).test, "uint16": ordered(rapid.Uint16()).test,
		"uint32": ordered(rapid.Uint32()).test, "uint64": ordered(rapid.Uint64()).test,
		"float32": ordered(rapid.Float32Range(-math.MaxFloat32, math.MaxFloat32)).test,
		"float64": ordered(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64)).test,
		"text":    text.test, "bytes": bytes.test,
		"bool": keyType[bool]{values: rapid.Bool(), compare: func(a, b bool) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }}.test,
		"time": keyType[time.Time]{values: times, compare: time.Time.Compare}.test,
		"enum": keyType[element]{
			values:    rapid.SampledFrom([]element{0, 1, 2, 3}),
			compare:   func(a, b element) int { return cmp.Compare(elementNames[a], elementNames[b]) },
			unordered: true,
		}.test,
	} {
		t.Run(name, test)
	}
}

func (k keyType[K]) test(t *testing.T) {
	for _, key := range []string{"a", "a+b", "none"} {
		t.Run(key, func(outer *testing.T) {
			rapid.Check(outer, func(t *rapid.T) {
				m := &keyModel[K]{keyType: k, t: t, key: key}
				m.run(outer.TempDir())
			})
		})
	}
}

// A keyModel is a table as a plain slice, in key order.
type keyModel[K comparable] struct {
	keyType[K]
	t     *rapid.T
	key   string
	as    []K // all that A and Tag are drawn from, so that rows share them and reads find them hot
	bs    []string
	rows  []keyedRow[K]
	edits int
}

func (m *keyModel[K]) run(dir string) {
	t := m.t
	if m.key == "a" { // Outside a database, an empty key is taken for a forgotten one.
		m.values = m.values.Filter(func(k K) bool { return any(k) != "" })
	}
	m.as, m.bs = rapid.SliceOfN(m.values, 4, 12).Draw(t, "as"), rapid.SliceOfN(oddText, 2, 3).Draw(t, "bs")
	for range rapid.IntRange(0, 16).Draw(t, "rows") {
		m.put()
	}
	source := loader.Slices{"rows": m.source()}
	cache, err := tempcache.Open(t.Context(), tempcache.Config{
		Dir: dir, Sources: []tempcache.Source{source}, RecordsPerFile: rapid.IntRange(2, 8).Draw(t, "records per file"),
		Tables: []tempcache.TableSpec{{Name: "rows", IDColumn: m.key}}, Indexes: []string{"rows.tag+b"},
	})
	m.check(err)
	defer cache.Close()

	m.compareWith(cache)
	for range 3 {
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			if len(m.rows) > 0 && rapid.Bool().Draw(t, "remove") {
				i := rapid.IntRange(0, len(m.rows)-1).Draw(t, "position")
				m.rows = slices.Delete(m.rows, i, i+1)
			} else {
				m.put()
			}
		}
		source["rows"] = m.source()
		_, err := cache.AcceptRemovals(t.Context())
		m.check(err)
		m.compareWith(cache)
	}
	m.check(cache.View(func(s *tempcache.Snapshot) error {
		m.compareWith(s)
		return nil
	}))
}

func (m *keyModel[K]) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// put adds a row, or replaces the one with its key.
func (m *keyModel[K]) put() {
	m.edits++
	a := rapid.SampledFrom(m.as)
	r := keyedRow[K]{a.Draw(m.t, "a"), rapid.SampledFrom(m.bs).Draw(m.t, "b"), rapid.Ptr(a, true).Draw(m.t, "tag"), m.edits}
	i, found := slices.BinarySearchFunc(m.rows, r, m.byKey)
	if m.key == "none" {
		i, found = rapid.IntRange(0, len(m.rows)).Draw(m.t, "position"), false
	}
	if found {
		m.rows[i] = r
	} else {
		m.rows = slices.Insert(m.rows, i, r)
	}
}

func (m *keyModel[K]) byKey(x, y keyedRow[K]) int {
	if m.key == "a" {
		return m.compare(x.A, y.A)
	}
	return m.byPair(keyPair[K]{x.A, x.B}, keyPair[K]{y.A, y.B})
}

func (m *keyModel[K]) byPair(x, y keyPair[K]) int {
	return cmp.Or(m.compare(x.First, y.First), cmp.Compare(x.B, y.B))
}

// source returns the rows, out of order unless their order is their key.
func (m *keyModel[K]) source() any {
	rows := slices.Clone(m.rows)
	if m.key != "none" {
		rows = rapid.Permutation(rows).Draw(m.t, "order")
	}
	if m.stored != nil {
		return m.stored(rows)
	}
	return rows
}

// compareWith reads every row and group, which also leaves them hot for the next reload.
func (m *keyModel[K]) compareWith(w tempcache.World) {
	type row = keyedRow[K]
	pairs := ordering[keyPair[K], row]{t: m.t, compare: m.byPair, unordered: m.unordered, hasPrefix: func(k, start keyPair[K]) bool {
		return k.First == start.First && strings.HasPrefix(k.B, start.B)
	}}
	for _, a := range m.as {
		for _, b := range m.bs {
			pairs.probes = append(pairs.probes, keyPair[K]{a, b})
		}
	}
	singles := ordering[K, row]{t: m.t, compare: m.compare, unordered: m.unordered, hasPrefix: m.hasPrefix, probes: m.as}

	switch m.key {
	case "none":
		numbers := ordering[int, row]{t: m.t, compare: cmp.Compare[int]}
		for n := range len(m.rows) + 2 {
			numbers.probes = append(numbers.probes, n)
		}
		numbers.of(m.rows, func(r row) int { return slices.Index(m.rows, r) + 1 }).compareKey(w)
	case "a+b":
		pairs.of(m.rows, func(r row) keyPair[K] { return keyPair[K]{r.A, r.B} }).compareKey(w)
		singles.of(m.rows, func(r row) K { return r.A }).compareGroups(w, "a")
	default:
		singles.of(m.rows, func(r row) K { return r.A }).compareKey(w)
	}

	tagged := slices.DeleteFunc(slices.Clone(m.rows), func(r row) bool { return r.Tag == nil })
	index := pairs.of(tagged, func(r row) keyPair[K] { return keyPair[K]{*r.Tag, r.B} })
	index.compareGroups(w, "tag", "b")
	singles.of(index.rows, func(r row) K { return *r.Tag }).compareGroups(w, "tag")
}

// An ordering is the model of one key or index.
type ordering[K comparable, T any] struct {
	t         *rapid.T
	compare   func(a, b K) int
	hasPrefix func(k, start K) bool
	unordered bool
	probes    []K

	rows []T
	key  func(T) K
}

func (o ordering[K, T]) of(rows []T, key func(T) K) ordering[K, T] {
	o.key, o.rows = key, slices.Clone(rows)
	slices.SortStableFunc(o.rows, func(a, b T) int { return o.compare(key(a), key(b)) })
	return o
}

func (o ordering[K, T]) want(what string, got []T, err error, chosen func(K) bool) {
	o.t.Helper()
	want := slices.DeleteFunc(slices.Clone(o.rows), func(r T) bool { return !chosen(o.key(r)) })
	if err != nil || !slices.EqualFunc(got, want, func(a, b T) bool { return reflect.DeepEqual(a, b) }) {
		o.t.Fatalf("%s: got %v, %v\nwant %v", what, got, err, want)
	}
}

func collect[T any](rows iter.Seq2[T, error]) (all []T, _ error) {
	for row, err := range rows {
		if err != nil {
			return all, err
		}
		all = append(all, row)
	}
	return all, nil
}

func (o ordering[K, T]) compareKey(w tempcache.World) {
	table, err := tempcache.BindKey[K, T](w, "rows")
	if err != nil {
		o.t.Fatal(err)
	}
	all, err := collect(table.All())
	o.want("All", all, err, func(K) bool { return true })
	for _, probe := range o.probes {
		row, err := table.Get(probe)
		got := []T{row}
		if errors.Is(err, tempcache.ErrNotFound) {
			got, err = nil, nil
		}
		o.want(fmt.Sprintf("Get(%#v)", probe), got, err, func(k K) bool { return k == probe })
	}
	o.compareScans(table.Range, table.Prefix)
}

func (o ordering[K, T]) compareGroups(w tempcache.World, columns ...string) {
	groups, err := tempcache.BindGroup[K, T](w, "rows", columns...)
	if err != nil {
		o.t.Fatal(err)
	}
	for _, probe := range o.probes {
		got, err := groups.Get(probe)
		o.want(fmt.Sprintf("%v: Get(%#v)", columns, probe), got, err, func(k K) bool { return k == probe })
		got, err = collect(groups.Each(probe))
		o.want(fmt.Sprintf("%v: Each(%#v)", columns, probe), got, err, func(k K) bool { return k == probe })
	}
	o.compareScans(groups.Range, groups.Prefix)
}

func (o ordering[K, T]) compareScans(between func(first, last K) iter.Seq2[T, error], prefix func(K) iter.Seq2[T, error]) {
	for range 3 {
		first, last := rapid.SampledFrom(o.probes).Draw(o.t, "first"), rapid.SampledFrom(o.probes).Draw(o.t, "last")
		got, err := collect(between(first, last))
		if !o.unordered {
			o.want(fmt.Sprintf("Range(%#v, %#v)", first, last), got, err, func(k K) bool { return o.compare(first, k) <= 0 && o.compare(k, last) <= 0 })
		} else if !strings.Contains(fmt.Sprint(err), "sorts by its text") {
			o.t.Fatalf("Range gave %v, %v", got, err)
		}
		if o.hasPrefix != nil {
			got, err = collect(prefix(first))
			o.want(fmt.Sprintf("Prefix(%#v)", first), got, err, func(k K) bool { return o.hasPrefix(k, first) })
		}
	}
}
