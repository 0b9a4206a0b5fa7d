package settings

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/csv"
	"github.com/tempcache/tempcache/loader/mysql"
)

// formats is the formats that a program has linked.
type formats struct {
	files     map[string]*loader.FileFormat    // by extension
	databases map[string]loader.DatabaseFormat // by scheme
	maps      []loader.MapFormat
}

// linkFormats adds CSV and MySQL. A game's own format may take over their extensions.
func linkFormats(given []loader.Format) formats {
	all := formats{files: map[string]*loader.FileFormat{}, databases: map[string]loader.DatabaseFormat{}}
	for _, f := range slices.Concat([]loader.Format{csv.Format, mysql.Format}, given) {
		all.link(f)
	}
	return all
}

func (all *formats) link(format loader.Format) {
	switch f := format.(type) {
	case loader.FileFormat:
		for _, extension := range f.Extensions {
			all.files[extension] = &f
		}
	case loader.DatabaseFormat:
		for _, scheme := range f.Schemes {
			all.databases[scheme] = f
		}
	case loader.MapFormat:
		all.maps = append(all.maps, f)
	case *loader.FileFormat: // A pointer has its value's methods, so it is a Format too.
		all.link(*f)
	case *loader.DatabaseFormat:
		all.link(*f)
	case *loader.MapFormat:
		all.link(*f)
	}
}

// An offered format is one of ours that a program has only if it asks for it.
type offered struct{ name, value string }

var (
	offeredJSON, offeredYAML = offered{"JSON", "document.JSON"}, offered{"YAML", "document.YAML"}
	offeredXLSX              = offered{"Excel", "xlsx.Format"}
	offeredPostgres          = offered{"Postgres", "postgres.Format"}
	offeredTiled             = offered{"Tiled", "tiled.Format"}

	offeredFiles = map[string]offered{
		".json": offeredJSON, ".jsonl": offeredJSON, ".ndjson": offeredJSON,
		".yaml": offeredYAML, ".yml": offeredYAML, ".xlsx": offeredXLSX, ".xlsm": offeredXLSX,
	}
	offeredDatabases = map[string]offered{"postgres": offeredPostgres, "postgresql": offeredPostgres, sqliteScheme: {"SQLite", "sqlite.Format"}}
	offeredMaps      = map[string]offered{".tmx": offeredTiled, ".tmj": offeredTiled}
)

// notLinked says how to make a program read what.
func (o offered) notLinked(what string) error {
	pkg, _, _ := strings.Cut(o.value, ".")
	return fmt.Errorf("%s needs the %s format, which this program does not link; import %q and add Formats: []loader.Format{%s} to the Config",
		what, o.name, "github.com/tempcache/tempcache/loader/"+pkg, o.value)
}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// fileFormatName returns the name of a file's format, linked or not, or "" if it holds no table.
func (all *formats) fileFormatName(file string) string {
	if f := all.files[extension(file)]; f != nil {
		return f.Name
	}
	return offeredFiles[extension(file)].name
}

// cutExtension removes the extension from the name of a table's file.
func (all *formats) cutExtension(name string) (stem string, isTableFile bool) {
	if all.fileFormatName(name) == "" {
		return name, false
	}
	return strings.TrimSuffix(name, filepath.Ext(name)), true
}

// mapFormat returns the linked format of a map's file, or nil.
func (all *formats) mapFormat(file string) *loader.MapFormat {
	for i, f := range all.maps {
		if slices.Contains(f.Extensions, extension(file)) {
			return &all.maps[i]
		}
	}
	return nil
}
