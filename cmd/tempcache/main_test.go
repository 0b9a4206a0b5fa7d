package main

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"slices"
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
	t.Setenv("TEMPCACHE_DB", "postgres://user:hunter2@127.0.0.1:1/db")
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

func TestAClosedPipeEndsACommandQuietlyAndLeavesNothingBehind(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGPIPE")
	}
	w, scratch := testworld.New(t).Items(3, 10), t.TempDir()
	output(t, 0, "warm", "--data", w.Dir)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()

	var stderr bytes.Buffer
	dump := exec.CommandContext(t.Context(), "tempcache", "dump", "objects", "--data", w.Items(3, 20).Dir)
	dump.Env, dump.Stdout, dump.Stderr = append(os.Environ(), "TMPDIR="+scratch), writer, &stderr
	err = dump.Run()
	if left, _ := os.ReadDir(scratch); dump.ProcessState.ExitCode() != 1 || stderr.Len() > 0 || len(left) > 0 {
		t.Errorf("%v: %s left %v", err, &stderr, left)
	}
}
