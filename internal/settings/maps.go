package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/anycase"
	"github.com/tempcache/tempcache/loader"
)

// vbGOREKind is the Kind of vbGORE's maps.
const vbGOREKind = "vbGORE map files"

// findMaps sets w.Maps by the files that the maps folder holds.
func (w *World) findMaps() error {
	s := w.settings
	if s.MapSource != nil {
		w.Maps = Maps{s.MapSource, OwnKind, s.MapSource.Version()}
		return nil
	}
	folder, err := s.mapsFolder()
	if err != nil {
		return err
	}
	root, vbGOREFile, otherFile := folder, "", ""
	if folder != "" {
		vbGOREFile, otherFile = s.surveyMaps(folder, true)
	}
	if s.MapDir != "" && filepath.Clean(s.MapDir) != folder {
		// Beside vbGORE's Maps lies the rest of an install, which is too much to search.
		_, beside := s.surveyMaps(s.MapDir, vbGOREFile == "")
		root, otherFile = s.MapDir, cmp.Or(otherFile, beside)
	}

	switch {
	case vbGOREFile != "" && otherFile != "":
		return fmt.Errorf("%s and %s are maps of two formats, and a world has one; move one kind to another folder", vbGOREFile, otherFile)
	case otherFile != "" && s.ownsMaps(folder):
		return w.openMaps(root, otherFile)
	case otherFile == "" && folder != "":
		parent := filepath.Dir(folder)
		w.Maps = Maps{loader.VBGOREMaps{Dir: parent, CodePage: cmp.Or(s.CodePage, s.Encoding)}, vbGOREKind, folder}
		w.mapFolders = []string{folder, anycase.Join(parent, "MapsEX")}
	case s.MapDir != "":
		return loader.Unavailable("there is no Maps folder in %s, nor any Tiled map", s.MapDir)
	default:
		for _, parent := range s.mapParents() {
			w.mapFolders = append(w.mapFolders, filepath.Join(parent, "Maps"), filepath.Join(parent, "MapsEX"))
		}
	}
	return nil
}

// ownsMaps reports whether a folder of another format than vbGORE's is this world's.
// One that merely lies beside the data folder is, only where that is laid out as vbGORE's.
func (s *settings) ownsMaps(folder string) bool {
	return s.MapDir != "" || filepath.Dir(folder) == filepath.Clean(s.Dir) || strings.EqualFold(filepath.Base(absolute(s.Dir)), "ServerData")
}

// openMaps reads root in the format of one of its files.
func (w *World) openMaps(root, file string) error {
	s := w.settings
	format := s.formats.mapFormat(file)
	if format == nil {
		return offeredMaps[extension(file)].notLinked(file)
	}
	source, err := format.Open(loader.MapOptions{Dir: root, Blocked: s.Blocked, Exits: s.Exits})
	w.Maps, w.mapTree, w.mapFolders = Maps{source, format.Name, root}, root, []string{filepath.Clean(root)}
	return err
}

// mapsFolder returns the first folder that is called Maps in any letter case, or "".
func (s *settings) mapsFolder() (string, error) {
	for _, parent := range s.mapParents() {
		folder, err := anycase.Find(parent, "Maps")
		if folder != "" || err != nil && (s.MapDir != "" || !errors.Is(err, fs.ErrPermission)) {
			return folder, err
		}
	}
	return "", nil
}

// mapParents returns the folders that are searched for Maps, in order.
func (s *settings) mapParents() []string {
	switch {
	case s.MapDir == "":
		return withParents(s.Dir)
	case strings.EqualFold(filepath.Base(s.MapDir), "Maps"):
		return withParents(s.MapDir)
	}
	return []string{s.MapDir}
}

// withParents returns dir, the folder that it is in and, if it is a link, the one that its target is in.
func withParents(dir string) []string {
	dirs := []string{dir, filepath.Join(dir, "..")}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dirs = append(dirs, filepath.Join(target, ".."))
	}
	return slices.Compact(dirs)
}

// surveyMaps returns the first of vbGORE's maps in dir, and the first map of another format.
func (s *settings) surveyMaps(dir string, deep bool) (vbGOREFile, otherFile string) {
	dir = filepath.Clean(dir)
	keepFirst := func(first *string, path string) { *first = min(cmp.Or(*first, path), path) }
	_ = walk(dir, func(e entry) bool { // The maps' source reports a folder that it cannot list.
		switch extension := extension(e.name); {
		case e.isDir:
			return deep && otherFile == ""
		case s.formats.mapFormat(e.name) != nil || offeredMaps[extension] != offered{}:
			keepFirst(&otherFile, e.path)
		case extension == ".map" && len(strings.TrimLeft(e.name, "0123456789")) == len(extension) && filepath.Dir(e.path) == dir:
			keepFirst(&vbGOREFile, e.path)
		}
		return false
	})
	return vbGOREFile, otherFile
}
