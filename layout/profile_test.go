package layout

import (
	"testing"

	"pgregory.net/rapid"
)

var anyCell = rapid.OneOf(
	rapid.StringMatching(`-?[0-9]{1,4}`), rapid.StringMatching(` ?[-+]?[0-9]{0,21}(\.[05]{0,3})?(e[0-9]{1,2})?`),
	rapid.SampledFrom([]string{"", " ", "NULL", "null", `\N`, "\u00a0", "0", "1", "TRUE", "n", "sword", "2024-01-02"}),
)

func encodeRows(t failer, kind Kind, values ...any) (s *Schema, profiles []Profile, records [][]byte) {
	s = must(NewSchema([]Column{col("v", kind)}))(t)
	e := NewEncoder(s)
	for _, v := range values {
		e.Reset()
		if err := set(e, &s.Columns[0], v); err != nil {
			t.Fatal(err)
		}
		records = append(records, append([]byte(nil), e.Record()...))
	}
	return s, e.Profiles(), records
}

func drawRows(t *rapid.T) (Kind, []any) {
	if rapid.Bool().Draw(t, "text") {
		return Text, rapid.SliceOfN(anyCell.AsAny(), 0, 4).Draw(t, "cells")
	}
	kind := rapid.SampledFrom([]Kind{Int8, Int64, Uint16, Uint64, Float32, Float64, Bool}).Draw(t, "kind")
	return kind, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) any {
		v, _ := drawValue(t, col("v", kind))
		return v
	}), 0, 4).Draw(t, "numbers")
}

func TestProfilesDoNotDependOnOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind, values := drawRows(t)
		_, a, _ := encodeRows(t, kind, values...)
		_, b, _ := encodeRows(t, kind, rapid.Permutation(values).Draw(t, "order")...)
		if a[0] != b[0] {
			t.Fatalf("%+v, then %+v", a[0], b[0])
		}
	})
}

// checkProof compares Proven with a decoder that has to check every value.
func checkProof[V comparable](t *rapid.T, kind Kind, values []any) {
	s, profiles, records := encodeRows(t, kind, values...)
	quick := must(Bind[of[V]](s, profiles))(t)
	careful := must(Bind[of[V]](s, []Profile{{Min: -1 << 63, Max: 1<<64 - 1, Not: allForms}}))(t)
	allFit := true
	for _, record := range records {
		var got, want of[V]
		_, err := quick.Decode(record, &got)
		if _, wantErr := careful.Decode(record, &want); (err == nil) != (wantErr == nil) || got != want {
			t.Fatalf("%T: got %v, %v; want %v, %v", got, got, err, want, wantErr)
		}
		allFit = allFit && err == nil
	}
	if quick.Proven() != allFit {
		t.Fatalf("%T: proven is %v for %+v", *new(V), quick.Proven(), profiles)
	}
}

func TestProvenMeansThatEveryValueFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind, values := drawRows(t)
		for _, check := range []func(*rapid.T, Kind, []any){
			checkProof[int8], checkProof[int64], checkProof[uint16], checkProof[uint64], checkProof[float32], checkProof[float64], checkProof[bool],
		} {
			check(t, kind, values)
		}
	})
}
