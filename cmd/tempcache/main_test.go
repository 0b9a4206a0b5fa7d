package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

// withServers stops the shared servers after the tests.
type withServers struct{ m *testing.M }

func (w withServers) Run() int { return testenv.Run(w.m) }

func TestMain(m *testing.M) {
	testscript.Main(withServers{m}, map[string]func(){"tempcache": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0") // Or each command would idle for a second.
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": wantStatus, "damage": damage},
	})
}

// wantStatus is the script command `status N ARGS...`, which runs tempcache and checks its exit status.
func wantStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("tempcache", args[1:]...)); ok {
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// damage is the script command `damage PATTERN`, which flips the last bit of a file.
func damage(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	ts.Check(err)
	ts.Check(os.Chmod(paths[0], 0o644))
	ts.Check(os.WriteFile(paths[0], testworld.FlipLastBit([]byte(ts.ReadFile(paths[0]))), 0o644))
}

// output runs a command in this process and returns its stdout.
func output(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if got := run(t.Context(), append([]string{"tempcache"}, args...), &stdout, &stderr); got != wantStatus {
		t.Fatalf("%v: exit status %d, want %d\n%s", args, got, wantStatus, &stderr)
	}
	return stdout.String()
}

func TestEveryCommandsHelpHasAnExampleAndNoPassword(t *testing.T) {
	t.Setenv("TEMPCACHE_MYSQL", "user:hunter2@tcp(127.0.0.1:1)/db")
	var visit func(path []string, commands []*cli.Command)
	visit = func(path []string, commands []*cli.Command) {
		for _, command := range commands {
			path := append(slices.Clip(path), command.Name)
			help := output(t, 0, append(path, "--help")...)
			if _, example, _ := strings.Cut(help, "Example"); !strings.Contains(example, "tempcache "+strings.Join(path, " ")) || strings.Contains(help, "hunter2") {
				t.Errorf("%v:\n%s", path, help)
			}
			visit(path, command.Subcommands)
		}
	}
	visit(nil, commands())
}
