package settings

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

// newWorld writes these lines under [TEMPCACHE], and empty files, or ones given as NAME=CONTENT.
func newWorld(t *testing.T, lines string, files ...string) *testworld.World {
	w := testworld.New(t).Write("SERVER.INI", "[TEMPCACHE]\n"+lines)
	for _, file := range files {
		name, content, _ := strings.Cut(file, "=")
		w.Write(name, content)
	}
	return w
}

func mustLoad(t *testing.T, g Given) *World {
	t.Helper()
	w, err := Load(g)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func tablesOf(ctx context.Context, g Given) ([]Table, error) {
	w, err := Load(g)
	if err != nil {
		return nil, err
	}
	db, err := w.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return w.Tables(ctx, db)
}

// relative shortens the paths in s to start from a world's folder.
func relative(w *testworld.World, s string) string {
	return filepath.ToSlash(strings.ReplaceAll(s, w.Dir+string(filepath.Separator), ""))
}

// describe gives NAME<ORIGIN and any options for each table, or its error.
func describe(w *testworld.World, tables []Table) string {
	var all []string
	for _, t := range tables {
		line := t.Name + "<" + t.Origin
		if t.Key != nil {
			line += ",id=" + strings.Join(t.Key, "+")
		}
		if t.HeaderRow != 0 {
			line += fmt.Sprint(",header=", t.HeaderRow)
		}
		if errors.Is(t.Err, loader.ErrUnavailable) {
			line = "unavailable: " + t.Err.Error()
		} else if t.Err != nil {
			line = t.Err.Error()
		}
		all = append(all, relative(w, line))
	}
	return strings.Join(all, " | ")
}

func wantSame[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// wantPaths is wantSame for text with paths, which keep their given spelling where the system ignores case.
func wantPaths(t *testing.T, want, got string) {
	t.Helper()
	if runtime.GOOS == "linux" || !strings.EqualFold(want, got) {
		wantSame(t, want, got)
	}
}

// These formats only have to be found, so they read nothing.
var (
	jsonFormat = loader.FileFormat{Name: "JSON", Extensions: []string{".json", ".jsonl"}, LineBased: func(path string) bool { return filepath.Ext(path) == ".jsonl" }}

	// A book's content is the names of its sheets, with commas between them.
	bookFormat = loader.FileFormat{Name: "Excel", Extensions: []string{".xlsx"}, Sheets: func(path string) ([]string, error) {
		content, err := os.ReadFile(path)
		if len(content) == 0 {
			return nil, fmt.Errorf("%s is not a workbook", path)
		}
		return strings.Split(string(content), ","), err
	}}

	// A database's address is names: and its tables, with commas between them.
	namesFormat = loader.DatabaseFormat{Name: "Names", Schemes: []string{"names"}, Open: func(_ context.Context, url string) (loader.Database, error) {
		return namesDatabase{tables: strings.Split(strings.TrimPrefix(url, "names:"), ",")}, nil
	}}
	fileDatabaseFormat = loader.DatabaseFormat{Name: "SQLite", Schemes: []string{"sqlite"}, Files: func(url string) []string {
		return []string{strings.TrimPrefix(url, "sqlite:")}
	}}

	tiledFormat = loader.MapFormat{Name: "Tiled", Extensions: []string{".tmx", ".tmj"}, Open: func(o loader.MapOptions) (loader.MapSource, error) {
		if o.Blocked == "property:" {
			return nil, errors.New("blocked: the property has no name")
		}
		return openedMaps{options: o}, nil
	}}

	allFormats = []loader.Format{jsonFormat, &bookFormat, namesFormat, fileDatabaseFormat, tiledFormat}
)

type namesDatabase struct {
	loader.Database
	tables []string
}

func (d namesDatabase) Tables(context.Context) ([]string, error) { return d.tables, nil }
func (namesDatabase) String() string                             { return "db" }

// namesSource is a game's own source.
type namesSource struct {
	loader.Source
	name   string
	tables []string
}

func (s namesSource) Tables(context.Context) ([]string, error) { return s.tables, nil }
func (s namesSource) String() string                           { return s.name }

type openedMaps struct {
	loader.MapSource
	options loader.MapOptions
}
