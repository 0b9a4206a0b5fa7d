package layout

import (
	"fmt"
	"strings"
	"testing"
)

func TestPathYieldsTheScalarsThere(t *testing.T) {
	s, _, record := encode(t,
		[]Column{
			col("n", Int16), col("f", Float64), col("text", Text), col("empty", Text), col("null", Int8),
			col("drops", List, col("item_id", Int32), col("name", Text)), col("ids", List, col("id", Uint8)), col("doc", JSON),
		},
		-5, 3.0, "wolf", "", nil, [][]any{{7, ""}, {8, "b"}}, [][]any{{1}, {2}},
		`[{"Mob":"a","m_ob":"no"},{"x":1},{"mob":[[2.0,-0],"",null,1.5,{"mob":"no"}]},{"by":{"p":"\u00e9","q":true}},{"a_b":1,"a-b":2}]`,
	)
	for path, want := range map[string]string{
		"N": "0:-5 ", "f": "0:3 ", "text": "0:wolf ", "empty": "", "null": "",
		"drops.ItemID": "1:7 2:8 ", "drops.name": "2:b ", "ids": "1:1 2:2 ",
		"doc.mob": "1:a 3:2 3:0 3:1.5 ", "doc.by.*": "4:é 4:true ", "doc.x.y": "", "doc": "",
		"doc.ab":  `column "doc" has an object in which "ab" could mean two members; spell it as the right one is`,
		"nope":    `there is no column "nope"`,
		"drops.x": `there is no field "x"`,
		"drops":   `column "drops" is a list, so the path must end at one of its fields, as in "drops.item_id"`,
		"n.x":     `column "n" is int16, so it has no field "x"`,
		"text.x":  `column "text" is text, so it has no field "x"; if it holds JSON, add the setting Type=TABLE.text=json`,
	} {
		got := ""
		p, err := s.Path(strings.Split(path, "."))
		if err == nil {
			calls := 0
			if _ = p.Each(record, func([]byte, int) bool { calls++; return false }); calls > 1 {
				t.Errorf("%s went on after it was stopped", path)
			}
			err = p.Each(record, func(value []byte, item int) bool {
				got += fmt.Sprintf("%d:%s ", item, value)
				return true
			})
		}
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
