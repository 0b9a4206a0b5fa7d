package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

// The driver's own errors repeat the URL, and hide its password only if they can tell where it is.
var errBadURL = errors.New("the Postgres URL is malformed or has a bad option; want postgres://user:password@host:5432/database, " +
	"with @ / ? % in the password as %40 %2F %3F %25")

// parseURL also returns how long the server may be silent.
func parseURL(url string) (config *pgconn.Config, stall time.Duration, err error) {
	scheme, rest, ok := strings.Cut(url, "://")
	// A stray @, / or ? moves part of the password into fields that messages show.
	if at := strings.LastIndexByte(rest, '@'); !ok || at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return nil, 0, errBadURL
	}
	if scheme = strings.ToLower(scheme); scheme != "postgres" && scheme != "postgresql" {
		return nil, 0, errBadURL
	}
	config, err = pgconn.ParseConfig(scheme + "://" + rest)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, 0, fmt.Errorf("the Postgres URL: %w", file)
	} else if err != nil {
		return nil, 0, errBadURL
	}
	config.Database = cmp.Or(config.Database, config.User)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, sqlread.ConnectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tempcache")

	stall = sqlread.StallTimeout
	if value, ok := config.RuntimeParams["readTimeout"]; ok {
		delete(config.RuntimeParams, "readTimeout")
		if stall, err = time.ParseDuration(value); err != nil || stall <= 0 {
			return nil, 0, errors.New("readTimeout in the Postgres URL: want a time such as 90s")
		}
	}
	return config, stall, nil
}
