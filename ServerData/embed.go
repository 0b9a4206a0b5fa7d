// Package serverdata is Emberfall, the sample world. Its tables are the CSV
// files. Its maps and world.sql come from `go generate`.
package serverdata

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:generate go run ./generate

// Files is the world, as a data folder.
//
//go:embed Server.ini npcs.csv objects.csv world.sql Maps MapsEX
var Files embed.FS

// Write copies the world into dir. If any of its files is there already, it writes none.
func Write(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ours, err := Files.ReadDir(".")
	if err != nil {
		return err
	}
	for _, theirs := range entries {
		for _, entry := range ours {
			if strings.EqualFold(theirs.Name(), entry.Name()) {
				return fmt.Errorf("%s exists already, so nothing was written", filepath.Join(dir, theirs.Name()))
			}
		}
	}
	return os.CopyFS(dir, Files)
}
