package settings

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Folders returns, in order, the folders in which a change can change the world.
// Some may not exist yet. The files that a map's source lists can lie in others.
func (w *World) Folders() []string {
	s := w.newSearch()
	s.skipSheets = true
	_ = s.run() // A build reports what is wrong, and the folders seen so far are where it is put right.

	folders := s.seen
	for _, folder := range slices.Collect(maps.Keys(folders)) {
		// A folder that is missing is seen to appear from the nearest one that is there.
		for ; isMissing(folder) && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			folders[filepath.Dir(folder)] = true
		}
	}
	folders[filepath.Clean(s.Dir)] = true
	if w.path != "" {
		addFileFolders(folders, w.path)
	}
	for _, file := range w.DatabaseFiles() {
		addFileFolders(folders, file)
	}
	for _, folder := range w.mapFolders {
		// The parent is where the folder is seen to appear or be replaced.
		folders[folder], folders[filepath.Dir(folder)] = true, true
	}
	if w.mapTree != "" {
		_ = walk(w.mapTree, func(e entry) bool { // The maps' source reports a folder that it cannot list.
			switch {
			case e.isDir && s.TempDir != "" && absolute(e.path) == absolute(s.TempDir):
				return false
			case e.isDir:
				folders[e.path] = true
			case e.isLink:
				addFileFolders(folders, e.path)
			}
			return true
		})
	}
	return slices.Sorted(maps.Keys(folders))
}

// addFileFolders adds a file's folder and, if it is a link, its target's.
func addFileFolders(folders map[string]bool, file string) {
	folders[filepath.Dir(file)] = true
	if _, err := os.Readlink(file); err == nil {
		folders[linkTargetFolder(file)] = true
	}
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}
