package document_test

import (
	"strings"
	"testing"

	"github.com/tempcache/tempcache/layout"
)

func TestYAMLScalarsFollowTheCoreSchema(t *testing.T) {
	var tests []tableTest
	for scalar, want := range map[string]string{
		"NO": `"NO"`, "yes": `"yes"`, "off": `"off"`, "y": `"y"`, "tRue": `"tRue"`, "True": "true", "FALSE": "false",
		"": "null", "~": "null", "Null": "null", `""`: `""`, "'null'": `"null"`, `"7"`: `"7"`,
		"010": "10", "-007": "-7", "+5": "5", "000": "0", "0o10": "8", "0xFF": "255", "18446744073709551616": "18446744073709551616",
		"1_000": `"1_000"`, "0b11": `"0b11"`, "12:30": `"12:30"`, "2024-01-02": `"2024-01-02"`, "1.2.3": `"1.2.3"`, "-0x1": `"-0x1"`,
		".5": "0.5", "-1.": "-1.0", "+01.50": "1.50", "1e3": "1e3", ".": `"."`, "+": `"+"`, ".e1": `".e1"`, "<<": `"<<"`,
		"!!str 10": `"10"`, `!!int "10"`: "10", "!!float 1": "1.0", "!!null null": "null", "!!timestamp 2024-01-02": `"2024-01-02"`,
		"|\n    10\n    b": `"10\nb\n"`, ">-\n    true": `"true"`, "a # note": `"a"`,
	} {
		tests = append(tests, tableTest{scalar, yamlFile("- v:\n  - " + scalar + "\n"), none, `json {"v":[` + want + `]}`})
	}
	runTables(t, tests)
}

func TestYAMLTables(t *testing.T) {
	const two = `int64 text {"id":1,"name":"Ash"} {"id":10,"name":"Elm"}`
	runTables(t, []tableTest{
		{"a sequence", yamlFile("- id: 1\n  name: Ash\n-\n- {id: 10, name: Elm}"), none, two},
		{"keyed", yamlFile("0x1:\n  name: Ash\n010:\n  name: Elm\n"), none, two},
		{"documents", yamlFile("---\nid: 1\nname: Ash\n---\n---\nid: 10\nname: Elm\n...\n"), none, two},
		{"one document and an empty one", yamlFile("1: {name: Ash}\n10: {name: Elm}\n---\n"), none, two},
		{"a version directive", yamlFile("%YAML 1.2\n---\n[{id: 1, name: Ash}, {id: 10, name: Elm}]"), none, two},
		{"rAthena's wrapper", yamlFile("Header:\n  Type: ITEM_DB\nBody:\n  - Id: 1\n    Name: Ash\n  - Id: 10\n    Name: Elm\n"), none, two},
		{"a folder", files{"1.yml": "name: Ash", "10.yaml": "name: Elm"}, none, two},
		{"only comments", yamlFile("# nothing yet\n"), none, "int64"},
		{"keys keep their spelling", yamlFile("- v: {NO: 1, True: 2, 1.50: 3, '<<': 4, ~: 5}"), none, `json {"v":{"NO":1,"True":2,"1.50":3,"<<":4,"~":5}}`},
		{"aliases", yamlFile("- &r {&k a: &v [1]}\n- *r\n- {*k : *v}"), none, `json {"a":[1]} {"a":[1]} {"a":[1]}`},
		{"merges: its own keys win, then the earlier mapping", yamlFile("a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2, z: 2}\nc: {z: 3, <<: [*b, *a, {w: 4}]}"), none,
			`text int64 int64 int64 int64 {"id":"a","x":1,"y":1,"z":null,"w":null} {"id":"b","x":1,"y":2,"z":2,"w":null} {"id":"c","x":1,"y":2,"z":3,"w":4}`},
	})
}

