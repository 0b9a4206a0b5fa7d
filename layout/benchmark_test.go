package layout

import (
	"encoding/json"
	"testing"
)

func benchmarkDecode[T any](b *testing.B, columns []Column, values ...any) {
	s, profiles, record := encode(b, columns, values...)
	d := must(Bind[T](s, profiles))(b)
	b.ReportAllocs()
	for b.Loop() {
		var v T
		if _, err := d.Decode(record, &v); err != nil {
			b.Fatal(err)
		}
	}
}

type move4 struct{ Power, PP, Accuracy, Priority int }

type learned struct {
	LevelLearned int `json:"level_learned"`
	Technique    string
}

const movesetJSON = `[{"level_learned":2,"technique":"tonguespear"},{"level_learned":2,"technique":"hibernate"},{"level_learned":6,"technique":"evasion"},{"level_learned":12,"technique":"lantern"}]`

func BenchmarkDecode(b *testing.B) {
	moves := func(kind Kind) []Column {
		return []Column{col("power", kind), col("pp", kind), col("accuracy", kind), col("priority", kind)}
	}
	b.Run("everything", func(b *testing.B) { benchmarkDecode[everything](b, everythingColumns, everythingValues()...) })
	b.Run("numbers", func(b *testing.B) { benchmarkDecode[move4](b, moves(Int32), 40, 35, 100, 0) })
	b.Run("numbers in text", func(b *testing.B) { benchmarkDecode[move4](b, moves(Text), "40", "35", "100", "0") })
	b.Run("enum", func(b *testing.B) { benchmarkDecode[of[element]](b, one(Text), "fire") })
	b.Run("nested", func(b *testing.B) { benchmarkDecode[of[[]learned]](b, one(JSON), movesetJSON) })
	b.Run("nested by encoding-json", func(b *testing.B) {
		text := []byte(movesetJSON)
		for b.Loop() {
			var v []learned
			_ = json.Unmarshal(text, &v)
		}
	})
}

func BenchmarkUnshare(b *testing.B) {
	v, c := of[[]move4]{make([]move4, 3)}, NewCloner[of[[]move4]]()
	for b.Loop() {
		own := v
		c.Unshare(&own)
	}
}

func BenchmarkPath(b *testing.B) {
	s, _, record := encode(b, []Column{col("id", Int32), col("moves", JSON)}, 12345, movesetJSON)
	for _, path := range [][]string{{"id"}, {"moves", "technique"}} {
		b.Run(path[0], func(b *testing.B) {
			p := must(s.Path(path))(b)
			b.ReportAllocs()
			for b.Loop() {
				_ = p.Each(record, func([]byte, int) bool { return true })
			}
		})
	}
}

func BenchmarkEncodeText(b *testing.B) {
	for _, text := range []string{"Rimeblade", "12345", "12.75"} {
		b.Run(text, func(b *testing.B) {
			s := must(NewSchema(one(Text)))(b)
			e := NewEncoder(s)
			for b.Loop() {
				e.Reset()
				_ = e.Text(&s.Columns[0], text)
			}
		})
	}
}
