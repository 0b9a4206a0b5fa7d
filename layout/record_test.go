package layout

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func must[T any](v T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// set stores a Go value: a list is [][]any, and NULL is nil.
func set(e *Encoder, c *Column, value any) error {
	switch v := value.(type) {
	case nil:
		e.Null(c)
	case bool:
		e.Bool(c, v)
	case int:
		return e.Int(c, int64(v))
	case int64:
		return e.Int(c, v)
	case uint64:
		return e.Uint(c, v)
	case float64:
		return e.Float(c, v)
	case string:
		return e.Text(c, v)
	case []byte:
		return e.Bytes(c, v)
	case [][]any:
		for _, tuple := range v {
			err := e.Tuple(c)
			for i, field := range tuple {
				err = errors.Join(err, set(e, &c.Fields[i], field))
			}
			if err != nil {
				return err
			}
		}
		return e.EndList(c)
	}
	return nil
}

func encode(t failer, columns []Column, values ...any) (*Schema, []Profile, []byte) {
	t.Helper()
	s := must(NewSchema(columns))(t)
	e := NewEncoder(s)
	for i, v := range values {
		if err := set(e, &s.Columns[i], v); err != nil {
			t.Fatal(err)
		}
	}
	return s, e.Profiles(), e.Record()
}

func decode[T any](t failer, columns []Column, values ...any) (v T, err error) {
	t.Helper()
	s, profiles, record := encode(t, columns, values...)
	d, err := Bind[T](s, profiles)
	if err == nil {
		_, err = d.Decode(record, &v)
		clear(record) // Nothing may point into it.
	}
	return v, err
}

func col(name string, kind Kind, fields ...Column) Column {
	return Column{Name: name, Kind: kind, Fields: fields}
}

type base struct{ ID int }

type everything struct {
	base
	GiveExp  uint16
	Big      uint64
	Wide     int64
	Hostile  bool
	Weight   float32
	Ratio    float64
	Count    float64
	Name     string
	Icon     []byte
	Level    int8    `temp:"req_lvl"`
	Speed    float32 `temp:",default=1.5"`
	Title    string  `temp:",default=none, yet"`
	Rank     int     `temp:",default=-7"`
	Owner    *int32
	Note     *string
	Skills   []skill
	Tags     []int
	Ignored  chan int `temp:"-"`
	internal int
}

type skill struct {
	Name  string
	Level int
}

var everythingColumns = []Column{
	col("id", Int32), col("give_exp", Int32), col("big", Uint64), col("wide", Int8), col("hostile", Uint8),
	col("weight", Float64), col("ratio", Float32), col("count", Int16), col("name", Text), col("icon", Bytes),
	col("req_lvl", Uint32), col("rank", Int16), col("owner", Int32), col("note", Text), col("unbound", Text),
	col("skills", List, col("level", Int8), col("name", Text)), col("tags", List, col("tag", Int16)),
}

func everythingValues() []any {
	return []any{
		MaxID, 65535, uint64(math.MaxUint64), -3, 1, 0.25, 0.5, -12, "Zoë 剑", []byte{0, 255},
		127, nil, nil, "hi", "x", [][]any{{3, "parry"}, {-1, "flee"}}, [][]any{{7}, {-8}},
	}
}

func TestDecodeFillsEveryKindOfField(t *testing.T) {
	got := must(decode[everything](t, everythingColumns, everythingValues()...))(t)
	want := everything{
		base: base{MaxID}, GiveExp: 65535, Big: math.MaxUint64, Wide: -3, Hostile: true, Weight: 0.25, Ratio: 0.5, Count: -12,
		Name: "Zoë 剑", Icon: []byte{0, 255}, Level: 127, Speed: 1.5, Title: "none, yet", Rank: -7, Note: new("hi"),
		Skills: []skill{{"parry", 3}, {"flee", -1}}, Tags: []int{7, -8}, internal: 0,
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(everything{})); diff != "" {
		t.Error(diff)
	}
}

func TestUnshareLeavesNothingShared(t *testing.T) {
	s, profiles, record := encode(t, everythingColumns, everythingValues()...)
	d := must(Bind[everything](s, profiles))(t)
	var original, want everything
	must(d.Decode(record, &original))(t)
	must(d.Decode(record, &want))(t)

	own := original
	NewCloner[everything]().Unshare(&own)
	if diff := cmp.Diff(want, own, cmp.AllowUnexported(everything{})); diff != "" {
		t.Error("the copy differs:", diff)
	}
	own.Icon[0], *own.Note, own.Skills[0].Name, own.Tags[1] = 9, "changed", "changed", 9
	if diff := cmp.Diff(want, original, cmp.AllowUnexported(everything{})); diff != "" {
		t.Error("the original changed:", diff)
	}
}

func bindError[T any](t *testing.T, c Column, value any) error {
	_, err := decode[T](t, []Column{c, col("a_b", Int8), col("ab_", Int8)}, value)
	return err
}

func TestBindNamesWhatDoesNotFit(t *testing.T) {
	list := col("v", List, col("x", Int32), col("y", Int32))
	for want, err := range map[string]error{
		`field Missing: there is no column "Missing"`:            bindError[struct{ Missing int }](t, col("v", Int8), 1),
		`column "v" holds 128, which does not fit in int8`:       bindError[struct{ V int8 }](t, col("v", Int32), 128),
		`column "v" holds -1, which does not fit in uint64`:      bindError[struct{ V uint64 }](t, col("v", Int8), -1),
		`holds 9223372036854775808, which does not fit in int64`: bindError[struct{ V int64 }](t, col("v", Uint64), uint64(1<<63)),
		`holds 2, which does not fit in bool`:                    bindError[struct{ V bool }](t, col("v", Uint8), 2),
		`holds 16777217, which does not fit in float32`:          bindError[struct{ V float32 }](t, col("v", Int32), 1<<24+1),
		`holds -1e+300, which does not fit in float32`:           bindError[struct{ V float32 }](t, col("v", Float64), -1e300),
		`column "v" is list, which cannot be read as string`:     bindError[struct{ V string }](t, list, nil),
		`cannot be read as map[int]int`:                          bindError[struct{ V map[int]int }](t, col("v", Int8), 1),
		`needs a slice of structs`:                               bindError[struct{ V []int }](t, list, nil),
		`field V: field X: column "x" holds 300`:                 bindError[struct{ V []struct{ X int8 } }](t, list, [][]any{{300, 0}}),
		`"AB" could mean column "a_b" or "ab_"`:                  bindError[struct{ AB int }](t, col("v", Int8), 1),
		`int is not a struct`:                                    bindError[int](t, col("v", Int8), 1),
		`default "300" is not a uint8`: bindError[struct {
			V uint8 `temp:",default=300"`
		}](t, col("v", Int8), 1),
		`unknown tag option "omitempty"`: bindError[struct {
			V int `temp:",omitempty"`
		}](t, col("v", Int8), 1),
		"field A: there is no column \"A\"; give the field a default, or the tag `temp:\"-\"`\nfield B": bindError[struct{ A, B int }](t, col("v", Int8), 1),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEncoderRefusesWhatItsColumnCannotHold(t *testing.T) {
	for _, test := range []struct {
		column Column
		value  any
		want   string
	}{
		{col("v", Uint8), 256, "256 is out of range for uint8 (0 to 255)"},
		{col("v", Uint64), -1, "-1 is out of range for uint64"},
		{col("v", Int16), -32769, "(-32768 to 32767)"},
		{col("v", Int64), uint64(1 << 63), "out of range for int64"},
		{col("v", Float32), 1e39, "out of range for float32"},
		{col("v", Float64), math.NaN(), "out of range for float64"},
		{col("v", Bytes), make([]byte, MaxRecordSize), "limit of 16 MiB"},
	} {
		s := must(NewSchema([]Column{test.column}))(t)
		if err := set(NewEncoder(s), &s.Columns[0], test.value); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%v: got %v, want %s", test.column.Kind, err, test.want)
		}
	}
}

func TestSchemaLimits(t *testing.T) {
	var columns []Column
	for i := range MaxColumns + 1 {
		columns = append(columns, col(fmt.Sprint("c", i), Int8))
	}
	must(NewSchema(columns[:MaxColumns]))(t)
	for want, columns := range map[string][]Column{
		"the limit is 1 to 1024":   columns,
		`column "a" appears twice`: {col("a", Int8), col("a", Text)},
		"must be numbers or text":  {col("a", List, col("b", List))},
	} {
		if _, err := NewSchema(columns); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// drawValue returns a value for set, and the same as encoding/json should see it.
func drawValue(t *rapid.T, c Column) (value, inJSON any) {
	switch limits := c.Kind.limits(); {
	case c.Kind.isSigned():
		value = rapid.Int64Range(limits.min, int64(limits.max)).Draw(t, "int")
	case c.Kind.IsInteger():
		value = rapid.Uint64Max(limits.max).Draw(t, "uint")
	case c.Kind == Float32:
		v := rapid.Float32().Draw(t, "float32")
		return float64(v), v
	case c.Kind == Float64:
		value = rapid.Float64().Draw(t, "float64")
	case c.Kind == Bool:
		value = rapid.Bool().Draw(t, "bool")
	case c.Kind == JSON:
		inJSON = rapid.SliceOf(rapid.String()).Draw(t, "json")
		return must(json.Marshal(inJSON))(t), inJSON
	case c.Kind == Text:
		value = rapid.String().Draw(t, "text")
	case c.Kind == Bytes:
		value = append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")...)
	default:
		tuples, objects := [][]any{}, []any{}
		for range rapid.IntRange(0, 3).Draw(t, "tuples") {
			var tuple []any
			object := map[string]any{}
			for _, f := range c.Fields {
				v, j := drawValue(t, f)
				tuple, object[f.Name] = append(tuple, v), j
			}
			tuples, objects = append(tuples, tuple), append(objects, object)
		}
		return tuples, objects
	}
	return value, value
}

func drawColumns(t *rapid.T, last Kind, most int) (columns []Column) {
	for _, name := range rapid.SliceOfNDistinct(rapid.String(), 1, most, rapid.ID).Draw(t, "names") {
		c := col(name, Kind(rapid.IntRange(0, int(last)).Draw(t, "kind")))
		if c.Kind == List {
			c.Fields = drawColumns(t, Text, 4)
		}
		columns = append(columns, c)
	}
	return columns
}

func TestAnyRecordComesBackAsJSON(t *testing.T) {
	parse := func(t *rapid.T, text []byte) (v any) {
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		if err := d.Decode(&v); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return v
	}
	// encoding/json writes 1e-7 where strconv writes 1e-07.
	sameNumber := cmp.Comparer(func(a, b json.Number) bool {
		return strings.Replace(string(a), "e-0", "e-", 1) == strings.Replace(string(b), "e-0", "e-", 1)
	})
	rapid.Check(t, func(t *rapid.T) {
		columns := drawColumns(t, JSON, 20)
		var values []any
		want := map[string]any{}
		for _, c := range columns {
			value, inJSON := drawValue(t, c)
			if rapid.IntRange(0, 4).Draw(t, "null") == 0 {
				value, inJSON = nil, nil
			}
			values, want[c.Name] = append(values, value), inJSON
		}
		got := must(decode[json.RawMessage](t, columns, values...))(t)
		if diff := cmp.Diff(parse(t, must(json.Marshal(want))(t)), parse(t, got), sameNumber); diff != "" {
			t.Fatal(diff)
		}

		s, again := must(NewSchema(columns))(t), new(Schema)
		if err := json.Unmarshal(must(json.Marshal(s))(t), again); err != nil || !again.Equal(s) || again.SlotSize() != s.SlotSize() {
			t.Fatalf("the schema did not come back: %v", err)
		}
	})
}

func TestJSONHoldsNoControlCharacter(t *testing.T) {
	got := must(decode[json.RawMessage](t, []Column{col("v", Text)}, "<é>\x1b[2J\u009b\x7f\"\n"))(t)
	if want := `{"v":"<é>\u001b[2J\u009b\u007f\"\n"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	s, profiles, record := encode(f, everythingColumns, everythingValues()...)
	d := must(Bind[everything](s, profiles))(f)
	f.Add(record)
	f.Fuzz(func(t *testing.T, record []byte) {
		var v everything
		_, structErr := d.Decode(record, &v)
		NewCloner[everything]().Unshare(&v)
		text, jsonErr := s.AppendJSON(nil, record)
		if jsonErr == nil && !json.Valid(text) {
			t.Errorf("not JSON: %s", text)
		}
		for _, err := range []error{structErr, jsonErr} {
			if err != nil && !errors.Is(err, ErrMalformed) {
				t.Error(err)
			}
		}
	})
}
