// Package testenv gives tests what lies outside the repository: private
// database servers, a faulty network between them, and real game data.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Missing skips a test that lacks something it needs. Under CI=true it fails
// the test instead, so that a green run means everything ran.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is missing, and CI=true", what)
	}
	t.Skipf("skipped: %s is missing", what)
}

// World returns the read-only directory of a real game under ../shared/worlds.
func World(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", "worlds", name)
	if _, err := os.Stat(dir); err != nil {
		Missing(t, "../shared/worlds/"+name)
	}
	return dir
}

// Go returns a go command. There is none under wine, which runs only the compiled tests.
func Go(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		Missing(t, "go")
	}
	return exec.CommandContext(t.Context(), "go", args...)
}

// Symlink makes a symbolic link, or skips the test. Windows lets few users make
// one, and wine only says that it has.
func Symlink(t testing.TB, target, path string) {
	t.Helper()
	err := os.Symlink(target, path)
	if err == nil {
		_, err = os.Lstat(path)
	}
	if err != nil && runtime.GOOS == "windows" {
		t.Skip("symbolic links cannot be made here: ", err)
	} else if err != nil {
		t.Fatal(err)
	}
}

var atExit struct {
	sync.Mutex
	funcs []func()
}

// AtExit has [Run] call f after the last test.
func AtExit(f func()) {
	atExit.Lock()
	defer atExit.Unlock()
	atExit.funcs = append(atExit.funcs, f)
}

// Run runs a package's tests, then stops the servers that they shared.
func Run(m *testing.M) int {
	code := m.Run()
	atExit.Lock()
	defer atExit.Unlock()
	for _, f := range atExit.funcs {
		f()
	}
	return code
}
