package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Postgres is a private PostgreSQL server on loopback. Its postgres account
// needs no password, and any other does.
type Postgres struct {
	Addr string // host:port

	dir       string
	process   *Process
	databases atomic.Int32
}

const postgresAccess = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"

// StartPostgres sets up and starts a server.
func StartPostgres() (s *Postgres, err error) {
	bin, err := findPostgres()
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()

	var prefix []string
	if os.Geteuid() == 0 { // Postgres refuses to run as root.
		const nobody = 65534
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return nil, err
		}
		prefix = []string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "--pdeathsig=KILL"}
	}
	data := filepath.Join(dir, "data")
	command := func(program string, args ...string) []string {
		return slices.Concat(prefix, []string{filepath.Join(bin, program), "-D", data}, args)
	}
	args := command("initdb", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync")
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	if err := os.WriteFile(filepath.Join(data, "pg_hba.conf"), []byte(postgresAccess), 0o600); err != nil {
		return nil, err
	}

	s = &Postgres{Addr: "127.0.0.1:" + strconv.Itoa(port), dir: dir}
	args = command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "", "-F")
	s.process, err = StartProcess(dir, func() error { return ExecPostgres(s.URL("postgres"), "SELECT") }, args[0], args[1:]...)
	return s, err
}

// findPostgres returns the folder of the server's programs, which Debian keeps off PATH.
func findPostgres() (string, error) {
	program, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && len(debian) > 0 {
		program, err = debian[len(debian)-1], nil
	}
	return filepath.Dir(program), err
}

// Close stops the server and deletes its data.
func (s *Postgres) Close() {
	if s.process.cmd.Process.Signal(syscall.SIGQUIT) == nil { // Killed, it would leave shared memory behind.
		<-s.process.exited
	}
	s.process.Kill()
	_ = os.RemoveAll(s.dir) // A leftover temporary directory harms no test.
}

// URL returns the postgres account's URL for a database.
func (s *Postgres) URL(database string) string {
	return "postgres://postgres@" + s.Addr + "/" + database + "?sslmode=disable"
}

// NewDatabase creates an empty database and returns its URL.
func (s *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	MustExecPostgres(t, s.URL("postgres"), "CREATE DATABASE "+name)
	return s.URL(name)
}

// ExecPostgres runs one or more SQL statements on a connection of their own.
func ExecPostgres(url, statements string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statements).Close()
}

// MustExecPostgres is ExecPostgres that fails the test.
func MustExecPostgres(t testing.TB, url, statements string) {
	t.Helper()
	if err := ExecPostgres(url, statements); err != nil {
		t.Fatal(err)
	}
}

var sharedPostgres = sync.OnceValues(func() (*Postgres, error) {
	s, err := StartPostgres()
	if err == nil {
		AtExit(s.Close)
	}
	return s, err
})

// SharedPostgres returns the one server that a package's tests share. The
// package's TestMain must call [Run].
func SharedPostgres(t testing.TB) *Postgres {
	t.Helper()
	s, err := sharedPostgres()
	if errors.Is(err, exec.ErrNotFound) {
		Missing(t, "a PostgreSQL server program (and, for root, setpriv)")
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}
