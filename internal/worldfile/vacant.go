package worldfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// CheckVacant returns an error if dir holds any part of a world, in any letter case.
func CheckVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	parts := []string{"server.ini", "npcs.csv", "objects.csv", "world.sql", "maps", "mapsex"}
	for _, entry := range entries {
		if slices.Contains(parts, strings.ToLower(entry.Name())) {
			return fmt.Errorf("%s exists already, so nothing was written", filepath.Join(dir, entry.Name()))
		}
	}
	return err
}
