package loader_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/internal/testsink"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

type rarity uint8

func (r *rarity) MarshalText() ([]byte, error) {
	if *r > 1 {
		return nil, errors.New("no such rarity")
	}
	return []byte([]string{"common", "rare"}[*r]), nil
}

func (r *rarity) UnmarshalText(text []byte) error {
	if string(text) == "rare" {
		*r = 1
	}
	return nil
}

// A point has only its JSON methods to show its contents.
type point struct{ xy [2]int }

func (p point) MarshalJSON() ([]byte, error)     { return json.Marshal(p.xy) }
func (p *point) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &p.xy) }

// A binder is a sink that decodes each row as a T.
type binder[T any] struct {
	table *encode.Table
	rows  []T
}

func (b *binder[T]) Start(h loader.Header) (err error) {
	b.table, err = encode.New(loader.Request{}, h)
	return err
}

func (b *binder[T]) Add(values []loader.Value) (bad error) {
	record := b.table.Encode(values, func(_ int, err error) { bad = err })
	decoder, err := layout.Bind[T](b.table.Schema, b.table.Profiles())
	if err == nil {
		var row T
		_, err = decoder.Decode(record, &row)
		b.rows = append(b.rows, row)
	}
	return errors.Join(bad, err)
}

func (*binder[T]) Problem(err error) error { return err }

func TestSlicesBindBack(t *testing.T) {
	type Common struct {
		MaxHP    uint64
		Weight   float32
		Name     string `temp:"title"`
		Icon     []byte
		Level    *int
		Tradable bool
		Rarity   rarity
		Added    time.Time
		Wait     time.Duration
		Lease    time.Duration `temp:",unit=24h"`
		At       point
		Odds     map[rarity][]float64
		Slots    map[int][2]bool
		Extra    any
	}
	type item struct {
		Common
		Parts []Common
	}
	common := Common{
		math.MaxUint64, 0.1, "é\n", []byte{0, 255}, new(0), true, 1, time.Unix(1e9, 5).UTC(), 90 * time.Second, 36 * time.Hour,
		point{[2]int{3, 4}}, map[rarity][]float64{1: {0.5}, 0: {}}, map[int][2]bool{-1: {true, false}}, "x",
	}
	want := []item{{common, []Common{common, {}}}, {}}
	var got binder[item]
	if err := (loader.Slices{"items": want}).Read(t.Context(), loader.Request{From: "items"}, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.rows, cmp.AllowUnexported(point{})); diff != "" {
		t.Error(diff)
	}
}

func readSlice(t *testing.T, table any) (*testsink.Table, error) {
	return testsink.Read(t.Context(), loader.Request{From: "items"}, loader.Slices{"items": table}.Read)
}

func TestSlicesWritesEachType(t *testing.T) {
	type base struct{ ID int32 }
	type drop struct {
		Item  string          `temp:"item_slug"`
		Waits []time.Duration `temp:",unit=ms"`
		Note  string          `temp:"-"`
	}
	tests := []struct {
		name        string
		table       any
		kinds, want string
	}{
		{"names", []struct {
			base
			MaxHP, NPCName, ItemIDs, Slot2X int8
			Level                           int8 `temp:"req_lvl,default=1"`
			Skipped                         int8 `temp:"-"`
			_                               int8
		}{{base: base{7}}},
			"int32 int8 int8 int8 int8 int8", `{"id":7,"max_hp":0,"npc_name":0,"item_ids":0,"slot2_x":0,"req_lvl":0}`},
		{"scalars", []*struct {
			A uint64
			B float32
			C bool
			D string
			E []byte
			F *int
			G *string
		}{{math.MaxUint64, 0.1, true, "é", []byte{255}, nil, new("")}},
			"uint64 float32 bool text bytes int64 text", `{"a":18446744073709551615,"b":0.1,"c":true,"d":"é","e":"/w==","f":null,"g":""}`},
		{"text and times", []struct {
			A    rarity
			B    netip.Addr
			C    time.Time
			D    time.Duration
			E, F time.Duration `temp:",unit=s"`
		}{{1, netip.IPv6Loopback(), time.Unix(0, 5e8).UTC(), 90 * time.Second, time.Minute, 1500 * time.Millisecond}},
			"text text text text int64 float64", `{"a":"rare","b":"::1","c":"1970-01-01T00:00:00.5Z","d":"1m30s","e":60,"f":1.5}`},
		{"nested values", []struct {
			A []drop
			B map[rarity]float32
			C map[time.Month][]rarity
			D json.RawMessage
			E any
			F []int
		}{{[]drop{{"axe", []time.Duration{time.Second}, "x"}}, map[rarity]float32{1: 0.1}, map[time.Month][]rarity{2: {0}}, []byte("[1, 2]"), "x", nil}},
			"json json json json json json", `{"a":[{"item_slug":"axe","waits":[1000]}],"b":{"rare":0.1},"c":{"2":["common"]},"d":[1,2],"e":"x","f":null}`},
		{"no rows", []base(nil), "int32", ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			table, err := readSlice(t, test.table)
			if err != nil {
				t.Fatal(err)
			}
			var kinds []string
			for _, c := range table.Schema.Columns {
				kinds = append(kinds, c.Kind.String())
			}
			got := []string{strings.Join(kinds, " "), strings.Join(table.Records, "\n")}
			if diff := cmp.Diff([]string{test.kinds, test.want}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSlicesFollowsAPointer(t *testing.T) {
	var items []struct{ ID int }
	source := loader.Slices{"items": &items}
	items = append(items, struct{ ID int }{3})
	table, err := testsink.Read(t.Context(), loader.Request{From: "items"}, source.Read)
	if got := fmt.Sprint(table.Records, err); got != `[{"id":3}] <nil>` {
		t.Error(got)
	}
}

func TestSlicesRefusesWhatItCannotStore(t *testing.T) {
	type node struct{ Next *node }
	loop := new(node)
	loop.Next = loop
	for want, table := range map[string]any{
		"items: want a slice of structs, not <nil>": nil,
		"items: want a slice of structs, not []int": []int{1},
		"not *[]loader_test.node":                   (*[]node)(nil),
		"items[1] is nil":                           []*node{{}, nil},
		"items[0].Next: it refers to itself":        []*node{loop},
		"items[0].F: a func() cannot be stored":     []struct{ F func() }{{}},
		"items[0].R: no such rarity":                []struct{ R rarity }{{9}},
		"items[1]: f: NaN":                          []struct{ F float64 }{{1}, {math.NaN()}},
		"map[[1]int]int are not numbers or text":    []struct{ M map[[1]int]int }{{map[[1]int]int{{1}: 1}}},
	} {
		if _, err := readSlice(t, table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := testsink.Read(t.Context(), loader.Request{From: "mobs"}, loader.Slices{}.Read); !errors.Is(err, loader.ErrUnavailable) {
		t.Errorf("a missing table: %v", err)
	}
}
