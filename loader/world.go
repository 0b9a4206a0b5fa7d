package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A World is a game's sources, located but not yet read.
type World struct {
	// Maps is nil if the world has no map folder.
	Maps      MapSource
	MapKind   SourceKind
	MapOrigin string // for people

	Tables         []TableSpec
	RecordsPerFile int       // 0 if not set
	Served         MapFilter // the maps of Config.Server
	StartMaps      []int     // where players start and are resurrected

	dir      string
	database *database // nil for CSV
	lists    []ListSpec
	encoding textEncoding
	decimal  Decimal
}

// A SourceKind is the sort of place that maps or a table come from.
type SourceKind string

// The kinds of source.
const (
	FromVBGORE SourceKind = "vbGORE map files"
	FromCustom SourceKind = "the game's own map source"
	FromMySQL  SourceKind = "MySQL"
	FromCSV    SourceKind = "CSV"
)

// maxRecordsPerFile bounds the memory that a page takes while it is built.
const maxRecordsPerFile = 1 << 16

// Locate reads Server.ini and finds the sources that cfg describes.
func Locate(cfg Config) (*World, error) {
	ini, err := readServerINI(cfg.Dir)
	if err != nil {
		return nil, err
	}
	if err := ini.applySettings(&cfg); err != nil {
		return nil, err
	}

	w := &World{dir: cfg.Dir, RecordsPerFile: cfg.RecordsPerFile, decimal: cfg.Decimal}
	if w.RecordsPerFile < 0 || w.RecordsPerFile > maxRecordsPerFile {
		return nil, fmt.Errorf("%d records per file: the limit is 1 to %d", w.RecordsPerFile, maxRecordsPerFile)
	}
	if w.Tables, err = allTables(cfg.Tables); err != nil {
		return nil, err
	}
	for _, l := range cfg.Lists {
		if !slices.ContainsFunc(w.Tables, func(t TableSpec) bool { return strings.EqualFold(t.Name, l.Table) }) {
			return nil, fmt.Errorf("list %s.%s: there is no table %s", l.Table, l.Column, quote(l.Table))
		}
	}
	w.lists = slices.Concat(stockLists, cfg.Lists)
	if w.encoding, err = findEncoding(cfg.Encoding); err != nil {
		return nil, err
	}
	if w.Served, err = ini.servedMaps(cfg.Server); err != nil {
		return nil, err
	}
	if w.StartMaps, err = ini.startMaps(); err != nil {
		return nil, err
	}

	if cfg.MySQL != "" {
		w.database = new(database)
		w.database.config, err = ParseDSN(cfg.MySQL)
	} else {
		w.database, err = ini.database()
	}
	if err != nil {
		return nil, err
	}
	return w, w.locateMaps(cfg)
}

// ServedMaps returns the maps that dir's Server.ini gives a server, and looks at no other source.
func ServedMaps(dir string, server int) (MapFilter, error) {
	if server == 0 {
		return nil, nil
	}
	ini, err := readServerINI(dir)
	if err != nil {
		return nil, err
	}
	return ini.servedMaps(server)
}

func (w *World) locateMaps(cfg Config) error {
	if cfg.MapSource != nil {
		w.Maps, w.MapKind, w.MapOrigin = cfg.MapSource, FromCustom, cfg.MapSource.Version()
		return nil
	}
	codePage := cmp.Or(cfg.CodePage, cfg.Encoding)
	if _, err := findEncoding(codePage); err != nil {
		return err
	}
	for _, parent := range mapParents(cfg) {
		maps, err := findName(parent, "Maps")
		if err != nil && (cfg.MapDir != "" || !errors.Is(err, fs.ErrPermission)) {
			return err
		}
		if maps != "" {
			w.Maps, w.MapKind, w.MapOrigin = VBGOREMaps{Dir: parent, CodePage: codePage}, FromVBGORE, maps
			return nil
		}
	}
	if cfg.MapDir != "" {
		return Unavailable("there is no Maps folder in %s", cfg.MapDir)
	}
	return nil
}

// mapParents returns the folders that are searched for Maps/ and MapsEX/, in order.
func mapParents(cfg Config) []string {
	switch {
	case cfg.MapDir == "":
		return withParents(cfg.Dir)
	case strings.EqualFold(filepath.Base(cfg.MapDir), "Maps"):
		return withParents(cfg.MapDir)
	}
	return []string{cfg.MapDir}
}

// withParents returns dir, the folder that it is in and, if it is a link, the one that its target is in.
func withParents(dir string) []string {
	dirs := []string{dir, filepath.Join(dir, "..")}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dirs = append(dirs, filepath.Join(target, ".."))
	}
	return slices.Compact(dirs)
}

// TableKind returns where the world's tables come from.
func (w *World) TableKind() SourceKind {
	if w.database != nil {
		return FromMySQL
	}
	return FromCSV
}

// OpenTables connects to the source of the world's tables. A database's tables
// are all read from one snapshot.
func (w *World) OpenTables(ctx context.Context) (TableSource, error) {
	if w.database == nil {
		return csvSource{w}, nil
	}
	s := &sqlSource{world: w}
	return s, s.connect(ctx)
}

// findName returns the path of the entry of dir with this name in any letter
// case, or "" if there is none.
func findName(dir, name string) (string, error) {
	names, err := readNames(dir)
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, func(n string) bool { return !strings.EqualFold(n, name) })
	switch slices.Sort(names); len(names) {
	case 0:
		return "", nil
	case 1:
		return filepath.Join(dir, names[0]), nil
	}
	return "", fmt.Errorf("%s has both %s and %s; remove one", dir, names[0], names[1])
}

// readNames lists dir in no order. A missing folder is an empty one.
func readNames(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}
