package sqlite

import (
	"path/filepath"
	"testing"
)

func TestFilePath(t *testing.T) {
	for address, want := range map[string]string{
		"sqlite:data/100%25?.db":     "data/100%25?.db",
		"sqlite:/srv/world.db":       "/srv/world.db",
		"SQLite://world.db":          "world.db",
		"sqlite:///srv/my%20game.db": "/srv/my game.db",
		`sqlite:C:\Games\world.db`:   `C:\Games\world.db`,
		"sqlite:///C:/Games/a.db":    "C:/Games/a.db",
		`sqlite:\\host\share\a.db`:   `\\host\share\a.db`,
	} {
		if got := filePath(address); got != filepath.FromSlash(want) {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}
