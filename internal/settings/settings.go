package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/loader"
)

// maxRecordsPerFile bounds the memory that a page takes while it is built.
const maxRecordsPerFile = 1 << 16

// settings is the lines of Server.ini and then a Given, each laid over those before it.
type settings struct {
	Given // but what is parsed is in the fields below

	formats  formats
	patterns []loader.TableSpec
	named    map[string]loader.TableSpec // by tableName
	skip     nameSet
	types    []columnType
	indexes  []index
	refs     []catalog.Reference
}

// newSettings takes the parts of g that Server.ini has no say in.
func newSettings(g Given) *settings {
	return &settings{
		Given:   Given{Dir: cmp.Or(g.Dir, "."), TempDir: g.TempDir, Sources: g.Sources, MapSource: g.MapSource},
		formats: linkFormats(g.Formats),
		named:   map[string]loader.TableSpec{},
	}
}

// Check reports a malformed setting in g. It looks at no file.
func Check(g Given) error { return newSettings(g).add(g) }

// add checks g, and lays it over s.
func (s *settings) add(g Given) error {
	return cmp.Or(
		s.addValues(g), s.addDatabase(g), s.addMapOptions(g),
		each(g.Tables, s.addTable), each(g.Skip, s.addSkip),
		each(g.Types, s.addType), each(g.Lists, s.addList),
		each(g.Indexes, s.addIndex), each(g.Refs, s.addRef),
	)
}

func each[T any](all []T, add func(T) error) error {
	for _, one := range all {
		if err := add(one); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) addValues(g Given) error {
	s.Encoding, s.CodePage = cmp.Or(g.Encoding, s.Encoding), cmp.Or(g.CodePage, s.CodePage)
	s.Decimal, s.ShortRows = cmp.Or(g.Decimal, s.Decimal), g.ShortRows || s.ShortRows
	s.RecordsPerFile = cmp.Or(g.RecordsPerFile, s.RecordsPerFile)
	switch {
	case g.RecordsPerFile < 0 || g.RecordsPerFile > maxRecordsPerFile:
		return fmt.Errorf("%d records per file: the limit is 1 to %d", g.RecordsPerFile, maxRecordsPerFile)
	case g.Decimal != 0 && g.Decimal != loader.DecimalPoint && g.Decimal != loader.DecimalComma:
		return fmt.Errorf("decimal mark %q: want point or comma", byte(g.Decimal))
	case slices.Contains(g.Formats, nil):
		return errors.New("one of the formats is nil")
	case slices.Contains(g.Sources, nil):
		return errors.New("one of the sources is nil")
	}
	_, encodingErr := text.FindEncoding(g.Encoding)
	_, codePageErr := text.FindEncoding(g.CodePage)
	return cmp.Or(encodingErr, codePageErr)
}

// addMapOptions leaves it to the map formats to say what is malformed.
func (s *settings) addMapOptions(g Given) error {
	s.MapDir, s.Blocked = cmp.Or(g.MapDir, s.MapDir), cmp.Or(g.Blocked, s.Blocked)
	for _, exit := range g.Exits {
		s.Exits = append(slices.DeleteFunc(s.Exits, func(old string) bool { return exitClass(old) == exitClass(exit) }), exit)
	}
	if g.Blocked == "" && len(g.Exits) == 0 {
		return nil
	}
	return each(s.formats.maps, func(f loader.MapFormat) error {
		_, err := f.Open(loader.MapOptions{Dir: s.Dir, Blocked: g.Blocked, Exits: g.Exits})
		return err
	})
}

func exitClass(exit string) string {
	class, _, _ := strings.Cut(exit, ",")
	return strings.ToLower(strings.TrimSpace(class))
}

func (s *settings) addTable(t loader.TableSpec) error {
	bad := func(cause string) error { return fmt.Errorf("table %s: %s", text.Quote(t.Name), cause) }
	_, keyErr := parseKey(t.IDColumn)
	switch {
	case strings.TrimSpace(t.Name) == "":
		return bad("it has no name")
	case strings.ContainsAny(t.Name, `/\`) || !isPattern(t.Name) && strings.ContainsAny(t.Name, ".#"):
		return bad("a name is letters, digits and underscores; give the source's own name with from=, as in items,from=db/items.csv")
	case hasComment(t.Name):
		return bad(commentAdvice)
	case t.Prefix != 0 && (t.Prefix < 'a' || t.Prefix > 'z'):
		return bad("its prefix must be a letter from a to z")
	case t.HeaderRow < 0:
		return bad("the header's row counts from 1")
	case keyErr != nil:
		return bad(keyErr.Error())
	case isPattern(t.Name):
		s.patterns = append(s.patterns, t)
	default:
		s.named[tableName(t.Name)] = t
	}
	return nil
}

const commentAdvice = "give each name, and each comment, a line of its own"

// hasComment reports whether more was typed after a pattern, which would then quietly match nothing.
func hasComment(pattern string) bool {
	return slices.ContainsFunc([]string{";", " #", " '", "\t", "* "}, func(mark string) bool { return strings.Contains(pattern, mark) })
}

func (s *settings) addSkip(pattern string) error {
	if pattern = strings.TrimSpace(pattern); hasComment(pattern) {
		return fmt.Errorf("skip %s: %s", text.Quote(pattern), commentAdvice)
	} else if pattern == "" || strings.ContainsAny(pattern, `,/\`) {
		return fmt.Errorf("skip %s: want one name or pattern, such as account*; repeat the setting for more", text.Quote(pattern))
	}
	s.skip.add(pattern)
	return nil
}