func TestYAMLMistakes(t *testing.T) {
	many := strings.Repeat("- a: 1\n  b: 2\n", 250)
	runErrors(t, []tableTest{
		{"a repeated key", yamlFile("- a: 1\n  b:\n\n  a: 2"), none, `t.yaml:4 (/0/a): the key "a" appears twice in one object, here and on line 1`},
		{"a key repeated in another spelling", yamlFile("- v:\n    1: a\n    0x1: b"), none, `t.yaml:3 (/0/v): the key "1" appears twice in one object, here and on line 2`},
		{"a key repeated in a merge", yamlFile("- <<: {a: 1,\n    a: 2}"), none, `t.yaml:2 (/0/a): the key "a" appears twice in one object, here and on line 1`},
		{"two merges", yamlFile("- <<: {}\n  <<: {}"), none, `t.yaml:2: the key << appears twice in one object, here and on line 1`},
		{"a merge of a scalar", yamlFile("- <<: base"), none, "t.yaml:1: << merges a mapping"},
		{"a value that does not fit", yamlFile("- t: |\n    a\n    b\n  n: 300"), typed("n", layout.Int8), "t.yaml:4 (/0): n: 300 is out of range"},
		{"a merged value that does not fit", yamlFile("base: &b {n: 300}\nrows:\n- m: 1\n  <<: *b"), typed("n", layout.Int8), "t.yaml:4 (/rows/0): n: 300 is out of range"},
		{"a tab", yamlFile("a:\n  b: 1\nc:\n\td: 1"), none, "t.yaml:4: YAML is indented with spaces"},
		{"a line out of step, deep in a table", yamlFile("# mobs\n" + many + " - a: 1\n" + many), none, "t.yaml:502: did not find expected"},
		{"a quote that is never closed", yamlFile(many + "- a: \"x\n" + many), none, "t.yaml:501: found unexpected end of stream"},
		{"a bracket that is not closed", yamlFile(many + "- a: [1, 2\n" + many), none, "t.yaml:501: did not find expected ',' or ']'"},
		{"a no-break space", yamlFile("- a:\u00a01\n  b: 2"), none, "t.yaml:1: this line has a no-break space"},
		{"a code fence", yamlFile("```yaml\n- a: 1\n```"), none, "t.yaml:1: this is a Markdown code fence"},
		{"a merge conflict", yamlFile("- a: 1\n<<<<<<< HEAD\n- a: 2\n=======\n- a: 3\n"), none, "t.yaml:2: a merge conflict"},
		{"a colon in plain text", yamlFile("- a: 1\n- a: b: c"), none, "t.yaml:2: mapping values are not allowed"},
		{"an unknown anchor", yamlFile("- a: 1\n- a: *gone"), none, "t.yaml:2: unknown anchor 'gone'"},
		{"a control character", yamlFile("- a: 1\n- a: b\x07"), none, "t.yaml:2: control characters"},
		{"infinity", yamlFile("- a: -.inf"), none, "t.yaml:1: -.inf is not a finite number"},
		{"long hex", yamlFile("- a: 0x10000000000000000"), none, `t.yaml:1: "0x10000000000000000" has more than 64 bits`},
		{"a wrong tag", yamlFile("- a: !!int x"), none, `t.yaml:1: "x" is not a !!int`},
		{"a game's own tag", yamlFile("- a: !wow such"), none, `t.yaml:1: the tag "!wow" has no meaning`},
		{"a tag on a mapping", yamlFile("- !Mob {a: 1}"), none, `t.yaml:1: the tag "!Mob" has no meaning`},
		{"a list as a key", yamlFile("- [a]: 1"), none, "t.yaml:1: a key must be text or a number"},
		{"an alias inside its anchor", yamlFile("- &a {b: *a}"), none, "t.yaml:1: values are nested more than 200 deep, or an anchor contains"},
		{"a merge inside its anchor", yamlFile("- &a {<<: *a}"), none, "t.yaml:1: values are nested more than 200 deep, or an anchor contains"},
	})
}
