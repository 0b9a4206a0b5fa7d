package loader

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Watched is the files that a world is read from, for a program that waits for them to change.
type Watched struct {
	// Tables names each CSV table by its path, cleaned and in lower case.
	Tables map[string]string

	dirs       map[string]bool
	mapFolders map[string]bool // cleaned and in lower case
	extensions map[string]bool // of map files, in lower case
}

// Watch finds the files of the world that cfg describes, or where they would be.
func Watch(ctx context.Context, cfg Config) (Watched, error) {
	w := Watched{Tables: map[string]string{}, dirs: map[string]bool{}, mapFolders: map[string]bool{}, extensions: map[string]bool{}}
	world, err := Locate(cfg)
	if err != nil {
		return w, err
	}
	if world.TableKind() == FromCSV {
		for _, spec := range world.Tables {
			path := csvSource{world}.Describe(spec)
			w.Tables[strings.ToLower(path)], w.dirs[filepath.Dir(path)] = spec.Name, true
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
			folder, _ := findName(parent, name) // The build reports what is wrong with it.
			if folder == "" {
				folder = filepath.Join(parent, name)
			}
			w.addMapFolder(folder)
		}
	}
	return w, nil
}

// addMapFolder takes in the parent too, where the folder can be seen to appear or be replaced.
func (w Watched) addMapFolder(folder string) {
	w.dirs[folder], w.dirs[filepath.Dir(folder)], w.mapFolders[strings.ToLower(folder)] = true, true, true
}

// Dirs returns the folders to watch. Some may not exist.
func (w Watched) Dirs() []string { return slices.Sorted(maps.Keys(w.dirs)) }

// IsMapFile reports whether a change to path can change the maps.
func (w Watched) IsMapFile(path string) bool {
	path = strings.ToLower(filepath.Clean(path))
	return w.mapFolders[path] || w.mapFolders[filepath.Dir(path)] && w.extensions[filepath.Ext(path)]
}
