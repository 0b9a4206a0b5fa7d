// Package dsn reads the address of a MySQL database without ever showing its password.
package dsn

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// The driver's own errors repeat the DSN, password and all.
var errBadDSN = errors.New("the MySQL DSN is malformed; want user:password@tcp(host:3306)/database or mysql://user:password@host:3306/database")

// Parse reads the driver's DSN syntax or a mysql:// URL. Its error never shows the password.
func Parse(dsn string) (cfg *mysql.Config, err error) {
	defer func() {
		if recover() != nil { // The driver panics at the parameter "strict".
			cfg, err = nil, errBadDSN
		}
	}()
	if scheme, _, ok := strings.Cut(dsn, "://"); ok && strings.EqualFold(scheme, "mysql") {
		cfg, err = parseURL(dsn)
	} else {
		cfg, err = mysql.ParseDSN(dsn)
	}
	// A misplaced slash or @ moves part of the password into fields that messages show.
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, cfg.Net) ||
		cfg.DBName == "" || strings.Contains(cfg.DBName, "@") || strings.ContainsAny(cfg.Addr, "?=") {
		return nil, errBadDSN
	}
	if err := takeOptions(cfg); err != nil {
		return nil, err
	}
	return cfg, nil
}

func parseURL(dsn string) (*mysql.Config, error) {
	u, err := url.Parse(dsn)
	if err != nil || u.Fragment != "" || strings.Contains(u.RawQuery, "@") {
		return nil, errBadDSN
	}
	options := strings.ReplaceAll(u.RawQuery, "/", "%2F") // The driver takes the last slash to start the database's name.
	cfg, err := mysql.ParseDSN("tcp(" + u.Host + ")" + u.EscapedPath() + "?" + options)
	if err != nil {
		return nil, err
	}
	cfg.User = u.User.Username()
	cfg.Passwd, _ = u.User.Password()
	return cfg, nil
}
