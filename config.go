package tempcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/loader"
)

// Defaults of a [Config].
const (
	DefaultDir        = "ServerData"
	DefaultBudget     = 256 << 20
	DefaultMapIdle    = 3 * time.Minute
	DefaultRecordIdle = 5 * time.Minute
)

// Config says where a world is and how to cache it. Its zero value reads ./ServerData.
type Config struct {
	// Dir is the data folder, which holds Server.ini and any CSV files.
	Dir string

	// MySQL is the database that the tables come from, as
	// user:password@tcp(host:3306)/name or mysql://user:password@host:3306/name.
	// The default is [MYSQL] in Server.ini or, without that, Dir/<table>.csv.
	MySQL string

	// MapDir holds Maps/ and MapsEX/. The default is Dir, or else its parent.
	MapDir string

	// MapSource reads the maps instead, for a game with a format of its own.
	MapSource MapSource

	// Server keeps to the maps that Server.ini gives this server. Zero means all maps.
	Server int

	// TempDir is where the blobs go. The default is Dir/_temp.
	TempDir string

	// These belong to the world, and can also stand under [TEMPCACHE] in
	// Server.ini, where the command line sees them too. Values here win.
	Tables         []TableSpec    // beyond npcs and objects
	Lists          []ListSpec     // beyond npcs.drops and npcs.objs_shop
	Encoding       string         // of CSV files without a byte-order mark; default: UTF-8
	CodePage       string         // of .dat files; default: Encoding, or else windows-1252
	Decimal        loader.Decimal // settles numbers such as 1,234, which are otherwise errors
	RecordsPerFile int            // default: 1,024

	// Offline opens the last generation as it is, without any source and
	// without writing. Reload then adopts whatever another process has built.
	Offline bool

	// StaleOK makes Open start on the last generation, and log a warning, if a
	// source is unavailable.
	StaleOK bool

	// Watch reloads map and CSV files when they are saved.
	Watch bool

	// WaitForRepair makes a read that meets a damaged blob wait until it has been
	// rebuilt, instead of returning ErrCorrupt meanwhile. It suits tools, not a game's tick.
	WaitForRepair bool

	// Budget is the most bytes that records, their bookkeeping and resident
	// blobs may take together. Occupied maps stay even beyond it.
	Budget int64

	// MapIdle and RecordIdle are how long an empty map and an unused record
	// stay in memory. Negative means until the budget needs the room.
	MapIdle, RecordIdle time.Duration

	// Preload is the maps that Open loads and that are never evicted. Nil means
	// those of StartPos and ResPos in Server.ini, and an empty slice means none.
	Preload []int

	// OnLoad runs inside the Enter that makes a map live, and can fail it. Other
	// Enters of that map wait for it. It is where a game spawns the map's NPCs.
	OnLoad func(ctx context.Context, m *Map) error

	// OnUnload runs inside Poll for each live map that has been evicted and not
	// entered since, and inside Close for all that are still live. For each map,
	// OnLoad and OnUnload strictly alternate. Both may call any method of the cache.
	OnUnload func(id int)

	// OnReload gets the result of each reload that Watch or a repair started,
	// unless it changed nothing. It runs on a goroutine of its own, which Close does not wait for.
	OnReload func(Changes, error)

	// OnMiss is told how long each load from a blob took, for metrics. part is
	// "maps" or a table's name. It runs inside the read.
	OnMiss func(part string, took time.Duration)

	// Logger reports what happens in the background. The default is slog.Default().
	Logger *slog.Logger
}

// withDefaults also checks c.
func (c Config) withDefaults() (Config, error) {
	c.Dir = cmp.Or(c.Dir, DefaultDir)
	c.TempDir = cmp.Or(c.TempDir, filepath.Join(c.Dir, "_temp"))
	c.Budget = cmp.Or(c.Budget, DefaultBudget)
	c.MapIdle, c.RecordIdle = cmp.Or(c.MapIdle, DefaultMapIdle), cmp.Or(c.RecordIdle, DefaultRecordIdle)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	switch {
	case c.Budget < 0:
		return c, fmt.Errorf("the budget is %d bytes; it must be positive", c.Budget)
	case c.Server < 0:
		return c, fmt.Errorf("the server number is %d; it must be positive", c.Server)
	case c.Offline && c.Watch:
		return c, errors.New("an offline cache has no sources to watch")
	}
	return c, nil
}

func (c Config) blobDir() *blob.Dir { return blob.NewDir(c.TempDir, blob.OS) }

// Sources returns the part of c that package loader needs, for tools that read the sources themselves.
func (c Config) Sources() loader.Config {
	return loader.Config{
		Dir: cmp.Or(c.Dir, DefaultDir), MapDir: c.MapDir, MapSource: c.MapSource, MySQL: c.MySQL, Server: c.Server,
		Tables: c.Tables, Lists: c.Lists, Encoding: c.Encoding, CodePage: c.CodePage,
		Decimal: c.Decimal, RecordsPerFile: c.RecordsPerFile,
	}
}

func (c Config) request() build.Request {
	return build.Request{
		Sources: c.Sources(),
		Waiting: func() { c.Logger.Info("waiting for another build to finish", "dir", c.TempDir) },
	}
}
