package main

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/dial"
)

func TestARunningServersStateCanBeReadButNotChanged(t *testing.T) {
	var schema persist.Schema
	motd := persist.Global(&schema, "motd", "")
	for _, scheme := range []string{"files", "sqlite", "mysql"} {
		t.Run(scheme, func(t *testing.T) {
			url := scheme + ":" + filepath.Join(t.TempDir(), "state")
			if scheme == "mysql" {
				url = "mysql:" + testenv.SharedMySQL(t).NewDatabase(t)
			}
			b, err := dial.Open(t.Context(), url)
			if err != nil {
				t.Fatal(err)
			}
			store, err := persist.Open(t.Context(), b, &schema, persist.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(motd.Set(store, "Hello"), store.Flush(t.Context())); err != nil {
				t.Fatal(err)
			}

			output(t, 1, "state", "delete", "global/motd", "--yes", "--store", url)
			if got := output(t, 0, "state", "export", "--store", url); !strings.Contains(got, `"value":"Hello"`) {
				t.Error(got)
			}
			if err := store.Close(t.Context()); err != nil {
				t.Fatal(err)
			}
			output(t, 0, "state", "delete", "global/motd", "--yes", "--store", url)
		})
	}
}
