package settings

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/csv"
)

// A finder finds tables on disk. It lists each folder once, so it serves one build.
type finder struct {
	*settings
	shelves  map[string]shelf   // by folder
	contents map[string][]entry // the table files in and below a folder, in order
	foreign  map[string]bool    // absolute paths of the maps, the cache and the database
	seen     map[string]bool    // folders whose content has mattered
}

func (w *World) newFinder() *finder {
	f := &finder{w.settings, map[string]shelf{}, map[string][]entry{}, map[string]bool{}, map[string]bool{}}
	for _, path := range slices.Concat(w.mapFolders, w.DatabaseFiles(), []string{f.TempDir, f.MapDir}) {
		if path != "" {
			f.foreign[absolute(path)] = true
		}
	}
	return f
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// namesFile reports whether the value of from= can only mean something on disk.
func (f *finder) namesFile(from string) bool {
	return strings.ContainsAny(from, `/\#`) || f.formats.fileFormatName(from) != ""
}

// shelf returns dir's folders and table files. They are not opened yet.
func (f *finder) shelf(dir string) (shelf, error) {
	if s, ok := f.shelves[dir]; ok {
		return s, nil
	}
	f.seen[dir] = true
	entries, err := readDir(dir)
	if err != nil {
		return nil, err
	}
	s := make(shelf, len(entries))
	for _, e := range entries {
		stem, isTableFile := f.formats.cutExtension(e.name)
		if e.isDir {
			stem = e.name
		} else if !isTableFile {
			continue
		}
		c := newCandidate(stem, fold(e.name))
		c.file, c.Origin = e, e.path
		s.put(c)
	}
	f.shelves[dir] = s
	return s, nil
}

// isForeign reports whether e is something other than a table, whatever it holds.
func (f *finder) isForeign(e entry) bool {
	isOurs := e.isDir && slices.Contains([]string{"maps", "mapsex", "saves"}, strings.ToLower(e.name))
	return isOurs || isClutter(e.name) || f.foreign[absolute(e.path)]
}

// find returns what from= means: a file with or without its extension, a sheet
// or a folder. If nothing is there, it returns an [absent] candidate and false.
func (f *finder) find(name, from string) (_ candidate, exists bool) {
	from, sheet := f.cutSheet(from)
	all, wanted, err := f.lookUp(from)
	if err != nil {
		return candidate{Table: Table{Origin: wanted, Err: err}}, true
	}
	all = slices.DeleteFunc(all, func(c candidate) bool { return !f.holdsTables(c) })
	if len(all) == 0 {
		return f.explainAbsence(wanted), false
	}
	c := f.open(only(name, all))
	if sheet != "" {
		c.From, c.Origin = sheet, c.Origin+"#"+sheet
		if c.Err == nil && c.Kind == csv.Format.Name {
			c.Err = fmt.Errorf("%s: a %s file has no sheets", c.Origin, c.Kind)
		}
	}
	return c, true
}

// cutSheet reads BOOK#SHEET. A # in the name of a file is just a character.
func (f *finder) cutSheet(from string) (file, sheet string) {
	start := strings.LastIndexAny(from, `/\`) + 1
	book, sheet, _ := strings.Cut(from[start:], "#")
	if f.formats.fileFormatName(book) == "" && f.formats.fileFormatName(from) != "" {
		return from, ""
	}
	return from[:start] + strings.TrimSpace(book), strings.TrimSpace(sheet)
}

// lookUp returns the files and folders that a path could mean, and the path as it was asked for.
func (f *finder) lookUp(from string) (all []candidate, wanted string, err error) {
	from = strings.ReplaceAll(from, `\`, "/")
	onlyFolder := strings.HasSuffix(from, "/")
	parent, base := path.Split(path.Clean(from))
	dir := resolve(f.Dir, parent)
	wanted = filepath.Join(dir, base)
	if base == "." || base == ".." || base == "" {
		return []candidate{{Table: Table{Origin: wanted}, file: entry{path: wanted, isDir: true}}}, wanted, nil
	}
	s, err := f.shelf(dir)
	stem, hasExtension := f.formats.cutExtension(base)
	if hasExtension {
		all = filter(slices.Concat(s[tableName(stem)], s[tableName(base)]), func(c candidate) bool { return fold(c.file.name) == fold(base) })
		if exact := filter(all, func(c candidate) bool { return c.file.name == base }); len(exact) > 0 {
			all = exact
		}
		return all, wanted, err
	}
	isPath := onlyFolder || parent != "" || from != base
	all = filter(s[tableName(base)], func(c candidate) bool { return (c.file.isDir || !onlyFolder) && (isPath || !f.isForeign(c.file)) })
	return closest(all, base), wanted, err
}

func (f *finder) explainAbsence(path string) candidate {
	c := absent(path)
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		c.Err = loader.Unavailable("%s holds no table files", path)
	case err == nil:
		c.Err = fmt.Errorf("%s is in no format that tables are read from; save it as .csv, .xlsx, .json or .yaml", path)
	case f.formats.fileFormatName(path) == "":
		c.Err = loader.Unavailable("%s.csv does not exist, nor a folder or another table file of that name", path)
	}
	return c
}

// holdsTables reports false only for a folder that is known to have no table file.
func (f *finder) holdsTables(c candidate) bool {
	files, err := f.filesOf(c.file)
	return len(files) > 0 || err != nil && !errors.Is(err, os.ErrPermission)
}

// filesOf returns a file itself, or a folder's table files.
func (f *finder) filesOf(root entry) ([]entry, error) {
	if !root.isDir {
		return []entry{root}, nil
	} else if files, ok := f.contents[root.path]; ok {
		return files, nil
	}
	var files []entry
	f.seen[root.path] = true
	err := walk(root.path, func(e entry) bool {
		if e.isDir && !f.foreign[absolute(e.path)] {
			f.seen[e.path] = true
			return true
		} else if !e.isDir && f.formats.fileFormatName(e.name) != "" {
			files = append(files, e)
		}
		return false
	})
	if err == nil {
		slices.SortFunc(files, byPath)
		f.contents[root.path] = files
	}
	return files, err
}

// open works out how to read a file or a folder that holds tables.
func (f *finder) open(c candidate) candidate {
	if c.file.path == "" || c.Err != nil {
		return c
	}
	files, err := f.filesOf(c.file)
	if err != nil {
		c.Err = err
		return c
	}
	c.Folder = c.file.isDir
	first := files[0].path
	c.Kind, c.Paths = f.formats.fileFormatName(first), make([]string, len(files))
	for i, e := range files {
		if c.Paths[i] = e.path; c.Err == nil && f.formats.fileFormatName(e.name) != c.Kind {
			c.Err = fmt.Errorf("%s and %s are of two formats, and a table's folder holds one; move one, or give each table its own from=", first, e.path)
		}
		if e.isLink { // A write to its target makes no event beside the link.
			f.seen[linkTargetFolder(e.path)] = true
		}
	}
	format := f.formats.files[extension(first)]
	if format == nil {
		c.Err = offeredFiles[extension(first)].notLinked(first)
		return c
	}
	c.Read, c.LineBased = format.Read, format.LineBased != nil && slices.ContainsFunc(c.Paths, format.LineBased)
	return c
}

// linkTargetFolder returns the folder of the file that path leads to.
func linkTargetFolder(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return filepath.Dir(path)
}

// sheets returns a candidate for each sheet of a workbook, or else c itself.
func (f *finder) sheets(c candidate) []candidate {
	names, err := f.formats.files[extension(c.file.name)].Sheets(c.file.path)
	if c.Err = err; err != nil || len(names) == 0 {
		return []candidate{c}
	} else if len(names) == 1 {
		c.From = names[0]
		return []candidate{c}
	}
	all := make([]candidate, len(names))
	for i, sheet := range names {
		all[i] = newCandidate(c.spelling+"_"+sheet, c.aliases...)
		all[i].file, all[i].From, all[i].Origin = c.file, sheet, c.Origin+"#"+sheet
	}
	return all
}

func (f *finder) hasSheets(c candidate) bool {
	format := f.formats.files[extension(c.file.name)]
	return !c.file.isDir && format != nil && format.Sheets != nil
}
