package dsn

import (
	"fmt"
	"strings"
	"testing"
	_ "time/tzdata" // Windows has no zones.
)

func TestEverySpellingGivesTheSameAccount(t *testing.T) {
	for _, dsn := range []string{
		"game:s3cr#t;@/@tcp(db:3306)/world",
		"mysql://game:s3cr%23t;%40%2F@db/world",
		"MySQL://game:s3cr%23t;%40%2F@db:3306/world?loc=Europe/Paris",
		"mysql://db/world?user=game&password=s3cr%23t;%40/",
		"game@tcp(db)/world?Password=s3cr%23t;%40%2F",
		"game@tcp(db)/world?pwd=s3cr%23t;%40%2F&ssl-mode=DISABLED",
	} {
		cfg, err := Parse(dsn)
		if err != nil {
			t.Errorf("%s: %v", dsn, err)
		} else if got := fmt.Sprintln(cfg.User, cfg.Passwd, cfg.Addr, cfg.DBName, cfg.Params); got != "game s3cr#t;@/ db:3306 world map[]\n" {
			t.Errorf("%s: got %s", dsn, got)
		}
	}
}

func TestMistakesNeverShowThePassword(t *testing.T) {
	for dsn, want := range map[string]string{
		"game:s3cret@db/world":                       "malformed",
		"game:s3cret@tcp(db)":                        "malformed",
		"game:s3cret@tcp(db)/":                       "malformed",
		"game:a/s3cret@tcp(db)":                      "malformed",
		"game:s3cret@tcp(db)/world?strict=true":      "malformed",
		"game@tcp(db)/world?password=s3cret)/x":      "malformed",
		"mysql://game:12/s3cret@db/world":            "malformed",
		"mysql://game:12#s3cret@db/world":            "malformed",
		"mysql://game:12/a?s3cret@db/world":          "malformed",
		"mysql://game:s3cret%@db/world":              "malformed",
		"mysql://game:s3cret@db/world?ssl-mode=on":   "want DISABLED",
		"mysql://game:s3cret@db/world?ssl-ca=absent": "ssl-ca",
		"mysql://db/world?key-store-password=s3cret": "has an option that is not",
	} {
		if _, err := Parse(dsn); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", dsn, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("game:pw@tcp(db:3306)/world?timeout=1s&ssl-mode=REQUIRED")
	f.Add("mysql://db/world?user=game&password=pw")
	f.Fuzz(func(t *testing.T, dsn string) {
		if strings.Contains(separators.Replace(strings.ToLower(dsn)), "sslca") {
			t.Skip("it would read a file")
		}
		cfg, err := Parse(dsn)
		if err == nil && (cfg.DBName == "" || cfg.Params["password"] != "") {
			t.Errorf("%q: got %+v", dsn, cfg)
		}
	})
}
