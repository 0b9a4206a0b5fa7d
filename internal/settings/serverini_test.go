package settings

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/tempcache/tempcache/internal/dsn"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestServerINIKeepsPasswordsWhole(t *testing.T) {
	for _, password := range []string{"a#b;c@d/e", "#first", ";first", "a = b", `back\`, "%(user)s", "`tick", `"""`, "it's", "pässword", "//x", "a?b=%41", ""} {
		text := "// Password=not this\r\n'[MYSQL]\r\n'User=`x\r\nstray words\r\n[ mysql ]\r\nUSER = ga:me\r\nPassword=" + password + "\r\nDatabase=my db/1\r\nPort=03307\r\nHost=::1\r\n"
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, text := range []string{text, "\ufeff" + text, utf16} {
			w := mustLoad(t, Given{Dir: testworld.New(t).Write("Server.ini", text).Dir})
			c, err := dsn.Parse(w.database.url)
			if err != nil {
				t.Fatal(password, err)
			}
			wantSame(t, []string{"ga:me", password, "[::1]:3307", "my db/1"}, []string{c.User, c.Passwd, c.Addr, c.DBName})
		}
	}
}

func TestOnlyTheFirstOfARepeatedKeyCounts(t *testing.T) {
	w := newWorld(t, "[INIT]\nStartPos=010-15-15\nStartPos=7-1-1\nResPos=2-1-1\n[MYSQL]\nPassword=\nPassword=b\nDatabase=a\nDatabase=b\n[SERVER1]\nMap=1, 5-7\nMap=9")
	world := mustLoad(t, Given{Dir: w.Dir, Server: 1})
	wantSame(t, "[10 2] [[1 1] [5 7]] mysql://root:@127.0.0.1:3306/a", fmt.Sprint(world.StartMaps, world.Served, " ", world.database.url))
}

func TestANumberEndsAtTheFirstOtherCharacter(t *testing.T) {
	w := newWorld(t, "[INIT]\nStartPos=4 'town\n[MYSQL]\nDatabase=a\nPort=3307 ;x\n[SERVER1]\nMap=8a, 1 - 3 //towns, north-east")
	world := mustLoad(t, Given{Dir: w.Dir, Server: 1})
	wantSame(t, "[4] [[1 3] [8 8]] mysql://root:@127.0.0.1:3307/a", fmt.Sprint(world.StartMaps, world.Served, " ", world.database.url))
}

func TestALaterServerTakesAMapFromAnEarlierOne(t *testing.T) {
	w := newWorld(t, "[SERVER10]\nMap=9\n[SERVER1]\nMap=* //the rest\n[SERVER2]\nMap=3-4\n[SERVER3]\nMap=9\n[SERVER4]\nPort=1")
	for server, want := range map[int]MapFilter{0: nil, 1: {{0, 2}, {5, 8}, {10, 1<<31 - 1}}, 2: {{3, 4}}, 3: {}, 10: {{9, 9}}} {
		got, err := Served(w.Dir, server)
		if wantSame(t, want, got); err != nil || got.Has(9) != (server == 0 || server == 10) {
			t.Errorf("server %d: %v, %v", server, got, err)
		}
	}
}

func TestEachMapBelongsToTheLastServerThatListsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const servers, maps = 3, 20
		var text strings.Builder
		var owners [maps + 1]int
		for server := 1; server <= servers; server++ {
			fmt.Fprintf(&text, "\n[SERVER%d]\nMap=", server)
			for range rapid.IntRange(1, 4).Draw(t, "ranges") {
				low := rapid.IntRange(0, maps).Draw(t, "low")
				high := rapid.IntRange(low, maps).Draw(t, "high")
				fmt.Fprintf(&text, "%d-%d,", low, high)
				for id := low; id <= high; id++ {
					owners[id] = server
				}
			}
		}
		ini, _ := parseServerINI(".", "Server.ini", []byte(text.String()))
		for server := 1; server <= servers; server++ {
			served, err := ini.served(server)
			for id, owner := range owners {
				if err != nil || served.Has(id) != (owner == server) {
					t.Fatalf("%s\nserver %d got %v, %v", &text, server, served, err)
				}
			}
		}
	})
}

