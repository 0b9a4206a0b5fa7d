package admin

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tempcache/tempcache/persist/backend"
)

const (
	gold = `{"key":"owner/ann/gold","version":1,"value":9007199254740993}`
	motd = `{"key":"global/motd","version":2,"value":{"text":"<\u00e9\ud83d\udde1\\u00e9>"}}`
	torn = `{"key":"keyed/guilds/red","raw":"e/8="}`
)

func reexport(file string) (string, error) {
	records, err := Parse("f", strings.NewReader(file))
	var out bytes.Buffer
	for _, r := range records {
		out.Write(recordOf(backend.Row{Key: r.Key, Value: r.stored()}).line())
	}
	return out.String(), err
}

func TestEditedFilesAreRead(t *testing.T) {
	const want = gold + "\n" + motd + "\n" + torn + "\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(want)
	for name, file := range map[string]string{
		"as written":       want,
		"no final newline": strings.TrimSpace(want),
		"from Notepad":     "\ufeff" + strings.ReplaceAll(want, "\n", "\r\n"),
		"from PowerShell":  utf16,
		"blank lines":      "\n" + strings.ReplaceAll(want, "\n", " \n\t\n"),
		"indented":         strings.NewReplacer("{", "{\n  ", ",", ",\n  ", ":", ": ").Replace(want),
		"not escaped":      strings.Replace(want, `\u00e9\ud83d\udde1`, "é🗡", 1),
		"a key respelled":  strings.Replace(want, "ann", "%61nn", 1),
	} {
		if got, err := reexport(file); got != want || err != nil {
			t.Errorf("%s: got %v and\n%s", name, err, got)
		}
	}
}

var badRecords = map[string]string{
	gold:                             "f:4: owner/ann/gold is also on line 1",
	"[" + motd + "]":                 "f:4: expected a record such as",
	motd[:30]:                        "f:4: the file ends in the middle of this record",
	`{"key":"global/a",}`:            "f:4: not valid JSON: invalid character '}'",
	"{\n\"value\": {\"a\": 1,\n}\n}": "f:6: not valid JSON: invalid character '}'",
	"{\n\"key\": \"global/a\n}":      `f:5: not valid JSON: invalid character '\n'`,
	strings.TrimSuffix(motd, "}") + "," + gold[1:]: `f:4: "key" is given twice`,
	`{"key":"global/a","value":1}`:                 `f:4: global/a: "version" is missing`,
	`{"key":"global/a","version":1}`:               `f:4: global/a: "value" is missing`,
	`{"key":"global/a","version":"1"}`:             `f:4: "version" is a JSON string`,
	`{"key":"global/a","vaule":1}`:                 `f:4: json: unknown field "vaule"`,
	`{"key":"global/a","raw":"","value":1}`:        `f:4: global/a: give either "raw"`,
	`{"key":"server/a","raw":""}`:                  `f:4: key "server/a": a key is global/NAME`,
	`{"key":"owner/ann","raw":""}`:                 `f:4: key "owner/ann": a key is global/NAME`,
	`{"key":"global/100%","raw":""}`:               "write % as %25",
	"{\"key\":\"global/\xe9\",\"raw\":\"\"}":       "f:4: not valid UTF-8",
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for record, want := range badRecords {
		_, err := reexport(strings.Replace(gold, ",", ",\r\n", 1) + "\n\n" + record)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", record, err, want)
		}
	}
}

func TestAValueIsStoredAsItWasBeforeItsExport(t *testing.T) {
	const stored = `{"version":1,"value":"Zoë 🗡 \\u00eb \u0000 \ud800"}`
	line := recordOf(backend.Row{Key: "global/a", Value: []byte(stored)}).line()
	if bytes.ContainsFunc(line, func(r rune) bool { return r > '~' }) {
		t.Errorf("%s is not ASCII", line)
	}
	if records, err := Parse("f", bytes.NewReader(line)); err != nil || string(records[0].stored()) != stored {
		t.Errorf("got %+v, %v", records, err)
	}
}

func TestPlayersTextCannotControlATerminal(t *testing.T) {
	got, err := reexport("{\"key\":\"global/\u009b\",\"version\":1,\"value\":\"\u009b2J\x7f\u202e\"}")
	if want := `{"key":"global/%C2%9B","version":1,"value":"\u009b2J\u007f\u202e"}` + "\n"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(gold + "\n" + motd + "\n" + torn)
	for record := range badRecords {
		f.Add(record)
	}
	f.Fuzz(func(t *testing.T, file string) {
		once, err := reexport(file)
		if err != nil {
			return
		}
		if twice, err := reexport(once); twice != once || err != nil {
			t.Fatalf("%q became %q: %v", once, twice, err)
		}
	})
}
