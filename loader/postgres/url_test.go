package postgres

import (
	"strings"
	"testing"
)

func TestMistakesInAURLNeverShowThePassword(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://game:12/s3cret@db/world":                                     "malformed",
		"postgres://game:12?a=s3cret@db/world":                                   "malformed",
		"postgres://game:a@s3cret@db/world":                                      "malformed",
		"postgres://game:s3cret%@db/world":                                       "malformed",
		"postgres://game:s3cret/world":                                           "malformed",
		"postgres:game:s3cret@db/world":                                          "malformed",
		"postgres://game:s3cret@db/world?sslmode=on":                             "bad option",
		"postgres://game:s3cret@db/world?readTimeout=9":                          "such as 90s",
		"POSTGRESQL://db/world?password=s3cret&sslmode=verify-ca&sslrootcert=no": "open no: ",
	} {
		if _, _, err := parseURL(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
