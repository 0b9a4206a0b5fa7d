package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// A Mongo is a private MongoDB server on loopback, with no accounts.
type Mongo struct {
	Addr string // host:port

	dir       string
	process   *Process
	databases atomic.Int32
}

// StartMongo starts the mongod on PATH. With "--replSet" among extraArgs the
// caller must still initiate the set: this package links no MongoDB driver, so
// that other packages' tests need not compile one.
func StartMongo(extraArgs ...string) (*Mongo, error) {
	program, err := exec.LookPath("mongod")
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mongo")
	if err != nil {
		return nil, err
	}
	s := &Mongo{Addr: "127.0.0.1:" + strconv.Itoa(port), dir: dir}
	args := append([]string{
		"--dbpath", dir, "--bind_ip", "127.0.0.1", "--port", strconv.Itoa(port), "--nounixsocket",
		"--wiredTigerCacheSizeGB", "0.25", // The least, which allows the smallest transactions.
		"--setParameter", "diagnosticDataCollectionEnabled=false",
	}, extraArgs...)
	if s.process, err = StartProcess(dir, s.listening, program, args...); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

func (s *Mongo) listening() error {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Close stops the server and deletes its data.
func (s *Mongo) Close() {
	s.process.Kill()
	_ = os.RemoveAll(s.dir) // A leftover temporary directory harms no test.
}

// URI returns the address of a database. It asks for a direct connection, so
// that a driver does not go round a [Proxy].
func (s *Mongo) URI(database string) string {
	return "mongodb://" + s.Addr + "/" + database + "?directConnection=true"
}

// NewDatabase returns the URI of a database that nothing has used.
func (s *Mongo) NewDatabase() string {
	return s.URI(fmt.Sprintf("test%d", s.databases.Add(1)))
}

// SharedMongo returns a function that gives tests one server between them,
// started with args and passed to setUp on first use. The package's TestMain
// must call [Run].
func SharedMongo(setUp func(*Mongo) error, args ...string) func(testing.TB) *Mongo {
	start := sync.OnceValues(func() (*Mongo, error) {
		s, err := StartMongo(args...)
		if err != nil {
			return nil, err
		}
		AtExit(s.Close)
		return s, setUp(s)
	})
	return func(t testing.TB) *Mongo {
		t.Helper()
		s, err := start()
		if errors.Is(err, exec.ErrNotFound) {
			Missing(t, "mongod")
		}
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
}
