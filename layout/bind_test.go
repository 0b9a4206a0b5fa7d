package layout

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// An element is an enum that reads any letter case.
type element uint8

var elementNames = []string{"none", "fire", "water"}

const fire, water element = 1, 2

func (e element) MarshalText() ([]byte, error) { return []byte(elementNames[e]), nil }

func (e *element) UnmarshalText(text []byte) error {
	i := slices.Index(elementNames, strings.ToLower(string(text)))
	if i < 0 {
		return errors.New("no such element")
	}
	*e = element(i)
	return nil
}

type panicky struct{ n int }

func (p *panicky) UnmarshalText([]byte) error { panic(fmt.Sprint("oh no ", p.n)) }

// A dice reads itself from JSON, and keeps the text that it was given.
type dice struct{ text []byte }

func (d *dice) UnmarshalJSON(text []byte) error {
	d.text = text
	return nil
}

type of[V any] struct{ V V }

type milliseconds struct {
	V time.Duration `temp:",unit=ms"`
}

// A result is a decoded value, beside the one that it should be.
type result struct {
	got, want any
	err       error
}

func row[T any](t *testing.T, kind Kind, value any, want T) result {
	got, err := decode[T](t, []Column{col("v", kind)}, value)
	return result{got, want, err}
}

func cell[V any](t *testing.T, kind Kind, value any, want V) result {
	return row(t, kind, value, of[V]{want})
}

