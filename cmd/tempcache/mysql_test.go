package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

func readText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestARealGameDumpsAsExpected(t *testing.T) {
	game, dsn := testenv.World(t, "vbgore-1.0.14"), testenv.SharedMySQL(t).NewDatabase(t)
	testenv.MustExec(t, dsn, readText(t, game, "world.sql"))
	where := []string{"--data", filepath.Join(game, "ServerData"), "--temp", t.TempDir()}
	output(t, 0, append(where, "warm", "--mysql", dsn, "--table", "quests:q")...)

	where = append(where, "--offline")
	notInVBGORE := regexp.MustCompile(`"key":"\d+",|"objects":\[\],`)
	for _, part := range []string{"maps", "npcs", "objects"} {
		got := notInVBGORE.ReplaceAllString(output(t, 0, append(where, "dump", part)...), "")
		if diff := cmp.Diff(readText(t, game, "expected", part+".jsonl"), got); diff != "" {
			t.Errorf("%s: %s", part, diff)
		}
	}
	if got := output(t, 0, append(where, "show", "quest", "1")...); !strings.Contains(got, "Kill Bandits") {
		t.Error(got)
	}
	if got := output(t, 1, append(where, "check")...); !strings.Contains(got, "map 1 at 26,31: the exit leads to map 4, which does not exist") {
		t.Error(got)
	}
}

func TestTheSampleWorldIsTheSameFromMySQL(t *testing.T) {
	w, dsn := testworld.New(t), testenv.SharedMySQL(t).NewDatabase(t)
	output(t, 0, "init", w.Dir)
	fromCSV := output(t, 0, "dump", "npcs", "--data", w.Dir) + output(t, 0, "dump", "objects", "--data", w.Dir)

	const password = "p#a;s@s/w=ord"
	testenv.MustExec(t, dsn, w.Read("world.sql")+"CREATE USER IF NOT EXISTS 'sample'@'127.0.0.1' IDENTIFIED BY '"+password+"'; GRANT SELECT ON * TO 'sample'@'127.0.0.1'")
	cfg, _ := mysql.ParseDSN(dsn)
	_, port, _ := strings.Cut(cfg.Addr, ":")
	w.Write("Server.ini", strings.NewReplacer("\n'User=root", "\nUser=sample", "\n'Password=", "\nPassword="+password,
		"\n'Database=emberfall", "\nDatabase="+cfg.DBName, "\n'Port=3306", "\nPort="+port, "\n'", "\n").Replace(w.Read("Server.ini")))

	seen := output(t, 0, "warm", "--data", w.Dir)
	if !strings.Contains(seen, "MySQL "+cfg.Addr) {
		t.Error(seen)
	}
	if diff := cmp.Diff(fromCSV, output(t, 0, "dump", "npcs", "--data", w.Dir)+output(t, 0, "dump", "objects", "--data", w.Dir)); diff != "" {
		t.Error(diff)
	}
	for _, name := range w.Cached("*") {
		seen += w.Read("_temp/" + name)
	}
	if strings.Contains(seen, password) {
		t.Error("the password got into the output or the cache")
	}
}

func TestCtrlCStopsABuildCleanly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	w, dsn := testworld.New(t).Maps(1), testenv.SharedMySQL(t).NewDatabase(t)
	testenv.MustExec(t, dsn, "CREATE TABLE one (id INT); INSERT INTO one VALUES (1); CREATE VIEW objects AS SELECT id, SLEEP(600) AS nap FROM one")
	warm := exec.Command("tempcache", "warm", "--data", w.Dir, "--mysql", dsn+"?readTimeout=1h")
	var stderr bytes.Buffer
	warm.Stderr = &stderr
	if err := warm.Start(); err != nil {
		t.Fatal(err)
	}
	for len(w.Cached("*.temp")) == 0 { // The map's blob comes before the table.
		time.Sleep(5 * time.Millisecond)
	}
	err := errors.Join(warm.Process.Signal(os.Interrupt), warm.Wait())
	if warm.ProcessState.ExitCode() != 1 || stderr.String() != "tempcache: interrupted\n" || len(w.Cached("m*")) != 0 {
		t.Errorf("%v: %s left %v", err, &stderr, w.Cached("*"))
	}
}
