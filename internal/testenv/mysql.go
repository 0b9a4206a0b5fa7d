package testenv

import (
	"compress/gzip"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// A MySQL is a private MariaDB or MySQL server on loopback. Its root account
// has no password.
type MySQL struct {
	Addr string // host:port

	dir, program string
	args         []string
	process      *Process
	databases    atomic.Int32
}

// StartMySQL sets up and starts the mariadbd on PATH or, failing that, the
// mysqld. TEST_MYSQLD names another mysqld to use instead of both.
func StartMySQL(extraArgs ...string) (*MySQL, error) {
	program, err := findMySQL()
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mysql")
	if err != nil {
		return nil, err
	}

	// Servers that share a tmpdir delete each other's temporary tables.
	args := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	install := exec.Command(program, append(args, "--initialize-insecure")...)
	if filepath.Base(program) == "mariadbd" {
		args = append(args, "--innodb-log-file-size=32M")
		install = exec.Command("mariadb-install-db", append(args, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	} else {
		args = append(args, "--mysqlx=OFF")
	}
	args = append(args, "--bind-address=127.0.0.1", "--port="+strconv.Itoa(port),
		"--socket="+filepath.Join(dir, "socket"), "--max-allowed-packet=64M")

	s := &MySQL{Addr: "127.0.0.1:" + strconv.Itoa(port), dir: dir, program: program, args: append(args, extraArgs...)}
	if output, err := install.CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w\n%s", install.Path, err, output), os.RemoveAll(dir))
	}
	if err := s.Restart(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

func findMySQL() (program string, err error) {
	if name := os.Getenv("TEST_MYSQLD"); name != "" {
		return exec.LookPath(name)
	}
	for _, name := range []string{"mariadbd", "/usr/sbin/mariadbd", "mysqld"} {
		if program, err = exec.LookPath(name); err == nil {
			break
		}
	}
	return program, err
}

// Restart starts a killed server again, on the same port and data.
func (s *MySQL) Restart() (err error) {
	s.process, err = StartProcess(s.dir, func() error { return Exec(s.DSN(""), "DO 1") }, s.program, s.args...)
	return err
}

// Kill stops the server as a crash would.
func (s *MySQL) Kill() {
	if s.process != nil {
		s.process.Kill()
	}
}

// Close stops the server and deletes its data.
func (s *MySQL) Close() {
	s.Kill()
	_ = os.RemoveAll(s.dir) // A leftover temporary directory harms no test.
}

// DSN returns root's data source name for a database.
func (s *MySQL) DSN(database string) string {
	return "root@tcp(" + s.Addr + ")/" + database
}

// NewDatabase creates an empty database and returns its DSN.
func (s *MySQL) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	MustExec(t, s.DSN(""), "CREATE DATABASE "+name+" CHARACTER SET utf8mb4")
	return s.DSN(name)
}

// Exec runs one or more SQL statements on a connection of their own.
func Exec(dsn, statements string) error {
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		return err
	}
	cfg.MultiStatements = true
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	_, err = db.Exec(statements)
	return err
}

// MustExec is Exec that fails the test.
func MustExec(t testing.TB, dsn, statements string) {
	t.Helper()
	if err := Exec(dsn, statements); err != nil {
		t.Fatal(err)
	}
}

// OwnMySQL starts a server for one test, which may kill it.
func OwnMySQL(t testing.TB) *MySQL {
	t.Helper()
	s, err := StartMySQL()
	requireMySQL(t, err)
	t.Cleanup(s.Close)
	return s
}

var sharedMySQL = sync.OnceValues(func() (*MySQL, error) {
	s, err := StartMySQL()
	if err == nil {
		AtExit(s.Close)
	}
	return s, err
})

// SharedMySQL returns the one server that a package's tests share. The
// package's TestMain must call [Run].
func SharedMySQL(t testing.TB) *MySQL {
	t.Helper()
	s, err := sharedMySQL()
	requireMySQL(t, err)
	return s
}

func requireMySQL(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, exec.ErrNotFound) {
		Missing(t, "a MariaDB or MySQL server program")
	}
	if err != nil {
		t.Fatal(err)
	}
}

var darkstar struct {
	once sync.Once
	err  error
}

// Darkstar returns the DSN of a real emulator's database on the shared server.
// Tests share it, so they must not change it.
func Darkstar(t testing.TB) (dsn string) {
	t.Helper()
	dump, s := filepath.Join(World(t, "darkstar"), "world.sql.gz"), SharedMySQL(t)
	darkstar.once.Do(func() { darkstar.err = s.LoadDump("darkstar", dump) })
	if darkstar.err != nil {
		t.Fatal(darkstar.err)
	}
	return s.DSN("darkstar")
}

// DELIMITER is a command of the server's own client, and only triggers need it.
var triggers = regexp.MustCompile(`(?ms)^DELIMITER \$\$.*?^DELIMITER ;`)

// LoadDump creates a database from a gzipped dump.
func (s *MySQL) LoadDump(database, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	dump, err := io.ReadAll(unzipped)
	if err != nil {
		return err
	}
	return Exec(s.DSN(""), fmt.Sprintf("CREATE DATABASE %[1]s; USE %[1]s; SET sql_mode = '', autocommit = 0;\n%s\nCOMMIT",
		database, triggers.ReplaceAll(dump, nil)))
}
