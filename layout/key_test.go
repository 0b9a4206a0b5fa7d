package layout

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// compareValues orders two values of one column. NULL comes first.
func compareValues(a, b any) int {
	if a == nil || b == nil {
		return cmp.Compare(fmt.Sprint(a != nil), fmt.Sprint(b != nil))
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case float64:
		return cmp.Compare(a, b.(float64))
	case []byte:
		return bytes.Compare(a, b.([]byte))
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

func keyOf(t failer, columns []Column, values ...any) (*Schema, []Profile, []int, []byte) {
	s, profiles, record := encode(t, columns, values...)
	var all []int
	for i := range columns {
		all = append(all, i)
	}
	return s, profiles, all, must(s.AppendKey(nil, record, all))(t)
}

func TestKeysSortAsTheirValues(t *testing.T) {
	kinds := rapid.Map(rapid.IntRange(0, int(JSON)), func(k int) Kind { return Kind(k) }).Filter(Kind.CanKey)
	rapid.Check(t, func(t *rapid.T) {
		var columns []Column
		var a, b []any
		want := 0
		for i, kind := range rapid.SliceOfN(kinds, 1, 3).Draw(t, "kinds") {
			draw := func() (v any) {
				if rapid.IntRange(0, 7).Draw(t, "null") == 7 {
					return nil
				} else if kind == Bytes { // These are the bytes that need care.
					return append([]byte{}, rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 2, 255}), 0, 3).Draw(t, "bytes")...)
				}
				v, _ = drawValue(t, col("", kind))
				return v
			}
			columns, a, b = append(columns, col(fmt.Sprint(i), kind)), append(a, draw()), append(b, draw())
			if rapid.Bool().Draw(t, "same") {
				b[i] = a[i]
			}
			want = cmp.Or(want, compareValues(a[i], b[i]))
		}
		_, _, _, keyA := keyOf(t, columns, a...)
		_, _, _, keyB := keyOf(t, columns, b...)
		if got := bytes.Compare(keyA, keyB); got != want {
			t.Fatalf("%v and %v compare as %d, not %d", Key(keyA), Key(keyB), got, want)
		}
		if rest := SkipKey(keyA, len(a)); rest == nil || len(rest) > 0 || len(Key(keyA).Values()) != len(a) {
			t.Fatalf("%x does not have %d values", keyA, len(a))
		}
	})
}

// roundTrip checks that k is the key of a row with these values.
func roundTrip[K comparable](t failer, k K, columns []Column, values ...any) *KeyCodec[K] {
	t.Helper()
	s, profiles, all, key := keyOf(t, columns, values...)
	c := must(BindKey[K](s, profiles, all))(t)
	appended, ok := c.Append(nil, k)
	decoded, decodedOK := c.Decode(key)
	if err := c.Check(key); !ok || !decodedOK || err != nil || !bytes.Equal(appended, key) || decoded != k {
		t.Fatal(fmt.Sprintf("%v gave %v, %v; %v gave %v, %v; %v", k, Key(appended), ok, Key(key), decoded, decodedOK, err))
	}
	return c
}

func one(kind Kind) []Column { return []Column{col("v", kind)} }

func TestGoValuesMakeTheKeysOfTheirRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		i, u, s := rapid.Int64().Draw(t, "int"), rapid.Uint64().Draw(t, "uint"), string(rapid.SliceOfN(rapid.Byte(), 0, 9).Draw(t, "text"))
		f32, f64 := rapid.Float32().Draw(t, "float32"), rapid.Float64().Draw(t, "float64")
		roundTrip(t, i, one(Int64), i)
		roundTrip(t, int8(i), one(Int32), int64(int8(i)))
		roundTrip(t, uint16(u), one(Int32), uint64(uint16(u)))
		roundTrip(t, u, one(Uint64), u)
		roundTrip(t, i, one(Text), fmt.Sprint(i))
		roundTrip(t, u, one(Text), fmt.Sprint(u))
		roundTrip(t, i < 0, one(Bool), i < 0)
		roundTrip(t, f32, one(Float32), float64(f32))
		roundTrip(t, f64, one(Float64), f64)
		roundTrip(t, s, one(Bytes), s)
		if n, ok := IntKey(AppendIntKey(nil, i)); !ok || int64(n) != i {
			t.Fatalf("IntKey gave %d", n)
		}
	})
}

// A resource has strings, and spells itself.
type resource struct{ space, name string }

func (r resource) MarshalText() ([]byte, error) { return []byte(r.space + ":" + r.name), nil }

func (r *resource) UnmarshalText(text []byte) error {
	r.space, r.name, _ = strings.Cut(string(text), ":")
	return nil
}

type lootKey struct {
	Item  string
	MobID int32
}

var lootColumns = []Column{col("mob_id", Int32), col("item", Text)}

func TestEveryShapeOfKey(t *testing.T) {
	day := time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	roundTrip(t, lootKey{"fur", 3}, lootColumns, 3, "fur")
	roundTrip(t, struct {
		A int
		B element
	}{3, fire}, lootColumns, 3, "fire")
	roundTrip(t, [2]int{3, -4}, lootColumns, 3, "-4")
	roundTrip(t, Key("\x11\x03\x30a\x00"), lootColumns, 3, "a")
	roundTrip(t, water, one(Int8), 2)
	roundTrip(t, resource{"core", "stone"}, one(Text), "core:stone")
	roundTrip(t, day.Add(time.Second), one(Text), "2024-01-02 00:00:01")
	roundTrip(t, day, one(Text), "2024-01-02T00:00:00Z")

	dates, elements, floats := roundTrip(t, day, one(Text), "2024-01-02"), roundTrip(t, fire, one(Text), "fire"), roundTrip(t, 0.0, one(Float64), math.Copysign(0, -1))
	_, noon := dates.Append(nil, day.Add(12*time.Hour))
	_, unknown := elements.Append(nil, 99) // Its MarshalText panics.
	_, nan := floats.Append(nil, math.NaN())
	_, null := floats.Decode([]byte{nullTag})
	if noon || unknown || nan || null || dates.Proven() || elements.Proven() || !floats.Proven() {
		t.Error(noon, unknown, nan, null, dates.Proven(), elements.Proven(), floats.Proven())
	}
}

