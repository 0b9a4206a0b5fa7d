package settings

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/loader"
)

// A candidate is something that could be read as a table: a source's table, a file, a sheet or a folder.
type candidate struct {
	Table // only how to read it; a file's is filled in by [finder.open]

	spelling string           // of its name in its source
	aliases  []string         // all that a pattern may call it, folded
	file     entry            // zero unless it is on disk
	options  loader.TableSpec // of the patterns that match it
}

func newCandidate(spelling string, aliases ...string) candidate {
	return candidate{spelling: spelling, aliases: slices.Compact(append([]string{fold(spelling), tableName(spelling)}, aliases...))}
}

// A shelf is the candidates in one source or folder, by tableName.
type shelf map[string][]candidate

// put keeps the candidates for a name in order, since messages list them.
func (s shelf) put(c candidate) {
	key := tableName(c.spelling)
	i, _ := slices.BinarySearchFunc(s[key], c, func(a, b candidate) int { return strings.Compare(a.Origin, b.Origin) })
	s[key] = slices.Insert(s[key], i, c)
}

// listSource returns a source's tables. origin is what messages call the source.
func listSource(ctx context.Context, source loader.Source, kind, origin string) (shelf, error) {
	names, err := source.Tables(ctx)
	if err != nil {
		return nil, err
	}
	tables := make(shelf, len(names))
	for _, name := range names {
		c := newCandidate(name)
		c.From, c.Kind, c.Origin, c.Read = name, kind, tableOrigin(origin, name), source.Read
		c.InDatabase = kind != OwnKind
		tables.put(c)
	}
	return tables, nil
}

func tableOrigin(source, table string) string { return source + ", table " + text.Name(table) }

// closest returns the candidates whose spelling is nearest to the one asked for.
// Files that differ only in letter case are equally near, as they would be one on Windows.
func closest(all []candidate, spelling string) []candidate {
	for _, isNear := range []func(candidate) bool{
		func(c candidate) bool { return c.file.path == "" && c.spelling == spelling },
		func(c candidate) bool { return fold(c.spelling) == fold(spelling) },
	} {
		if near := filter(all, isNear); len(near) > 0 {
			return near
		}
	}
	return all
}

func filter(all []candidate, keep func(candidate) bool) []candidate {
	return slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return !keep(c) })
}

// only returns the one candidate for a table, with an Err if there are more.
func only(name string, all []candidate) candidate {
	c := all[0]
	if len(all) > 1 {
		c.Err = fmt.Errorf("it could be %s or %s; remove one, or choose with Table=%s,from=SOURCE", c.Origin, all[1].Origin, name)
	}
	return c
}

// absent returns a candidate for a table that is not where it should be.
func absent(origin string) candidate {
	return candidate{Table: Table{Origin: origin, Err: loader.Unavailable("%s does not exist", origin)}}
}
