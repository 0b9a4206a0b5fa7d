package main

import (
	"database/sql"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/tempcache/tempcache/internal/testworld"
)

// Ctrl-Break is the Ctrl-C that can be sent to one program, and Go takes them alike.
func TestCtrlBreakEndsAWatchAfterABurstOfSaves(t *testing.T) {
	w := testworld.New(t).Maps(40)
	cmd := serveProcess(t, "--data", w.Dir, "--watch")
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	s := start(t, cmd)
	for id := 1; id <= 40; id++ {
		w.SetMap(id, testworld.Map(id, 2))
	}
	s.awaitLog("reloaded")
	if err := windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(cmd.Process.Pid)); err != nil {
		t.Skip("the test has no console: ", err)
	}
	s.awaitLog("draining")
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestSQLiteAddressesMayHaveADriveLetter(t *testing.T) {
	path := testworld.New(t).Path("world.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec("CREATE TABLE objects (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO objects VALUES (1, 'Bread')"); err != nil {
		t.Fatal(err)
	}
	slashed := filepath.ToSlash(path)
	for _, address := range []string{path, slashed, "//" + slashed, "///" + slashed, "///" + strings.ReplaceAll(slashed, " ", "%20")} {
		if got := output(t, 0, "show", "objects", "1", "--data", t.TempDir(), "--db", "sqlite:"+address); !strings.Contains(got, "Bread") {
			t.Errorf("%s: got %s", address, got)
		}
	}
}
