package loader

import (
	"context"
	"os"
	"slices"
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/layout"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// jsonSink gathers records as JSON.
type jsonSink struct {
	t       testing.TB
	schema  *layout.Schema
	records []string
	onAdd   func(id int)
}

func (s *jsonSink) Start(schema *layout.Schema) error {
	s.schema, s.records = schema, nil
	return nil
}

func (s *jsonSink) Add(id int, record []byte) error {
	text, err := s.schema.AppendJSON(nil, record)
	if s.records = append(s.records, string(text)); s.onAdd != nil {
		s.onAdd(id)
	}
	return err
}

func (s *jsonSink) Scratch() (Scratch, error) { return os.CreateTemp(s.t.TempDir(), "") }

// readInto reads the named tables that exist, in one snapshot.
func readInto(ctx context.Context, cfg Config, sink Sink, names ...string) error {
	w, err := Locate(cfg)
	if err != nil {
		return err
	}
	source, err := w.OpenTables(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	for _, spec := range w.Tables {
		table, err := source.Find(spec)
		if table != nil && slices.Contains(names, spec.Name) {
			_, err = table.Read(ctx, sink)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readTable(t testing.TB, cfg Config, name string) ([]string, error) {
	sink := &jsonSink{t: t}
	err := readInto(t.Context(), cfg, sink, name)
	return sink.records, err
}

func mustParse[T any](t *testing.T, parse func(string) (T, error), spec string) []T {
	t.Helper()
	v, err := parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return []T{v}
}