func TestValuesBecomeTheirFields(t *testing.T) {
	noon := time.Date(2024, 12, 31, 12, 0, 0, 0, time.UTC)
	type defaults struct {
		V     element       `temp:",default=water"`
		Old   element       `temp:",default=1"`
		Delay time.Duration `temp:",default=2,unit=50ms"`
		Tags  []string      `temp:",default=[\"a\",\"b\"]"`
		Level *int          `temp:",default=3"`
	}
	type unix struct {
		V time.Time `temp:",unit=s"`
	}
	type aliased struct {
		Value int `json:"v,omitempty"`
	}
	for name, r := range map[string]result{
		"text to int":                cell(t, Text, "-12", -12),
		"text as typed to int":       cell(t, Text, " +007 ", int8(7)),
		"DECIMAL to int":             cell(t, Text, "10.00", 10),
		"text to the largest uint":   cell(t, Text, "18446744073709551615", uint64(math.MaxUint64)),
		"DECIMAL to float":           cell(t, Text, "12.345", 12.345),
		"empty text is NULL":         cell[*int](t, Text, "", nil),
		"so is the word":             cell[*float32](t, Text, "NULL", nil),
		"but not in a string":        cell(t, Text, "NULL", new("NULL")),
		"text to bool":               cell(t, Text, "Yes", true),
		"whole float to int":         cell(t, Float64, -3.0, new(int16(-3))),
		"bool":                       cell(t, Bool, true, true),
		"bool to int":                cell(t, Bool, true, 1),
		"enum":                       cell(t, Text, "Fire", fire),
		"enum by number":             cell(t, Int32, 2, water),
		"big.Int from a number":      cell(t, Int64, 5, big.NewInt(5)),
		"address from text":          cell(t, Text, "10.0.0.1", netip.MustParseAddr("10.0.0.1")),
		"address from bytes":         cell(t, Bytes, []byte{10, 0, 0, 1}, net.IP{10, 0, 0, 1}),
		"defaults":                   row(t, Text, "", defaults{water, fire, 100 * time.Millisecond, []string{"a", "b"}, new(3)}),
		"a json tag":                 row(t, Int8, 4, aliased{4}),
		"duration":                   cell(t, Text, "1h 30m", 90*time.Minute),
		"SQL TIME":                   cell(t, Text, "-838:59:59.5", -(839*time.Hour - time.Second/2)),
		"duration in a unit":         row(t, Int32, 1500, milliseconds{1500 * time.Millisecond}),
		"fraction of a unit":         row(t, Text, "0.5", milliseconds{500 * time.Microsecond}),
		"text with its own unit":     row(t, Text, "2s", milliseconds{2 * time.Second}),
		"DATETIME":                   cell(t, Text, "2024-12-31 12:00:00", noon),
		"DATE":                       cell(t, Text, "2024-12-31", noon.Add(-12*time.Hour)),
		"RFC 3339":                   cell(t, Text, "2024-12-31T14:00:00.25+02:00", noon.Add(time.Second/4)),
		"timestamptz":                cell(t, Text, "2024-12-31 07:00:00-05", noon),
		"zero date":                  cell[*time.Time](t, Text, "0000-00-00 00:00:00", nil),
		"Unix time":                  row(t, Int64, noon.Unix(), unix{noon}),
		"JSON scalar":                cell(t, JSON, `7`, 7),
		"JSON string":                cell(t, JSON, `"a\nb"`, "a\nb"),
		"JSON null":                  cell[*string](t, JSON, `null`, nil),
		"JSON to string":             cell(t, JSON, `{"a":1}`, `{"a":1}`),
		"JSON to RawMessage":         cell(t, JSON, `"a"`, json.RawMessage(`"a"`)),
		"JSON in text":               cell(t, Text, ` { "a" : [1, 2] } `, map[string][2]int{"a": {1, 2}}),
		"enums as keys and elements": cell(t, JSON, `{"fire":["water",1]}`, map[element][]element{fire: {water, fire}}),
		"numbers as keys":            cell(t, JSON, `{"-1":null,"2":"3"}`, map[int]*int{-1: nil, 2: new(3)}),
		"UnmarshalJSON":              cell(t, JSON, `[{"d":6}]`, []dice{{[]byte(`{"d":6}`)}}),
		"UnmarshalJSON from text":    cell(t, Text, `2d6`, dice{[]byte(`"2d6"`)}),
		"any from a column":          cell[any](t, Uint8, 3, int64(3)),
		"any keeps integers exact": cell[any](t, JSON, `[9007199254740993,18446744073709551615,18446744073709551616,1.5,{"a":true},null]`,
			[]any{int64(1<<53 + 1), uint64(math.MaxUint64), json.Number("18446744073709551616"), 1.5, map[string]any{"a": true}, nil}),
	} {
		same := cmp.Options{cmp.AllowUnexported(dice{}, big.Int{}), cmp.Comparer(func(a, b netip.Addr) bool { return a == b })}
		if r.err != nil {
			t.Errorf("%s: %v", name, r.err)
		} else if diff := cmp.Diff(r.want, r.got, same); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

type spell struct {
	base
	Name     string `temp:"title"`
	ManaCost int
	Element  element       `temp:",default=fire"`
	Cooldown time.Duration `temp:",unit=s"`
	Added    time.Time
	Extra    json.RawMessage
	Data     any
	Resists  map[string][]float32
	Next     *spell
	Skipped  int `temp:"-"`
}

const spellJSON = `{"id":1,"title":"Bolt","name":"no","Mana Cost":5,"cooldown":1.5,"added":"2024-01-02","extra":{"x":[1]},"data":{"k":[1]},
	"resists":{"ice":[0.5]},"skipped":4,"unknown":[{"}":"]\""}],"next":{"mana_cost":1,"ManaCost":2,"element":"water","cooldown":"1m"}}`

func TestNestedStructsFollowTheRulesOfColumns(t *testing.T) {
	got := must(decode[of[spell]](t, []Column{col("v", JSON)}, spellJSON))(t).V
	want := spell{
		base: base{1}, Name: "Bolt", ManaCost: 5, Element: fire, Cooldown: 1500 * time.Millisecond, Added: time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC),
		Extra: json.RawMessage(`{"x":[1]}`), Data: map[string]any{"k": []any{int64(1)}}, Resists: map[string][]float32{"ice": {0.5}},
		Next: &spell{ManaCost: 2, Element: water, Cooldown: time.Minute},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(spell{})); diff != "" {
		t.Error(diff)
	}
}

func TestListFieldsAreParsedToo(t *testing.T) {
	type resist struct {
		Element element
		Lasts   time.Duration
		Amount  *int
	}
	type lists struct {
		Resists []resist
		Kinds   []element
		Raw     json.RawMessage `temp:"kinds"`
	}
	columns := []Column{col("resists", List, col("element", Text), col("lasts", Text), col("amount", Int8)), col("kinds", List, col("kind", Text))}
	got := must(decode[lists](t, columns, [][]any{{"fire", "2s", 9}}, [][]any{{"water"}}))(t)
	if diff := cmp.Diff(lists{[]resist{{fire, 2 * time.Second, new(9)}}, []element{water}, json.RawMessage(`[{"kind":"water"}]`)}, got); diff != "" {
		t.Error(diff)
	}
	_, err := decode[lists](t, columns, nil, [][]any{{"fyre"}})
	if want := `field Kinds: column "kind" holds "fyre", which layout.element refuses: no such element`; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func refusal[V any](t *testing.T, kind Kind, value any) error {
	_, err := decode[of[V]](t, []Column{col("v", kind)}, value)
	return err
}

func TestErrorsSayWhatToDo(t *testing.T) {
	for want, err := range map[string]error{
		`field V: column "v" holds 5000000000, which does not fit in int32; use int64`:   refusal[int32](t, Int64, int64(5e9)),
		`holds 1.5, which is not a whole number; use float64`:                            refusal[int](t, Float32, 1.5),
		`holds "1O0", which is not a whole number; correct it, or use string`:            refusal[int](t, Text, "1O0"),
		`holds "true", which is not a whole number; correct it, or use bool`:             refusal[int](t, Text, "true"),
		`holds "2", which is neither true nor false; correct it, or use int`:             refusal[bool](t, Text, "2"),
		`"1,200", which is not a whole number; use string, or add the setting Type=TABL`: refusal[int](t, Text, "1,200"),
		`"2,5", which is not a number; use string, or add the setting Type=TABLE.v=floa`: refusal[float64](t, Text, "2,5"),
		`holds "2.000", which is not plainly a whole number`:                             refusal[int](t, Text, "2.000"),
		`holds "1.2E+11", which is not plainly a whole number`:                           refusal[int64](t, Text, "1.2E+11"),
		`holds "Inf", which is not a number`:                                             refusal[float64](t, Text, "Inf"),
		`holds -9223372036854775809, which does not fit in int64`:                        refusal[int64](t, JSON, "-9223372036854775809"),
		`holds 1e999, which does not fit in float64`:                                     refusal[float64](t, JSON, "1e999"),
		`holds "fyre", which layout.element refuses: no such element`:                    refusal[element](t, Text, "fyre"),
		`which layout.panicky refuses: panic: oh no`:                                     refusal[panicky](t, Text, "x"),
		"is int32, which cannot be read as time.Duration; give the unit":                 refusal[time.Duration](t, Int32, 90),
		`holds "90", which has no unit`:                                                  refusal[time.Duration](t, Text, "90"),
		`holds "soon", which is not a duration`:                                          refusal[time.Duration](t, Text, "soon"),
		`which does not fit in time.Duration`:                                            row(t, Int64, int64(1<<60), milliseconds{}).err,
		`holds "2024-02-30", which is not a time`:                                        refusal[time.Time](t, Text, "2024-02-30"),
		`cannot be read as string; use int, or add the setting Type=TABLE.v=text`:        refusal[string](t, Int8, 1),
		`field V[1].Next.ManaCost: column "v" holds 0.5, which is not a whole number`:    refusal[[]spell](t, JSON, `[{},{"next":{"manacost":0.5}}]`),
		`field V["a"]: column "v" holds [1], which cannot be read as int; use a slice`:   refusal[map[string]int](t, JSON, `{"a":[1]}`),
		`holds [1,2,3], which has 3 values, not 2`:                                       refusal[[2]int](t, JSON, `[1,2,3]`),
		`holds "FIRE", which is the same layout.element as another key`:                  refusal[map[element]int](t, JSON, `{"fire":1,"FIRE":2}`),
		`holds "mana-cost", which is one of two names that match`:                        refusal[spell](t, JSON, `{"mana_cost":1,"mana-cost":2}`),
		`holds "[1,", which is not valid JSON`:                                           refusal[[]int](t, Text, `[1,`),
		`holds "a,b", which cannot be read as []string; use string, or make the column`:  refusal[[]string](t, Text, `a,b`),
		`holds "\x1b[2J"`:                 refusal[int](t, Text, "\x1b[2J"),
		`no column can be read as func()`: refusal[[]func()](t, JSON, `[]`),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrMalformed) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAPointThatMayGroupThousandsIsNoFraction(t *testing.T) {
	for text, refused := range map[string]bool{"1.234": true, "0.234": false, "1.25": false} {
		s := must(NewSchema([]Column{col("v", Text)}))(t)
		e := NewEncoder(s)
		e.DoubtPoints()
		err := e.Text(&s.Columns[0], text)
		if err == nil {
			_, err = Bind[of[float64]](s, e.Profiles())
		}
		if refused != strings.Contains(fmt.Sprint(err), "Type=TABLE.v=float") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

var sunk int

func TestACallersValueStaysOnItsStack(t *testing.T) {
	type item struct {
		Level, Price int
		Drops        []int
		Extra        map[string]int
	}
	s, profiles, record := encode(t, []Column{col("level", Int8), col("price", Text), col("drops", List, col("id", Int8)), col("extra", JSON)}, 1, "20", nil, nil)
	decoder, cloner := must(Bind[item](s, profiles))(t), NewCloner[item]()
	if allocations := testing.AllocsPerRun(1000, func() {
		var v item
		_, _ = decoder.Decode(record, &v)
		cloner.Unshare(&v)
		sunk = v.Price
	}); allocations > 0 || sunk != 20 {
		t.Errorf("%v allocations, price %d", allocations, sunk)
	}
}

func TestJSONColumnsHoldNoControlCharacter(t *testing.T) {
	s, _, record := encode(t, []Column{col("v", JSON), col("b", Bool), col("n", Text)}, "[\n\"é\u009b\x7f\"]", true, nil)
	var got []string
	for i := range s.Columns {
		got = append(got, string(must(s.AppendValueJSON(nil, record, i))(t)))
	}
	got = append(got, string(must(s.AppendJSON(nil, record))(t)))
	if diff := cmp.Diff([]string{`["é\u009b\u007f"]`, "true", "null", `{"v":["é\u009b\u007f"],"b":true,"n":null}`}, got); diff != "" {
		t.Error(diff)
	}
}

// FuzzNested takes any bytes for JSON, as a damaged record could hold.
func FuzzNested(f *testing.F) {
	f.Add(spellJSON)
	f.Add(`[1,"2",[3.5e1,null],{"a":{"b":true}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []Kind{JSON, Text} {
			for _, err := range []error{
				refusal[spell](t, kind, text), refusal[any](t, kind, text), refusal[map[element][2]*time.Time](t, kind, text),
				refusal[[]uint8](t, kind, text), refusal[time.Duration](t, kind, text), refusal[[]dice](t, kind, text),
			} {
				if errors.Is(err, ErrMalformed) && (kind == Text || json.Valid([]byte(text))) {
					t.Errorf("%v is called malformed", kind)
				}
			}
		}
		s, _, record := encode(t, []Column{col("v", JSON)}, text)
		_ = must(s.Path([]string{"v", "*", "mana_cost"}))(t).Each(record, func([]byte, int) bool { return true })

		var want any
		if json.Unmarshal([]byte(text), &want) != nil || strings.ToValidUTF8(text, "") != text {
			return
		}
		decoded := must(decode[of[any]](t, []Column{col("v", JSON)}, text))(t).V
		for _, again := range [][]byte{must(json.Marshal(decoded))(t), must(s.AppendValueJSON(nil, record, 0))(t)} {
			var got any
			if err := json.Unmarshal(again, &got); err != nil || !cmp.Equal(want, got) {
				t.Errorf("came back as %s: %v", again, err)
			}
		}
	})
}
