package loader

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// A database is how to reach one. Printing it shows no password.
type database struct{ config *mysql.Config }

func (d *database) String() string { return "MySQL " + d.config.Addr + "/" + d.config.DBName }

// The driver's own errors repeat the DSN, password and all.
var errBadDSN = errors.New("the MySQL DSN is malformed; want user:password@tcp(host:3306)/database or mysql://user:password@host:3306/database")

// ParseDSN reads the driver's DSN syntax or a mysql:// URL. Its error never shows the password.
func ParseDSN(dsn string) (cfg *mysql.Config, err error) {
	defer func() {
		if recover() != nil { // The driver panics at the parameter "strict".
			cfg, err = nil, errBadDSN
		}
	}()
	if strings.HasPrefix(dsn, "mysql://") {
		cfg, err = parseURL(dsn)
	} else {
		cfg, err = mysql.ParseDSN(dsn)
	}
	// A misplaced slash or @ moves part of the password into fields that messages show.
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, cfg.Net) ||
		cfg.DBName == "" || strings.Contains(cfg.DBName, "@") {
		return nil, errBadDSN
	}
	return cfg, nil
}

func parseURL(dsn string) (*mysql.Config, error) {
	u, err := url.Parse(dsn)
	if err != nil || u.Fragment != "" || strings.Contains(u.RawQuery, "@") {
		return nil, errBadDSN
	}
	cfg, err := mysql.ParseDSN("tcp(" + u.Host + ")" + u.EscapedPath() + "?" + u.RawQuery)
	if err != nil {
		return nil, err
	}
	cfg.User = u.User.Username()
	cfg.Passwd, _ = u.User.Password()
	return cfg, nil
}
