// Package serverdata is Emberfall, the sample world. Its tables are the CSV
// files. Its maps and world.sql come from `go generate`.
package serverdata

import (
	"embed"
	"os"

	"github.com/tempcache/tempcache/internal/worldfile"
)

//go:generate go run ./generate

// Files is the world, as a data folder.
//
//go:embed Server.ini npcs.csv objects.csv world.sql Maps MapsEX
var Files embed.FS

// Write copies the world into dir. If any of its files is there already, it writes none.
func Write(dir string) error {
	if err := worldfile.CheckVacant(dir); err != nil {
		return err
	}
	return os.CopyFS(dir, Files)
}
