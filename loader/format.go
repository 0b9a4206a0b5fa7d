package loader

import "context"

// A Format is a kind of file or database that a world can be read from: a
// [FileFormat], a [DatabaseFormat] or a [MapFormat]. Each package below this one
// has a ready value, which a game passes in its Config so that it links no others.
type Format interface{ format() }

func (FileFormat) format()     {}
func (DatabaseFormat) format() {}
func (MapFormat) format()      {}

// A FileFormat reads tables from files.
type FileFormat struct {
	Name       string   // as in "CSV"
	Extensions []string // in lower case, with the dot

	// Read reads the files of r.Paths as one table, as [Source.Read] does. It is
	// called for several tables at once.
	Read func(ctx context.Context, r Request, sink Sink) error

	// Sheets names the tables in a file that holds more than one. It may be nil.
	Sheets func(path string) ([]string, error)

	// LineBased reports whether such a file could be cut off and still look whole,
	// so that a missing last line break is the only sign. It may be nil.
	LineBased func(path string) bool
}

// A DatabaseFormat reads tables from a database.
type DatabaseFormat struct {
	Name    string   // as in "Postgres"
	Schemes []string // that its URLs start with, without the colon

	// Open connects. Its errors never hold a password.
	Open func(ctx context.Context, url string) (Database, error)

	// Files returns the files that a change to the database shows in, if it is a
	// local one. Only the first has to exist. It may be nil.
	Files func(url string) []string
}

// A Database is a connection that serves one build.
type Database interface {
	Source

	// String names the database without its password, as in "MySQL localhost:3306/world".
	String() string

	// Freeze comes before any Read. It makes these tables read as of one moment, if it can.
	Freeze(ctx context.Context, tables []string) error

	// Thaw comes after the last Read. It returns [ErrChanged] if a table that
	// could not be frozen has changed since Freeze.
	Thaw(ctx context.Context) error

	// Count returns how many rows a table has now. It is called without Freeze.
	Count(ctx context.Context, table string) (int, error)

	Close()
}

// A MapFormat reads a folder of maps.
type MapFormat struct {
	Name       string   // as in "Tiled"
	Extensions []string // of its maps; in lower case, with the dot

	// Open returns the source for the maps in and below a folder, or says what is
	// wrong with the options. It reads nothing yet.
	Open func(MapOptions) (MapSource, error)
}

// MapOptions is the settings that say how to read a folder of maps.
type MapOptions struct {
	Dir     string
	Blocked string   // the value of Blocked=, or ""
	Exits   []string // the value of each Exit=
}
