// Generate writes the sample world's map files and world.sql into the current folder.
package main

import (
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/internal/worldfile"
)

func main() {
	if err := generate(".", "."); err != nil {
		log.Fatal(err)
	}
}

func generate(csvDir, outDir string) error {
	for _, s := range emberfall() {
		if err := worldfile.WriteMap(outDir, s.id, s.MapData, nil); err != nil {
			return err
		}
	}

	script := []byte("-- The rows of npcs.csv and objects.csv. Made by `go generate`; edit those instead.\nSET NAMES utf8mb4;\n")
	for _, table := range stock.Tables() {
		text, err := os.ReadFile(filepath.Join(csvDir, table+".csv"))
		if err != nil {
			return err
		}
		rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		if err != nil {
			return err
		}
		columns := stock.Columns(table)
		script = fmt.Appendf(script, "\n%s;\n\n%s;\n", worldfile.CreateTable(table, columns), worldfile.Insert(table, columns, rows[1:]))
	}
	return os.WriteFile(filepath.Join(outDir, "world.sql"), script, 0o666)
}
