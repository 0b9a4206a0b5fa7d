package shape

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func of[T any](t failer) *Shape {
	t.Helper()
	s, err := Of(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func encode[T any](t failer, v T) []byte {
	t.Helper()
	s, r := of[T](t), reflect.ValueOf(&v).Elem()
	_, checkErr := s.Check(r)
	data, err := s.Append(nil, r)
	if err := errors.Join(checkErr, err); err != nil || !json.Valid(data) {
		t.Fatal(err, string(data))
	}
	return data
}

func decode[T any](t failer, data string, fallback T) (v T, unknown bool, err error) {
	s, r := of[T](t), reflect.ValueOf(&fallback).Elem()
	s.Detach(r)
	unknown, err = s.Decode([]byte(data), r)
	return fallback, unknown, err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one that says %q", err, want)
	}
}

type (
	Item struct {
		Name  string
		Count int
	}
	base struct{ ID uint64 }
	Hero struct {
		base
		Level  int8 `json:"lvl,omitempty"`
		Speed  float32
		Luck   float64
		Banned bool
		Face   []byte
		Pet    *Item
		Bag    []Item
		Slots  [2]*Item
		Stash  map[int16][]Item
		Skills map[string]Item
	}
	Tree struct{ Children []*Tree }
)

func TestTypesThatWouldNotComeBackAreNamed(t *testing.T) {
	type hidden struct{ hp int } //nolint:unused // Only reflection sees it.
	tests := []struct {
		value any
		want  string
	}{
		{struct{ C chan int }{}, "at .C: chan int cannot be stored"},
		{struct{ A []struct{ B map[int]any } }{}, "at .A.B: interface {} cannot be stored"},
		{complex(1, 1), "complex128 cannot be stored"},
		{&hidden{}, "at .hp: an unexported field"},
		{struct{ *base }{}, "at .base: an unexported field"},
		{struct {
			A int `json:"-"`
		}{}, `at .A: a field tagged json:"-"`},
		{struct {
			base
			ID int
		}{}, `at .ID: another field is also stored as "ID"`},
		{struct {
			time.Time
			Note string
		}{}, "at .Time: its marshaler would leave out the other fields"},
		{map[Item]int{}, "a key must be a string or an integer"},
		{map[float64]int{}, "a key must be a string or an integer"},
		{new([]int), "a pointer to nil"},
	}
	for _, tt := range tests {
		_, err := Of(reflect.TypeOf(tt.value))
		wantError(t, err, tt.want)
	}
}

type oneWay struct{}

func (oneWay) MarshalText() ([]byte, error) { return []byte("x"), nil }
func (*oneWay) UnmarshalText([]byte) error  { return errors.New("never") }

func TestValuesThatWouldNotComeBackAreNamed(t *testing.T) {
	cycle, wide, now := &Tree{}, &Tree{}, time.Now()
	cycle.Children = []*Tree{cycle}
	for range 25 {
		wide = &Tree{[]*Tree{wide, wide, wide, wide}}
	}
	tests := []struct {
		pointer any
		want    string
	}{
		{&Hero{Luck: math.Inf(-1)}, "at .Luck: -Inf cannot be stored"},
		{&Hero{Stash: map[int16][]Item{3: {{}, {Name: "\xff"}}}}, `at .Stash["3"][1].Name: the string is not valid UTF-8`},
		{&map[string]int{"\xff": 1}, "not valid UTF-8"},
		{&map[time.Time]int{now: 1, now.Round(0): 2}, "two keys are both stored as"},
		{new(time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)), "the year 10000"},
		{&oneWay{}, "cannot read what it wrote"},
		{cycle, "contains itself"},
		{wide, "larger than 4 MiB"},
		{new(strings.Repeat("\x00", MaxSize/5)), "larger than 4 MiB"},
	}
	for _, tt := range tests {
		v := reflect.ValueOf(tt.pointer).Elem()
		s, err := Of(v.Type())
		if err == nil {
			_, err = s.Check(v)
		}
		wantError(t, err, tt.want)
	}
	if n := len(encode(t, make([]int, MaxSize/2-1))); n != MaxSize-1 {
		t.Errorf("a value just under the limit took %d bytes", n)
	}
}

