package settings

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/dsn"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/mysql"
)

const sqliteScheme = "sqlite"

// A database is a format and an address. The address may hold a password, so no message shows any of it.
type database struct {
	format loader.DatabaseFormat
	url    string
}

var errBadAddress = errors.New("the database's address is malformed; want postgres://user:password@host/database, " +
	"mysql://user:password@host/database or sqlite:FILE")

func (s *settings) addDatabase(g Given) (err error) {
	scheme, rest := cutScheme(g.DB)
	_, isLinked := s.formats.databases[scheme]
	_, isOffered := offeredDatabases[scheme]
	switch {
	case g.MySQL == "" && g.DB == "":
		return nil
	case g.MySQL != "" && g.DB != "":
		return errors.New("a world has one database; give --mysql or --db, not both")
	case g.MySQL != "":
		_, err = dsn.Parse(g.MySQL)
	case rest == "" || !isLinked && !isOffered:
		return errBadAddress
	case slices.Contains(mysql.Format.Schemes, scheme):
		_, err = dsn.Parse(scheme + ":" + rest)
	}
	s.MySQL, s.DB = g.MySQL, g.DB
	return err
}

func cutScheme(url string) (scheme, rest string) {
	scheme, rest, _ = strings.Cut(url, ":")
	return strings.ToLower(scheme), rest
}

// findDatabase returns nil if the world has none.
func findDatabase(s *settings, ini *serverINI) (*database, error) {
	if s.MySQL != "" {
		return &database{mysql.Format, s.MySQL}, nil
	}
	if s.DB != "" {
		scheme, rest := cutScheme(s.DB)
		format, isLinked := s.formats.databases[scheme]
		if !isLinked {
			return nil, offeredDatabases[scheme].notLinked("the database")
		}
		return &database{format, scheme + ":" + rest}, nil
	}
	url, err := ini.mysqlURL()
	if url == "" {
		return nil, err
	}
	return &database{mysql.Format, url}, nil
}

// inFolder makes the relative path of a sqlite: address start from dir.
func inFolder(dir, url string) string {
	scheme, path := cutScheme(url)
	if path = strings.TrimPrefix(path, "//"); scheme != sqliteScheme || path == "" || path[0] == '/' || filepath.IsAbs(path) {
		return url
	}
	return sqliteScheme + ":" + resolve(dir, path)
}

// HasDatabase reports whether the settings give a database.
func (w *World) HasDatabase() bool { return w.database != nil }

// Connect opens the world's database. It returns nil if there is none.
func (w *World) Connect(ctx context.Context) (loader.Database, error) {
	if w.database == nil {
		return nil, nil
	}
	return w.database.format.Open(ctx, w.database.url)
}

// DatabaseFiles returns the files that a change to a local database shows in.
func (w *World) DatabaseFiles() []string {
	if w.database == nil || w.database.format.Files == nil {
		return nil
	}
	return w.database.format.Files(w.database.url)
}
