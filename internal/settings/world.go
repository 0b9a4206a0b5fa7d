// Package settings joins Server.ini, flags and Config into one checked
// description of a world, and finds the source of each of its parts.
package settings

import (
	"context"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/loader"
)

// Given is what a Config or the flags say. What they leave at zero comes from
// [TEMPCACHE] in Server.ini, or has its default. tempcache.Config documents the fields.
type Given struct {
	Dir, MapDir string
	MySQL, DB   string
	Server      int
	TempDir     string // only so that it is never taken for a table

	Sources   []loader.Source
	MapSource loader.MapSource
	Formats   []loader.Format // besides CSV and MySQL

	Tables                     []loader.TableSpec
	Lists                      []loader.ListSpec
	Skip, Types, Indexes, Refs []string
	Blocked                    string
	Exits                      []string
	Encoding, CodePage         string
	Decimal                    loader.Decimal
	ShortRows                  bool
	RecordsPerFile             int
}

// A World is a game's sources, located but not yet read.
type World struct {
	Maps           Maps
	Served         MapFilter // the maps of Given.Server
	StartMaps      []int     // where players start and are resurrected
	References     []catalog.Reference
	RecordsPerFile int // 0 if not set

	settings   *settings
	path       string    // of Server.ini
	database   *database // nil if there is none
	mapFolders []string  // where the maps are, or would be
	mapTree    string    // the folder that has maps at any depth, or ""
}

// Load reads Server.ini, lays g over it, checks the result, and finds the maps.
func Load(g Given) (*World, error) {
	ini, err := readServerINI(g.Dir)
	if err != nil {
		return nil, err
	}
	s := newSettings(g)
	if err := ini.addSettings(s); err != nil {
		return nil, err
	}
	if err := s.add(g); err != nil {
		return nil, err
	}

	w := &World{RecordsPerFile: s.RecordsPerFile, settings: s, path: ini.path}
	if w.Served, err = ini.served(g.Server); err != nil {
		return nil, err
	}
	if w.StartMaps, err = ini.startMaps(); err != nil {
		return nil, err
	}
	if w.database, err = findDatabase(s, ini); err != nil {
		return nil, err
	}
	if err := w.findMaps(); err != nil {
		return nil, err
	}
	if w.References, err = s.references(w.Maps.Source != nil); err != nil {
		return nil, err
	}
	return w, nil
}

// Path returns where Server.ini is, or "" if the world has none.
func (w *World) Path() string { return w.path }

// Spec returns the Table= line or flag that names a table. It is zero if only a pattern does, or nothing.
func (w *World) Spec(table string) loader.TableSpec { return w.settings.named[tableName(table)] }

// Maps is where a world's maps come from.
type Maps struct {
	Source loader.MapSource // nil if the world has no maps
	Kind   string           // as in "vbGORE map files", or OwnKind
	Origin string           // for people
}

// OwnKind is the Kind of a part that comes from a source of the game's own.
const OwnKind = "the game's own source"

// A Table is one of a world's tables, and the way to read it.
type Table struct {
	loader.Request // Name is the table's; Paths is empty unless it comes from files

	Err error // why it cannot be read; then only Name is certain to be set

	Prefix     byte
	Kind       string // of source: a format's name, or OwnKind
	Origin     string // for people
	Named      bool   // by a setting or as a stock table, rather than matched by a pattern
	InDatabase bool
	LineBased  bool       // see loader.FileFormat
	Indexes    [][]string // that the settings declare

	Read func(context.Context, loader.Request, loader.Sink) error
}