type Exported struct {
	Hero  HeroFields
	Grid  [2][]uint16
	Words map[string]*string
}

// HeroFields is what rapid can generate.
type HeroFields struct {
	Level  int64
	Speed  float32
	Luck   float64
	Face   []byte
	Pet    *Item
	Stash  map[int16][]Item
	Banned bool
}

func TestAnyValueSurvivesCopyingAndEncodingOverAnyDefault(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, fallback := rapid.Make[Exported]().Draw(t, "value"), rapid.Make[Exported]().Draw(t, "default")
		s, copied := of[Exported](t), want
		if _, err := s.Check(reflect.ValueOf(&copied).Elem()); err != nil {
			t.Skip(err)
		}
		s.Detach(reflect.ValueOf(&copied).Elem())
		got, unknown, err := decode(t, string(encode(t, copied)), fallback)
		if diff := cmp.Diff(want, got); diff != "" || unknown || err != nil {
			t.Fatal(diff, unknown, err)
		}
	})
}

func TestTypesThatMarshalThemselves(t *testing.T) {
	type Special struct {
		Big   big.Int
		Hosts map[netip.Addr]int
		Raw   json.RawMessage
		Old   time.Time
	}
	amsterdam := time.FixedZone("", 19*60+32)
	v := Special{*big.NewInt(7), map[netip.Addr]int{netip.IPv6Loopback(): 1}, []byte(`{"b":1,"a":2}`), time.Date(1900, 1, 1, 0, 19, 32, 0, amsterdam)}
	const want = `{"Big":7,"Hosts":{"::1":1},"Raw":{"b":1,"a":2},"Old":"1900-01-01T00:00:00Z"}`
	back, _, err := decode(t, string(encode(t, v)), Special{})
	if got := string(encode(t, back)); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

// These can be read from a configuration file, but do not write themselves.
type (
	Class   string
	Percent float64
	Switch  bool
	Digest  []byte
)

func (*Class) UnmarshalText([]byte) error   { return errors.ErrUnsupported }
func (*Percent) UnmarshalText([]byte) error { return errors.ErrUnsupported }
func (*Switch) UnmarshalJSON([]byte) error  { return errors.ErrUnsupported }
func (*Digest) UnmarshalText([]byte) error  { return errors.ErrUnsupported }

func TestAnUnmarshalerAloneIsNotUsed(t *testing.T) {
	type Settings struct {
		Class  Class
		Tax    Percent
		PvP    Switch
		Hash   Digest
		Number json.Number
	}
	want := Settings{"mage", 0.5, true, Digest{1}, ""}
	got, _, err := decode(t, string(encode(t, want)), Settings{})
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func TestMissingFieldsTakeTheDefault(t *testing.T) {
	fallback := Hero{
		Level: 1, Pet: &Item{"cat", 1}, Bag: []Item{{"bread", 5}}, Slots: [2]*Item{nil, {"hat", 1}},
		Skills: map[string]Item{"swim": {"novice", 3}, "run": {}},
	}
	tests := map[string]struct {
		data   string
		change func(*Hero)
	}{
		"all of them":                  {`{}`, func(*Hero) {}},
		"but a saved zero stays":       {`{"lvl":0,"Pet":null}`, func(h *Hero) { h.Level, h.Pet = 0, nil }},
		"names match in case":          {`{"LVL":9}`, func(*Hero) {}},
		"behind a pointer":             {`{"Pet":{"Name":"dog"}}`, func(h *Hero) { h.Pet = &Item{"dog", 1} }},
		"in an embedded struct":        {`{"ID":4}`, func(h *Hero) { h.ID = 4 }},
		"not from the default's slice": {`{"Bag":[{"Name":"axe"}]}`, func(h *Hero) { h.Bag = []Item{{"axe", 0}} }},
		"in an array that grew":        {`{"Slots":[{}]}`, func(h *Hero) { h.Slots[0] = &Item{} }},
		"from the same key, and no key returns": {
			`{"Skills":{"swim":{"Name":"expert"},"fly":{}}}`,
			func(h *Hero) { h.Skills = map[string]Item{"swim": {"expert", 3}, "fly": {}} },
		},
		"an integer becomes a float": {`{"Luck":3}`, func(h *Hero) { h.Luck = 3 }},
	}
	for name, tt := range tests {
		want := fallback
		tt.change(&want)
		got, _, err := decode(t, tt.data, fallback)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(Hero{})); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

var misfits = map[string]string{
	`[]`:                              "`[]` does not fit shape.Hero",
	`{"lvl":128}`:                     "at .lvl: `128` does not fit int8",
	`{"lvl":1.5}`:                     "at .lvl: `1.5` does not fit int8",
	`{"lvl":null}`:                    "at .lvl: `null` does not fit int8",
	`{"ID":-1}`:                       "at .ID: `-1` does not fit uint64",
	`{"Speed":1e39}`:                  "at .Speed: `1e39` does not fit float32",
	`{"Banned":1}`:                    "at .Banned: `1` does not fit bool",
	`{"Bag":{}}`:                      "at .Bag: `{}` does not fit []shape.Item",
	`{"Slots":[null,null,null]}`:      "at .Slots: 3 elements do not fit",
	`{"Stash":{"x":[]}}`:              "at .Stash[\"x\"]: `x` does not fit int16",
	`{"Stash":{"1":[],"01":[]}}`:      `at .Stash: the key "1" is stored twice`,
	`{"Stash":{"1":[{},{"Name":2}]}}`: "at .Stash[\"1\"][1].Name: `2` does not fit string",
}

func TestRetypedFieldsAreErrorsThatSayWhere(t *testing.T) {
	for data, want := range misfits {
		_, _, err := decode(t, data, Hero{})
		wantError(t, err, want)
	}
	_, _, err := decode(t, strings.Repeat(`{"Children":[`, 200)+strings.Repeat("]}", 200), Tree{})
	wantError(t, err, "levels deep")
}

func TestUnknownFieldsStayWithWhatTheyBelongTo(t *testing.T) {
	type Holder struct {
		Bag    []Item
		Pet    *Item
		Skills map[string]Item
	}
	item := func(name string, count int, extra string) string {
		if extra != "" {
			return fmt.Sprintf(`{"Count":%d,"Name":%q,"X":%s}`, count, name, extra)
		}
		return fmt.Sprintf(`{"Name":%q,"Count":%d}`, name, count)
	}
	bag := func(items ...string) string {
		return `{"Bag":[` + strings.Join(items, ",") + `],"Pet":null,"Skills":null}`
	}
	swords := bag(item("sword", 1, "1"), item("sword", 2, "2"), item("bow", 1, "3"))
	tests := map[string]struct {
		old   string
		fresh Holder
		want  string
	}{
		"reordered":              {swords, Holder{Bag: []Item{{"bow", 1}, {"sword", 2}}}, bag(item("bow", 1, "3"), item("sword", 2, "2"))},
		"changed":                {swords, Holder{Bag: []Item{{"sword", 9}, {"sword", 1}}}, bag(item("sword", 9, "2"), item("sword", 1, "1"))},
		"in doubt":               {swords, Holder{Bag: []Item{{"sword", 9}}}, bag(item("sword", 9, ""))},
		"twins changed in place": {swords, Holder{Bag: []Item{{"sword", 8}, {"sword", 9}}}, bag(item("sword", 8, "1"), item("sword", 9, "2"))},
		"replaced":               {swords, Holder{Bag: []Item{{"potion", 1}}}, bag(item("potion", 1, ""))},
		"never duplicated":       {swords, Holder{Bag: []Item{{"bow", 1}, {"bow", 1}}}, bag(item("bow", 1, "3"), item("bow", 1, ""))},
		"twins stay in place":    {bag(item("a", 1, "1"), item("a", 1, "2")), Holder{Bag: []Item{{"b", 1}, {"a", 1}}}, bag(item("b", 1, ""), item("a", 1, "2"))},
		"behind a pointer":       {`{"Pet":{"X":1}}`, Holder{Pet: &Item{"cat", 1}}, `{"Bag":null,"Pet":` + item("cat", 1, "1") + `,"Skills":null}`},
		"gone with their map entry or pointer": {
			`{"Pet":{"X":1},"Skills":{"a":{"X":2},"b":{"X":3}},"Y":[4]}`, Holder{Skills: map[string]Item{"b": {}}},
			`{"Bag":null,"Pet":null,"Skills":{"b":` + item("", 0, "3") + `},"Y":[4]}`,
		},
	}
	for name, tt := range tests {
		if _, unknown, err := decode(t, tt.old, Holder{}); !unknown || err != nil {
			t.Errorf("%s: unknown is %v, with error %v", name, unknown, err)
		}
		if got := string(keep(t, tt.old, tt.fresh)); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tt.want)
		}
	}
}

func keep[T any](t *testing.T, old string, fresh T) []byte {
	kept, _ := Keep([]Edit{{of[T](t), []byte(old), encode(t, fresh)}}, nil)
	return kept[0]
}

func TestUnknownFieldsFollowAnIdentity(t *testing.T) {
	type Gem struct {
		ID     int
		Serial string `persist:"id"`
	}
	type Sword struct {
		Wear int
		ID   int
		Gem  *Gem
	}
	type Kit struct {
		Hand  Sword
		Slots map[int]Sword
	}
	const old = `{"Hand":{"ID":1,"X":9,"Gem":{"ID":5,"Serial":"a","Y":1}},"Slots":{"0":{"ID":2,"X":0},"1":{"ID":2,"Wear":4,"X":4}}}`
	tests := map[string]struct {
		fresh Kit
		want  string
	}{
		"swapped and changed": {
			Kit{Sword{ID: 2}, map[int]Sword{0: {Wear: 1, ID: 1}}},
			`{"Hand":{"Gem":null,"ID":2,"Wear":0,"X":0},"Slots":{"0":{"Gem":null,"ID":1,"Wear":1,"X":9}}}`,
		},
		"replaced, with the gem moved over": {
			Kit{Hand: Sword{ID: 3, Gem: &Gem{6, "a"}}},
			`{"Hand":{"Wear":0,"ID":3,"Gem":{"ID":6,"Serial":"a","Y":1}},"Slots":null}`,
		},
		"one of two with the same id": {
			Kit{Hand: Sword{Wear: 4, ID: 2, Gem: &Gem{5, "b"}}},
			`{"Hand":{"Wear":4,"ID":2,"Gem":{"ID":5,"Serial":"b"}},"Slots":null}`,
		},
	}
	for name, tt := range tests {
		if got := string(keep(t, old, tt.fresh)); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tt.want)
		}
	}
}

// Whatever decodes must save again as the same value, unknown fields and all.
func FuzzDecode(f *testing.F) {
	for data := range misfits {
		f.Add(data)
	}
	f.Add(`{"X":1,"Bag":[{"X":[]},{"Name":"a"}],"Slots":[null,{"Y":2}],"Skills":{"é":{"Z":{}}},"Face":"AA==","Luck":1e-9}`)
	f.Fuzz(func(t *testing.T, data string) {
		if !json.Valid([]byte(data)) {
			return
		}
		first, _, err := decode(t, data, Hero{})
		if err != nil {
			return
		}
		kept := keep(t, data, first)
		second, _, err := decode(t, string(kept), Hero{})
		if err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%s became %s: %v", data, kept, err)
		}
	})
}
