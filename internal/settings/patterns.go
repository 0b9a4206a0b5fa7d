package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/loader"
)

// claims is the sources that lines have named with from=, which no pattern matches again.
type claims map[claim]bool

// A claim is an absolute path or a table's origin, and a sheet in lower case.
type claim struct{ source, sheet string }

func claimOf(c candidate) claim {
	if c.file.path == "" {
		return claim{source: c.Origin}
	}
	return claim{absolute(c.file.path), fold(c.From)}
}

// splitBook marks a workbook whose sheets are tables of their own. No sheet can have this name.
func splitBook(c candidate) claim { return claim{claimOf(c).source, "*"} }

// add also claims the folders above a file: read as one table, they would take it in again.
func (all claims) add(c candidate) {
	own := claimOf(c)
	all[own] = true
	if c.file.path == "" {
		return
	}
	for dir := filepath.Dir(own.source); !all[claim{source: dir}]; dir = filepath.Dir(dir) {
		all[claim{source: dir}] = true
	}
}

func (all claims) has(c candidate) bool {
	if len(all) == 0 {
		return false
	}
	own := claimOf(c)
	return all[own] || all[claim{source: own.source}]
}

// matchPatterns fills s.matches. The game's own sources need no pattern, and hide other tables of their names.
func (s *search) matchPatterns() error {
	var errs []error
	shelves := make([]shelf, len(s.patterns))
	for i, p := range s.patterns { // All first, since a folder that one searches is no table for another.
		var err error
		if shelves[i], err = s.searchedBy(p); err != nil {
			errs = append(errs, fmt.Errorf("table %s: %w", text.Name(p.Name), err))
		}
	}
	for _, all := range s.own {
		for _, c := range all {
			s.match(c, loader.TableSpec{})
		}
	}
	for i, p := range s.patterns {
		var pattern nameSet
		pattern.add(p.Name)
		for _, c := range s.offers(shelves[i], p) {
			if pattern.hasAny(c.aliases) && s.own[tableName(c.spelling)] == nil {
				s.match(c, p)
			}
		}
		for _, all := range s.own {
			for _, c := range all {
				if p.Source == "" && pattern.hasAny(c.aliases) {
					s.match(c, p)
				}
			}
		}
	}
	return errors.Join(errs...)
}

// searchedBy returns the database's tables, a folder's, or the one workbook that from= names.
func (s *search) searchedBy(p loader.TableSpec) (shelf, error) {
	switch {
	case p.Source == "" && s.database != nil:
		return s.inDatabase, nil
	case p.Source == "":
		return s.shelf(filepath.Clean(s.Dir))
	}
	from := p.Source
	if s.formats.fileFormatName(from) == "" {
		from += "/"
	}
	all, wanted, err := s.lookUp(from)
	if err != nil {
		return nil, err
	} else if len(all) == 0 {
		return nil, absent(wanted).Err
	}
	c := only(p.Name, all)
	if c.Err != nil {
		return nil, c.Err
	} else if !c.file.isDir {
		return shelf{tableName(c.spelling): all}, nil
	}
	s.claims.add(c)
	return s.shelf(c.file.path)
}

// offers returns the candidates on a shelf, with a workbook's sheets in its place if p could match one.
func (s *search) offers(from shelf, p loader.TableSpec) (offers []candidate) {
	start := fold(p.Name[:strings.IndexAny(p.Name, "*?")])
	mayMatch := func(book string) bool { return strings.HasPrefix(book, start) || strings.HasPrefix(start, book+"_") }
	for _, all := range from {
		for _, c := range all {
			switch {
			case c.file.path != "" && s.isForeign(c.file):
			case !s.skipSheets && s.hasSheets(c) && slices.ContainsFunc(c.aliases, mayMatch) && !s.skip.hasAny(c.aliases):
				offers = append(offers, s.sheets(c)...)
			default:
				offers = append(offers, c)
			}
		}
	}
	return offers
}

// match notes that p matches c, unless c is left out.
func (s *search) match(c candidate, p loader.TableSpec) {
	key := tableName(c.spelling)
	if c.file.path != "" && c.From != "" {
		s.claims[splitBook(c)] = true
	}
	if _, isNamed := s.named[key]; !isNamed && (s.skip.hasAny(c.aliases) || s.claims.has(c)) {
		return
	}
	if c.file.isDir && !s.holdsTables(c) {
		return
	}
	if i := slices.IndexFunc(s.matches[key], func(old candidate) bool { return old.Origin == c.Origin }); i >= 0 {
		s.matches[key][i].options = refine(s.matches[key][i].options, p)
		return
	}
	c.options = p
	s.matches.put(c)
}