func keyRefusal[K comparable](t *testing.T, columns []Column, values ...any) error {
	s, profiles, all, key := keyOf(t, columns, values...)
	c, err := BindKey[K](s, profiles, all)
	if err != nil {
		return err
	} else if !c.Proven() && c.Check(key) != nil {
		return c.Check(key)
	}
	return c.Ordered()
}

func TestNoLookupMissesItsRowInSilence(t *testing.T) {
	s, profiles, _ := encode(t, one(Text))
	_, notNumber := BindKey[string](s, profiles, nil)
	small := must(BindKey[int8](s, profiles, nil))(t)
	for want, err := range map[string]error{
		`holds 300, which does not fit in uint8; use int`:                  keyRefusal[uint8](t, one(Int32), 300),
		`holds -1, which does not fit in uint`:                             keyRefusal[uint](t, one(Text), "-1"),
		`numbers such as 007, so int could miss its row`:                   keyRefusal[int](t, one(Text), "007"),
		`is text, which as a key cannot be read as int; use string`:        keyRefusal[int](t, one(Text), "wolf"),
		`10 sorts before 9; add the setting Type=TABLE.v=int`:              keyRefusal[int](t, one(Text), "9"),
		`cannot be read as float64; use float32`:                           keyRefusal[float64](t, one(Float32), 0.1),
		`or add the setting Type=TABLE.v=float64`:                          keyRefusal[float64](t, one(Text), "0.10"),
		`holds "Fire", which layout.element writes as "fire"`:              keyRefusal[element](t, one(Text), "Fire"),
		`holds "fyre", which layout.element refuses`:                       keyRefusal[element](t, one(Text), "fyre"),
		`sorts by its text`:                                                keyRefusal[element](t, one(Text), "fire"),
		`needs MarshalText too`:                                            keyRefusal[panicky](t, one(Text), "x"),
		`a time.Time could miss its row`:                                   keyRefusal[time.Time](t, one(Text), "2024-01-02 10:00:00.5"),
		`the key is "mob_id" (int32) + "item" (text), which cannot be`:     keyRefusal[int](t, lootColumns, 1, "a"),
		`fields Item and Other would both take column "item"`:              keyRefusal[struct{ Item, Other string }](t, lootColumns, 1, "a"),
		`has a field that takes no column`:                                 keyRefusal[struct{ V, hidden int }](t, one(Int8), 1),
		`its rows go by number, which cannot be read as string`:            notNumber,
		`column "row number" holds 128, which does not fit in int8; use i`: small.Check(AppendIntKey(nil, 128)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAPrefixStartsTheKeysThatItMatches(t *testing.T) {
	c := roundTrip(t, lootKey{"a", 1}, lootColumns, 1, "a")
	text := rapid.StringMatching("[\x00\x01\x02a]{0,3}")
	rapid.Check(t, func(t *rapid.T) {
		start, whole := lootKey{text.Draw(t, "start"), rapid.Int32Range(1, 2).Draw(t, "mob")}, lootKey{text.Draw(t, "whole"), 1}
		key, _ := c.Append(nil, whole)
		if got := bytes.HasPrefix(key, must(c.AppendPrefix(nil, start))(t)); got != (start.MobID == 1 && strings.HasPrefix(whole.Item, start.Item)) {
			t.Fatal(got)
		}
	})
	if _, err := roundTrip(t, 1, one(Text), "1").AppendPrefix(nil, 1); err == nil {
		t.Error("a number was taken for a prefix")
	}
}

func TestAppendAllocatesNothing(t *testing.T) {
	type key struct {
		Name    string
		Element element
		Digits  int
		Day     time.Time
	}
	day := time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	c := roundTrip(t, key{"wolf", fire, 1234, day}, []Column{col("a", Text), col("b", Text), col("c", Text), col("d", Text)}, "wolf", "fire", "1234", "2024-01-02")
	name := []byte("wolf")
	if allocations := testing.AllocsPerRun(100, func() {
		var buffer [64]byte
		appended, _ := c.Append(buffer[:0], key{string(name), fire, 1234, day})
		sunk = len(appended)
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzKey(f *testing.F) {
	type key struct {
		N int16
		S string
		E element
		F float64
	}
	s, profiles, all, seed := keyOf(f, []Column{col("n", Int32), col("s", Text), col("e", Text), col("f", Float64)}, -3, "a\x00", "fire", 0.5)
	c := must(BindKey[key](s, profiles, all))(f)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, _ = c.Check(data), Key(data).String(), SkipKey(data, 2)
		if text, err := Key(data).MarshalJSON(); err == nil && !json.Valid(text) {
			t.Errorf("not JSON: %s", text)
		}
		if k, ok := c.Decode(data); ok && !math.IsNaN(k.F) {
			again, _ := c.Append(nil, k)
			if back, _ := c.Decode(again); back != k {
				t.Errorf("%v came back as %v", k, back)
			}
		}
	})
}
