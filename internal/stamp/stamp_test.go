package stamp_test

import (
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/tempcache/tempcache/internal/stamp"
	"github.com/tempcache/tempcache/internal/testworld"
)

func stampOf(t *testing.T, settings, path string) stamp.Stamp {
	t.Helper()
	state, err := stamp.Files{Settings: settings, Paths: []string{path}}.State()
	if err != nil {
		t.Fatal(err)
	}
	return state.Stamp()
}

func TestAFreshFileHasNoStamp(t *testing.T) {
	w := testworld.New(t)
	for fresh := false; !fresh; {
		start := time.Now()
		s := stampOf(t, "", w.Write("a", "1").Path("a"))
		if fresh = time.Since(start) < 10*time.Millisecond; fresh && s != 0 {
			t.Error("a second edit in the same tick would go unseen")
		}
	}
	settled := stampOf(t, "", w.Settle().Path("a"))
	if !settled.Matches(stampOf(t, "", w.Path("a"))) || settled.Matches(stampOf(t, "other settings", w.Path("a"))) {
		t.Errorf("it settled at %x", settled)
	}
}

func TestAFileThatIsOpenForWritingIsSeen(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells")
	}
	path := testworld.New(t).Path("upload")
	f, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	during := stamp.BeingWritten(path)
	if f.Close(); !during || stamp.BeingWritten(path) {
		t.Errorf("while it was open: %v; afterwards: %v", during, stamp.BeingWritten(path))
	}
}