func TestServerINIMistakesNameTheirKey(t *testing.T) {
	for text, want := range map[string]string{
		"[MYSQL]\nUser=a":                   "SERVER.INI: [MYSQL] Database: it is missing",
		"[MYSQL]\nPort=default":             `[MYSQL] Port: "default" is not a port number`,
		"[MYSQL]\nPort=65536":               "is not a port number",
		"[MYSQL]\nDatabase=a\nHost=h //x":   "[MYSQL] Host or Database: it is malformed",
		"[INIT]\nResPos=town":               `[INIT] ResPos: "town" is not map-x-y`,
		"[SERVER1]\nMap=5-2":                `[SERVER1] Map: "5-2" is not *`,
		"[SERVER2]\nMap=1,towns":            `[SERVER2] Map: "towns" is not *`,
		"Skip=account* ; passwords":         "a line of its own",
		"Skip=account* char*":               "a line of its own",
		"Table=* 'everything":               "a line of its own",
		"Blocked=M\xfcll":                   "[TEMPCACHE] blocked: its value is not valid text",
		"Tabel=quests":                      "[TEMPCACHE] tabel: unknown setting",
		"Table=../x:x":                      "a name is letters, digits and underscores",
		"List=npcs.a=b:date":                `"date" is not a type`,
		"List=npcs.a=b,b":                   `"b" appears twice`,
		"Type=npcs=int":                     "[TEMPCACHE] type: ",
		"CodePage=klingon":                  `unknown encoding "klingon"`,
		"RecordsPerFile=10000000":           "the limit is 1 to 65536",
		"ShortRows=maybe":                   `"maybe" is not true or false`,
		"DB=oracle://u:secret@h/db":         "[TEMPCACHE] db: the database's address is malformed",
		"postgres://u:secret@h/db?ssl=true": "[TEMPCACHE] postgres...: unknown setting",
		"Table=a\x00\nTable=b":              "save it as UTF-8",
	} {
		_, err := Load(Given{Dir: newWorld(t, text+"\n[SERVER1]\nMap=*").Dir, Server: 1})
		if testworld.WantError(t, err, want); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%v shows the password", err)
		}
	}
	_, err := Served(newWorld(t, "").Dir, 3)
	testworld.WantError(t, err, "[SERVER3] Map: it is missing")
	_, err = Served(t.TempDir(), 1)
	testworld.WantError(t, err, "there is no Server.ini")
}

func TestTheServerINIThatVBGOREShips(t *testing.T) {
	world := mustLoad(t, Given{Dir: testenv.World(t, "vbgore-1.0.14/ServerData"), Server: 1})
	wantSame(t, "[1] [[0 2147483647]] mysql://root:test@127.0.0.1:3306/vbgore vbGORE map files",
		fmt.Sprint(world.StartMaps, world.Served, " ", world.database.url, " ", world.Maps.Kind))
}

func FuzzServerINI(f *testing.F) {
	f.Add("[MYSQL]\nDatabase=a\n[INIT]\nStartPos=1-1-1\n[SERVER1]\nMap=1-2,*\n[SERVER2]\nMap=2\n[TEMPCACHE]\nTable=a:b,from=c\nList=a.b=c:int")
	f.Add("[TEMPCACHE]\nTable=*,id=a+b\nSkip=[a*\nType=a.b=json\nIndex=a.b+c\nRef=a.b.c=d,ignore=0,warn\nDB=postgres://u:p@h/d\nShortRows=1")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		ini, err := parseServerINI(dir, "Server.ini", []byte(text))
		if err != nil {
			return
		}
		s := newSettings(Given{Dir: dir})
		_, databaseErr := ini.mysqlURL()
		_, startErr := ini.startMaps()
		_, servedErr := ini.served(1)
		for _, err := range []error{databaseErr, startErr, servedErr, ini.addSettings(s)} {
			if err != nil && !strings.HasPrefix(err.Error(), "Server.ini: [") {
				t.Errorf("%q does not say where", err)
			}
		}
		if name := tableName(text); tableName(name) != name {
			t.Errorf("%q becomes %q, and then %q", text, name, tableName(name))
		}
	})
}
