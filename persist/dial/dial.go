// Package dial opens the backend that a URL names, for programs that leave the
// choice to their configuration. It links every database driver.
//
//	state/                                   a directory of files
//	files:state/
//	sqlite:state.db
//	mysql://user:password@host:3306/database
//	mysql:user:password@tcp(host:3306)/database
//	mongodb://user:password@host:27017/database
package dial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/files"
	"github.com/tempcache/tempcache/persist/mongodb"
	"github.com/tempcache/tempcache/persist/mysql"
	"github.com/tempcache/tempcache/persist/sqlite"
)

// ErrBadURL refuses a URL without quoting it, as it may hold a password.
var ErrBadURL = errors.New("a store is DIR, files:DIR, sqlite:FILE, mysql://USER:PASSWORD@HOST/DATABASE or mongodb://HOST/DATABASE, with any password percent-encoded")

// Open opens a store, creating it if needed.
func Open(ctx context.Context, url string) (backend.Backend, error) {
	scheme, target, err := parse(url)
	if err != nil {
		return nil, err
	}
	switch scheme {
	case "files":
		return files.Open(target)
	case "sqlite":
		return sqlite.Open(ctx, target)
	case "mysql":
		return mysql.Open(ctx, target)
	case "mongodb":
		return mongodb.Open(ctx, target)
	}
	return nil, ErrBadURL
}

// OpenToRead opens an existing store, even if a server is using it.
func OpenToRead(ctx context.Context, url string) (backend.Backend, error) {
	scheme, target, err := parse(url)
	if err != nil {
		return nil, err
	}
	switch scheme {
	case "files":
		return files.OpenReadOnly(target)
	case "sqlite":
		return sqlite.OpenReadOnly(target)
	case "mysql":
		return mysql.OpenExisting(ctx, target)
	case "mongodb":
		return mongodb.OpenExisting(ctx, target)
	}
	return nil, ErrBadURL
}

// Salvage is [files.Salvage], for the URL of a store of files.
func Salvage(url string) (damage []backend.Damage, kept string, err error) {
	switch scheme, target, err := parse(url); {
	case err != nil:
		return nil, "", err
	case scheme == "files":
		return files.Salvage(target)
	case scheme == "sqlite", scheme == "mysql", scheme == "mongodb":
		return nil, "", errors.New("only a store of files can be salvaged; repair a database with its own tools")
	}
	return nil, "", ErrBadURL
}

// parse is split that notices when one local backend is taken for the other.
func parse(url string) (scheme, target string, err error) {
	scheme, target = split(url)
	if scheme != "files" && scheme != "sqlite" {
		return scheme, target, nil
	}
	switch info, missing := os.Stat(target); {
	case missing != nil:
	case scheme == "files" && !info.IsDir():
		err = fmt.Errorf("%s is not a directory; if it is an SQLite store, put sqlite: before it", target)
	case scheme == "sqlite" && info.IsDir():
		err = fmt.Errorf("%s is a directory; if it is a store of files, leave out sqlite: before it", target)
	}
	return scheme, target, err
}

// split returns a backend's name and what its Open takes, or no name at all.
func split(url string) (scheme, target string) {
	scheme, target, found := strings.Cut(url, ":")
	switch {
	case url != "" && !found, filepath.VolumeName(url) != "":
		return "files", url
	case strings.TrimPrefix(target, "//") == "":
		return "", ""
	case scheme == "mongodb", scheme == "mongodb+srv":
		return "mongodb", url
	case scheme == "mysql" && strings.HasPrefix(target, "//"):
		return "mysql", url
	case driveURL.MatchString(target):
		return scheme, strings.TrimPrefix(target, "///")
	default:
		return scheme, strings.TrimPrefix(target, "//")
	}
}

// driveURL matches a Windows path as a URL spells it: ///C:/state.
var driveURL = regexp.MustCompile(`^///[A-Za-z]:[/\\]`)
