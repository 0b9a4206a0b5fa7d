package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0") // Or each command would idle for a second.
			env.Values["t"] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": wantStatus, "damage": damage, "replace": replace, "append": appendFile, "copy": copyFiles, "fingerprint": fingerprint,
			"database": newDatabase, "sql": runSQL, "game": startGame,
		},
	})
}

// wantStatus is the script command `status N ARGS...`, which runs tempcache and checks its exit status.
func wantStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec("tempcache", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func glob(ts *testscript.TestScript, pattern string) []string {
	paths, err := filepath.Glob(ts.MkAbs(pattern))
	if ts.Check(err); len(paths) == 0 {
		ts.Fatalf("nothing matches %s", pattern)
	}
	return paths
}

// damage is `damage PATTERN`, which flips the last bit of a file.
func damage(ts *testscript.TestScript, _ bool, args []string) {
	path := glob(ts, args[0])[0]
	ts.Check(os.Chmod(path, 0o644))
	ts.Check(os.WriteFile(path, testworld.FlipLastBit([]byte(ts.ReadFile(path))), 0o644))
}

// replace is `replace FILE OLD NEW`, which edits a file in one place.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, args[1], args[2], 1)), 0o644))
}

// appendFile is `append FILE TARGET`.
func appendFile(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(ts.ReadFile(args[1])+ts.ReadFile(args[0])), 0o644))
}

// copyFiles is `copy PATTERN DIR`, which replaces files as rsync does: each by renaming a whole one.
func copyFiles(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(args[1])
	ts.Check(os.MkdirAll(dir, 0o777))
	for _, path := range glob(ts, args[0]) {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			ts.Check(replaceFile(filepath.Join(dir, filepath.Base(path)), []byte(ts.ReadFile(path))))
		}
	}
}

// fingerprint is `fingerprint DIR FILE`, which lists the name, mode, time and hash of each of a folder's files.
func fingerprint(ts *testscript.TestScript, _ bool, args []string) {
	var list []byte
	for _, path := range glob(ts, args[0]+"/*") {
		info, err := os.Stat(path)
		if ts.Check(err); !info.IsDir() {
			list = fmt.Appendf(list, "%s %v %v %x\n", info.Name(), info.Mode(), info.ModTime(), sha256.Sum256([]byte(ts.ReadFile(path))))
		}
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), list, 0o644))
}

// newDatabase is `database NAME`, which puts the DSN of an empty MySQL database in $NAME.
func newDatabase(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value("t").(testing.TB)
	ts.Setenv(args[0], testenv.SharedMySQL(t).NewDatabase(t))
}

// runSQL is `sql DSN STATEMENTS`.
func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(testenv.Exec(args[0], args[1]))
}

// startGame is `game DIR`, which starts and stops a game that has two maps in a format of its own.
func startGame(ts *testscript.TestScript, _ bool, args []string) {
	cache, err := tempcache.Open(context.Background(), tempcache.Config{Dir: ts.MkAbs(args[0]), MapSource: ownMaps{}})
	ts.Check(err)
	ts.Check(cache.Close())
}

type ownMaps struct{}

func (ownMaps) Version() string { return "own 1" }

func (ownMaps) List(context.Context) ([]loader.MapFiles, error) {
	return []loader.MapFiles{{ID: 1, Key: "town"}, {ID: 2, Key: "cave"}}, nil
}

func (ownMaps) Read(_ context.Context, m loader.MapFiles) (*tempcache.MapData, error) {
	return testworld.Map(m.ID, 1), nil
}
