package loader

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Watched is the files that a world is read from, for a program that waits for them to change.
type Watched struct {
	// Tables names each CSV table by its path, cleaned and in lower case.
	Tables map[string]string

	settings   string // Server.ini, cleaned and in lower case
	dirs       map[string]bool
	anchors    map[string]fs.FileInfo // what each table's and folder's path led to; nil for nothing
	mapFolders map[string]bool        // cleaned and in lower case
	extensions map[string]bool        // of map files, in lower case
}

// Watch finds the files of the world that cfg describes, or where they would be.
func Watch(ctx context.Context, cfg Config) (Watched, error) {
	w := Watched{
		Tables: map[string]string{}, settings: strings.ToLower(filepath.Join(cfg.Dir, "Server.ini")),
		dirs: map[string]bool{}, anchors: map[string]fs.FileInfo{}, mapFolders: map[string]bool{}, extensions: map[string]bool{},
	}
	world, err := Locate(cfg)
	if err != nil {
		return w, err
	}
	w.addDir(cfg.Dir)
	if world.TableKind() == FromCSV {
		for _, spec := range world.Tables {
			w.addTable(spec.Name, csvSource{world}.Describe(spec))
		}
	}

	if cfg.MapSource != nil {
		list, err := cfg.MapSource.List(ctx)
		for _, m := range list {
			for _, path := range m.Paths {
				w.addMapFolder(filepath.Dir(path))
				w.extensions[strings.ToLower(filepath.Ext(path))] = true
			}
		}
		return w, err
	}

	w.extensions = map[string]bool{".map": true, ".inf": true, ".dat": true}
	parents := mapParents(cfg)
	if found, ok := world.Maps.(VBGOREMaps); ok {
		parents = []string{found.Dir}
	}
	for _, parent := range parents {
		for _, name := range []string{"Maps", "MapsEX"} {
			w.addMapFolder(inAnyCase(filepath.Join(parent, name)))
		}
	}
	return w, nil
}

// inAnyCase returns path as it is spelt on disk, if it is there. The build reports what is wrong with it.
func inAnyCase(path string) string {
	found, _ := findName(filepath.Dir(path), filepath.Base(path))
	return cmp.Or(found, path)
}

// addTable takes in a link's target too, since a write to it makes no event beside the link.
func (w Watched) addTable(name, path string) {
	path = inAnyCase(path)
	w.anchors[path], _ = os.Stat(path)
	w.Tables[strings.ToLower(path)] = name
	w.addDir(filepath.Dir(path))
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
		w.Tables[strings.ToLower(target)] = name
		w.addDir(filepath.Dir(target))
	}
}

func (w Watched) addDir(dir string) {
	if !w.dirs[dir] {
		w.dirs[dir] = true
		w.anchors[dir], _ = os.Stat(dir)
	}
}

// addMapFolder takes in the parent too, where the folder can be seen to appear or be replaced.
func (w Watched) addMapFolder(folder string) {
	w.addDir(folder)
	w.addDir(filepath.Dir(folder))
	w.mapFolders[strings.ToLower(folder)] = true
}

// Replaced reports whether a table's or a folder's path has come to lead somewhere
// else since it was last asked. A deployment that moves a folder or repoints a
// link further up the path makes no event in the folders that are watched.
func (w Watched) Replaced() (replaced bool) {
	for path, was := range w.anchors {
		now, _ := os.Stat(path)
		replaced = replaced || (was != nil || now != nil) && !os.SameFile(was, now)
		w.anchors[path] = now
	}
	return replaced
}

// IsSettings reports whether path is Server.ini, which can change any part.
func (w Watched) IsSettings(path string) bool {
	return strings.ToLower(filepath.Clean(path)) == w.settings
}

// Dirs returns the folders to watch. Some may not exist.
func (w Watched) Dirs() []string { return slices.Sorted(maps.Keys(w.dirs)) }

// IsMapFile reports whether a change to path can change the maps.
func (w Watched) IsMapFile(path string) bool {
	path = strings.ToLower(filepath.Clean(path))
	return w.mapFolders[path] || w.mapFolders[filepath.Dir(path)] && w.extensions[filepath.Ext(path)]
}
