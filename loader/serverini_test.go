package loader

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tempcache/tempcache/internal/testworld"
)

func locate(t *testing.T, cfg Config, ini string) (*World, error) {
	cfg.Dir = testworld.New(t).Write("SERVER.INI", ini).Dir
	return Locate(cfg)
}

func TestServerINIKeepsPasswordsWhole(t *testing.T) {
	for _, password := range []string{"a#b;c@d/e", "#first", ";first", "a = b", `back\`, "%(user)s", "`tick", `"""`, "it's", "pässword", "//x", ""} {
		text := "// Password=not this\r\n'[MYSQL]\r\n'User=`x\r\nstray words\r\n[ mysql ]\r\nUSER = game\r\nPassword=" + password + "\r\nDatabase=db\r\nPort=03307\r\nHost=::1\r\n"
		for _, text := range []string{text, "\ufeff" + text, encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), text)} {
			w, err := locate(t, Config{}, text)
			if err != nil {
				t.Fatal(password, err)
			}
			if c := w.database.config; c.Passwd != password || c.User != "game" || w.database.String() != "MySQL [::1]:03307/db" {
				t.Errorf("%q: got %q as %q at %v", password, c.Passwd, c.User, w.database)
			}
		}
	}
}

func TestServerINISettings(t *testing.T) {
	const text = `[INIT]
StartPos=010-15-15
ResPos=2-1-1
[SERVER2]
Map=1, 5-7
Map=9
[TempCache]
Table=Quests:q
Table=objects, from=item_template, id=entry
List=quests.rewards=object,amount
Records Per File=64
Encoding=latin2
`
	w, err := locate(t, Config{Server: 2, RecordsPerFile: 8, Tables: []TableSpec{{Name: "quests", Prefix: 'z'}}}, text)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(w.StartMaps, w.Served, w.RecordsPerFile, w.Tables, len(w.lists), " ", w.encoding)
	want := "[10 2] [[1 1] [5 7] [9 9]] 8 [{npcs 110 npcs id true} {objects 111 item_template entry false} {quests 122 quests id false}] 3 iso-8859-2"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestServerINIMistakesNameTheirKey(t *testing.T) {
	for text, want := range map[string]string{
		"[MYSQL]\nUser=a":                      "SERVER.INI: [MYSQL] Database: it is missing",
		"[MYSQL]\nPort=33O6":                   `[MYSQL] Port: "33O6" is not a port number`,
		"[INIT]\nResPos=town":                  `[INIT] ResPos: "town" is not map-x-y`,
		"[SERVER1]\nMap=5-2":                   `[SERVER1] Map: "5-2" is not *`,
		"[TEMPCACHE]\nTabel=quests":            "[TEMPCACHE] tabel: unknown setting",
		"[TEMPCACHE]\nTable=mounts":            "other than m",
		"[TEMPCACHE]\nTable=ores":              "tables objects and ores both have the prefix o",
		"[TEMPCACHE]\nTable=../x:x":            "a name is letters, digits and underscores",
		"[TEMPCACHE]\nList=quests.a=b":         `there is no table "quests"`,
		"[TEMPCACHE]\nList=npcs.a=b:date":      `"date" is not a type`,
		"[TEMPCACHE]\nCodePage=klingon":        `unknown encoding "klingon"`,
		"[TEMPCACHE]\nRecordsPerFile=10000000": "the limit is 1 to 65536",
	} {
		_, err := locate(t, Config{Server: 1}, text+"\n[SERVER1]\nMap=*")
		testworld.WantError(t, err, want)
	}
	_, err := locate(t, Config{Server: 3}, "")
	testworld.WantError(t, err, "[SERVER3] Map: it is missing")
}

func TestDSNs(t *testing.T) {
	for dsn, password := range map[string]string{
		"u:s3/c@r:et@tcp(h:1)/db?parseTime=true": "s3/c@r:et",
		"mysql://u:s3%2Fc%40ret@h:1/db":          "s3/c@ret",
	} {
		if c, err := ParseDSN(dsn); err != nil || c.Passwd != password || c.User+c.Addr+c.DBName != "uh:1db" {
			t.Errorf("%s: got %+v, %v", dsn, c, err)
		}
	}
	for _, dsn := range []string{
		"u:secret@h:1/db", "u:secret@tcp(h:1", "u:secret@tcp(h:1)/", "u:secret@tcp(h:1)/db?strict=true", "u:secret/db",
		"u:x@/secret@tcp(h)", "mysql://u:secret/@h/db", "mysql://u:1#secret@h/db", "mysql://u:1/secret@h/db", "u:secret@tcp(h)/db?timeout=x",
	} {
		if _, err := ParseDSN(dsn); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("[MYSQL]\nDatabase=a\n[INIT]\nStartPos=1-1-1\n[SERVER1]\nMap=1-2,*\n[TEMPCACHE]\nTable=a:b,from=c\nList=a.b=c:int")
	f.Add("mysql://u:p@h/db?timeout=1s")
	f.Fuzz(func(t *testing.T, text string) {
		if cfg, err := ParseDSN(text); err == nil && cfg.DBName == "" {
			t.Error("a DSN without a database was accepted")
		}
		ini, err := parseServerINI("", "Server.ini", []byte(text))
		if err != nil {
			return
		}
		_, databaseErr := ini.database()
		_, startErr := ini.startMaps()
		_, servedErr := ini.servedMaps(1)
		for _, err := range []error{databaseErr, startErr, servedErr, ini.applySettings(new(Config))} {
			if err != nil && !strings.HasPrefix(err.Error(), "Server.ini: [") {
				t.Errorf("%q does not say where", err)
			}
		}
	})
}
