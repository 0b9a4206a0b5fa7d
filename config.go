package tempcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/remote"
)

// Defaults of a [Config].
const (
	DefaultDir        = "ServerData"
	DefaultBudget     = 256 << 20
	DefaultMapIdle    = 3 * time.Minute
	DefaultRecordIdle = 5 * time.Minute

	DefaultFollowEvery = 2 * time.Second
)

// Config says where a world is and how to cache it. Its zero value reads ./ServerData.
type Config struct {
	// Dir is the data folder, which holds Server.ini and any tables' files.
	Dir string

	// MySQL is the database that the tables come from, as
	// user:password@tcp(host:3306)/name or mysql://user:password@host:3306/name.
	// The default is [MYSQL] in Server.ini or, without that, the files in Dir.
	MySQL string

	// DB is the database if it is not MySQL, as postgres://... or sqlite:FILE.
	DB string

	// MapDir holds Tiled maps, or vbGORE's Maps/ and MapsEX/.
	// The default is a folder called Maps, in Dir or beside it.
	MapDir string

	// Formats is what the world needs beyond CSV, MySQL and vbGORE's maps, such as
	// document.JSON or tiled.Format from the packages below loader.
	Formats []Format

	// Sources and MapSource are the game's own. All the tables of a source are in the world.
	Sources   []Source
	MapSource MapSource

	// Server keeps to the maps that Server.ini gives this server. Zero means all maps.
	Server int

	// TempDir is where the blobs go. The default is Dir/_temp.
	TempDir string

	// These belong to the world, and can also stand under [TEMPCACHE] in
	// Server.ini, where the command line sees them too. Values here win.
	Tables         []TableSpec    // beyond npcs and objects; {Name: "*"} takes all
	Skip           []string       // patterns of tables to leave out, as in "account*"
	Types          []string       // as in "moves.power=int"
	Lists          []ListSpec     // beyond npcs.drops and npcs.objs_shop
	Indexes        []string       // as in "items.name" or "items.kind+level"
	Refs           []string       // as in "loot.item=items", with ",ignore=0" or ",warn"
	Blocked        string         // Tiled: the layer, class or property:NAME that is a wall
	Exits          []string       // Tiled: as in "warp,map=dest_map,x=dest_x,y=dest_y"
	Encoding       string         // of text files without a byte-order mark; default: UTF-8
	CodePage       string         // of .dat files; default: Encoding, or else windows-1252
	Decimal        loader.Decimal // settles numbers such as 1,234, which are otherwise errors
	ShortRows      bool           // a sheet's rows may leave out their empty trailing cells
	RecordsPerFile int            // default: 1,024

	// Validate is the game's own test of a generation. Its error refuses the
	// generation before anybody sees it. It must not call Reload or Close.
	Validate func(*Snapshot) error

	// AcceptRemovals lets Open and Warm publish a generation that lacks all of a
	// table or of the maps, or more than three and more than a fifth of them.
	// It does not extend to reloads; see [Cache.AcceptRemovals].
	AcceptRemovals bool

	// Offline opens the current generation as it is, without any source and
	// without writing. Reload then adopts whatever another process has built.
	Offline bool

	// Inspect is for tools. The cache sees the sources as they are, removals and
	// dangling references included, and changes nothing that another process serves
	// or starts from. It does create the cache folder if there is none.
	Inspect bool

	// InspectOnly names the parts that Inspect reads, if there is a cache to take
	// the others from. A name that is no part is passed over. Nil means all.
	InspectOnly []string

	// StaleOK makes Open start on the current generation, and log a warning, if a
	// source is unavailable or what it holds is refused.
	StaleOK bool

	// Watch reloads maps and tables when their files are saved.
	Watch bool

	// Follow takes the world from a store that it was pushed to, instead of from
	// sources. Open pulls it, and so do Reload and a repair. After that the cache looks
	// at the store every FollowEvery, or never if that is negative. See package remote.
	Follow      remote.Store
	FollowEvery time.Duration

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

	// OnUnload runs inside Poll for each live map that has been empty for MapIdle,
	// or evicted, or changed while empty, and inside Close for all that are still
	// live. For each map, OnLoad and OnUnload strictly alternate.
	//
	// A hook may call anything, and an Enter with OnLoad's context does not wait for
	// a running OnLoad. Any other Enter waits for its map's hook, and fails at its
	// context's deadline or, without one, after ten seconds.
	OnUnload func(id int)

	// OnReload gets the result of each reload that Watch, Follow or a repair started,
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
	c.FollowEvery = cmp.Or(c.FollowEvery, DefaultFollowEvery)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	switch {
	case c.Budget < 0:
		return c, fmt.Errorf("the budget is %d bytes; it must be positive", c.Budget)
	case c.Server < 0:
		return c, fmt.Errorf("the server number is %d; it must be positive", c.Server)
	case c.Offline && c.Watch:
		return c, errors.New("an offline cache has no sources to watch")
	case c.Follow != nil && (c.Offline || c.Watch || c.Inspect):
		return c, errors.New("a cache that pulls from a store cannot also be offline, or watch or inspect sources")
	}
	return c, settings.Check(c.Settings())
}

// Settings returns the part of c that says where the sources are, for this module's own tools.
func (c Config) Settings() settings.Given {
	return settings.Given{
		Dir: cmp.Or(c.Dir, DefaultDir), MapDir: c.MapDir, TempDir: c.TempDir, MySQL: c.MySQL, DB: c.DB, Server: c.Server,
		Sources: c.Sources, MapSource: c.MapSource, Formats: c.Formats,
		Tables: c.Tables, Lists: c.Lists, Skip: c.Skip, Types: c.Types, Indexes: c.Indexes, Refs: c.Refs,
		Blocked: c.Blocked, Exits: c.Exits, Encoding: c.Encoding, CodePage: c.CodePage,
		Decimal: c.Decimal, ShortRows: c.ShortRows, RecordsPerFile: c.RecordsPerFile,
	}
}
