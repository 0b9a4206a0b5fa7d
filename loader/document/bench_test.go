package document_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/document"
)

type item struct {
	ID          int     `json:"id"`
	Name        string  `json:"name"`
	Kind        string  `json:"kind"`
	Price       int     `json:"price"`
	Level       int     `json:"level"`
	Weight      float64 `json:"weight"`
	Tradable    bool    `json:"tradable"`
	Description string  `json:"description"`
	Drops       []drop  `json:"drops,omitempty"`
	Note        string  `json:"note,omitempty"`
}

type drop struct {
	Item   int     `json:"item"`
	Chance float64 `json:"chance"`
}

func makeItems(n int, change func(*item)) []item {
	items := make([]item, n)
	for i := range items {
		items[i] = item{
			ID: i + 1, Name: fmt.Sprint("Sword of ", i), Kind: "weapon", Price: i * 7 % 9999, Level: i % 99,
			Weight: float64(i%400)/4 + 0.25, Tradable: i%3 == 0, Description: "A blade that has seen better days",
		}
		change(&items[i])
	}
	return items
}

// An encoder is a sink that encodes records and drops them.
type encoder struct {
	table *encode.Table
	err   error
}

func (e *encoder) Start(h loader.Header) (err error) {
	e.table, err = encode.New(loader.Request{}, h)
	return err
}

func (e *encoder) Add(row []loader.Value) error {
	e.table.Encode(row, func(_ int, err error) { e.err = err })
	return e.err
}

func (e *encoder) Problem(err error) error { return err }

// BenchmarkJSON reads and encodes a million rows, and reports the time as a
// fraction of what encoding/json takes to decode the same file into structs.
// The target is 0.6, which leaves the rest of a build room to stay within 1.
func BenchmarkJSON(b *testing.B) {
	const rows = 1_000_000
	noteAt := func(id int) func(*item) {
		return func(it *item) {
			if it.ID == id {
				it.Note = "new"
			}
		}
	}
	b.Run("flat", func(b *testing.B) { compare(b, makeItems(rows, noteAt(0))) })
	b.Run("new column early", func(b *testing.B) { compare(b, makeItems(rows, noteAt(10))) })
	b.Run("new column last", func(b *testing.B) { compare(b, makeItems(rows, noteAt(rows))) })
	b.Run("nested", func(b *testing.B) {
		compare(b, makeItems(rows, func(it *item) { it.Drops = []drop{{it.Price, 0.5}, {it.Level, 0.125}} }))
	})
	b.Run("keyed", func(b *testing.B) {
		byID := make(map[int]item, rows)
		for _, it := range makeItems(rows, noteAt(0)) {
			byID[it.ID] = it
		}
		compare(b, byID)
	})
}

func compare[T any](b *testing.B, table T) {
	content, err := json.Marshal(table)
	if err != nil {
		b.Fatal(err)
	}
	request := jsonFile(string(content)).write(b, none)
	var theirs time.Duration
	for b.Loop() {
		if err := document.JSON.Read(b.Context(), request, new(encoder)); err != nil {
			b.Fatal(err)
		}
		b.StopTimer()
		start := time.Now()
		content, err := os.ReadFile(request.Paths[0])
		if err == nil {
			err = json.Unmarshal(content, new(T))
		}
		if theirs += time.Since(start); err != nil {
			b.Fatal(err)
		}
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(theirs), "x-encoding/json")
}

// BenchmarkYAML reads a file near the size limit.
func BenchmarkYAML(b *testing.B) {
	var content strings.Builder
	for _, it := range makeItems(50_000, func(*item) {}) {
		fmt.Fprintf(&content, "- id: %d\n  name: %s\n  kind: %s\n  price: %d\n  level: %d\n  weight: %g\n  tradable: %t\n  description: %s\n",
			it.ID, it.Name, it.Kind, it.Price, it.Level, it.Weight, it.Tradable, it.Description)
	}
	request := yamlFile(content.String()).write(b, none)
	b.SetBytes(int64(content.Len()))
	for b.Loop() {
		if err := document.YAML.Read(b.Context(), request, new(encoder)); err != nil {
			b.Fatal(err)
		}
	}
}
