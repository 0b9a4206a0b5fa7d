package settings

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/loader"
)

// MaxTables is the most tables that a world can have.
const MaxTables = 1 << 14

// Tables finds the world's tables, and returns them in order of name. db is the
// result of [World.Connect]. If it is nil, the database's tables are left out.
func (w *World) Tables(ctx context.Context, db loader.Database) ([]Table, error) {
	s := w.newSearch()
	if err := s.listSources(ctx, db); err != nil {
		return nil, err
	}
	if err := s.run(); err != nil {
		return nil, err
	}
	if len(s.tables) > MaxTables {
		return nil, fmt.Errorf("the world has %d tables, and the limit is %d; leave some out with --skip, or Skip= in Server.ini", len(s.tables), MaxTables)
	}
	tables := slices.SortedFunc(maps.Values(s.tables), func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	if err := w.declare(tables, db != nil || !w.HasDatabase()); err != nil {
		return nil, err
	}
	return tables, nil
}

// A search decides which tables a world has, and the source of each.
type search struct {
	*finder
	database *database

	own        shelf  // the tables of the game's own sources
	inDatabase shelf  // nil if it has not been asked
	dbOrigin   string // what messages call the database
	skipSheets bool   // take a workbook for one table, without opening it

	claims  claims
	matches shelf            // of the patterns
	tables  map[string]Table // by tableName
}

func (w *World) newSearch() *search {
	return &search{finder: w.newFinder(), database: w.database, own: shelf{}, claims: claims{}, matches: shelf{}, tables: map[string]Table{}}
}

func (s *search) listSources(ctx context.Context, db loader.Database) (err error) {
	for _, source := range slices.Backward(s.Sources) { // So that the first to have a table is left with it.
		origin := OwnKind
		if named, ok := source.(fmt.Stringer); ok {
			origin = named.String()
		}
		tables, err := listSource(ctx, source, OwnKind, origin)
		if err != nil {
			return fmt.Errorf("%s: %w", origin, err)
		}
		maps.Copy(s.own, tables)
	}
	if db != nil && s.database != nil {
		s.dbOrigin = db.String()
		s.inDatabase, err = listSource(ctx, db, s.database.format.Name, s.dbOrigin)
	}
	return err
}

// run goes from the lines that say most about a table to those that say least.
func (s *search) run() error {
	for _, spec := range s.named {
		if spec.Source != "" {
			s.addNamed(spec)
		}
	}
	err := s.matchPatterns() // The rest goes on, so that all the folders to watch are seen.
	for key, spec := range s.named {
		if all := closest(s.matches[key], spec.Name); spec.Source == "" && len(all) > 0 {
			s.put(chosenName(spec.Name), s.open(only(key, all)), spec, true)
		} else if spec.Source == "" {
			s.addNamed(spec)
		}
	}
	for key, all := range s.matches {
		if _, isNamed := s.named[key]; !isNamed {
			s.put(key, s.open(only(key, all)), loader.TableSpec{}, slices.Contains(stock.Tables(), key))
		}
	}
	for _, name := range stock.Tables() {
		s.addStock(name)
	}
	return err
}

func (s *search) addNamed(spec loader.TableSpec) {
	name := chosenName(spec.Name)
	if c, _ := s.locate(name, cmp.Or(spec.Source, spec.Name)); !c.InDatabase || s.inDatabase != nil {
		s.put(name, c, spec, true)
	}
}

// addStock adds one of vbGORE's tables if its source exists and no line has said otherwise.
func (s *search) addStock(name string) {
	_, isNamed := s.named[name]
	if _, isMatched := s.tables[name]; isNamed || isMatched {
		return
	}
	c, exists := s.locate(name, name)
	if exists && !s.skip.hasAny(append(c.aliases, name)) && !s.claims[splitBook(c)] {
		s.put(name, c, loader.TableSpec{}, true)
	}
}

// locate returns the source of a table that is asked for by name, and claims it.
// One that the game's own source stands in for is claimed too.
func (s *search) locate(name, from string) (c candidate, exists bool) {
	if c, exists = s.locateStored(name, from); exists {
		s.claims.add(c)
	}
	for _, spelling := range []string{from, name} {
		if all := closest(s.own[tableName(spelling)], spelling); len(all) > 0 {
			s.claims.add(all[0])
			return only(name, all), true
		}
	}
	return c, exists
}

// locateStored looks in the database, or on disk.
func (s *search) locateStored(name, from string) (_ candidate, exists bool) {
	if s.database == nil || s.namesFile(from) {
		return s.find(name, from)
	}
	if all := closest(s.inDatabase[tableName(from)], from); len(all) > 0 {
		return only(name, all), true
	}
	c := absent(tableOrigin(s.dbOrigin, from))
	c.Kind, c.InDatabase = s.database.format.Name, true
	return c, false
}

// put adds a table, with spec's options laid over those of the patterns that match it.
func (s *search) put(name string, c candidate, spec loader.TableSpec, named bool) {
	t, options := c.Table, refine(c.options, spec)
	t.Name, t.Named, t.Prefix = name, named, cmp.Or(options.Prefix, defaultPrefix(name))
	t.Key, _ = parseKey(options.IDColumn) // It was checked when its line was added.
	t.HeaderRow, t.ShortRows, t.Encoding, t.Decimal = options.HeaderRow, s.ShortRows, s.Encoding, s.Decimal
	if t.Err != nil {
		t.Err = fmt.Errorf("table %s: %w", name, t.Err)
	}
	s.tables[tableName(name)] = t
}

func refine(old, with loader.TableSpec) loader.TableSpec {
	return loader.TableSpec{
		Prefix: cmp.Or(with.Prefix, old.Prefix), IDColumn: cmp.Or(with.IDColumn, old.IDColumn), HeaderRow: cmp.Or(with.HeaderRow, old.HeaderRow),
	}
}
