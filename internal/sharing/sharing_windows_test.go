package sharing_test

import (
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tempcache/tempcache/internal/sharing"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestCallsWaitTwoSecondsForAnotherProgram(t *testing.T) {
	for name, call := range map[string]func(seized, other string) error{
		"read":        func(seized, _ string) error { _, err := sharing.ReadFile(seized); return err },
		"remove":      func(seized, _ string) error { return sharing.Remove(seized) },
		"rename":      sharing.Rename,
		"rename over": func(seized, other string) error { return sharing.Rename(other, seized) },
	} {
		synctest.Test(t, func(t *testing.T) {
			w := testworld.New(t).Write("a", "1").Write("b", "2")
			start := time.Now()
			time.AfterFunc(3*time.Second, w.Seize("a"))
			if err := call(w.Path("a"), w.Path("b")); err == nil || time.Since(start) < 2*time.Second {
				t.Errorf("%s: got %v after %v", name, err, time.Since(start))
			}
			if err := call(w.Path("a"), w.Path("b")); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

func TestAMissingFileIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		if _, err := sharing.Open(testworld.New(t).Path("a")); !os.IsNotExist(err) || time.Since(start) > 0 {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestAFileCanBeSavedWhileWeReadIt(t *testing.T) {
	w := testworld.New(t).Write("a", "first")
	f, err := sharing.Open(w.Path("a"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	w.Write("a", "in place")

	// As spreadsheets save.
	if err := os.Rename(w.Path("a"), w.Path("backup")); err != nil {
		t.Fatal(err)
	}
	w.Write("a", "anew").Remove("backup")
	if data, err := io.ReadAll(f); string(data) != "in place" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestAskingAboutAFileHindersNobody(t *testing.T) {
	w := testworld.New(t).Write("a", "1")
	ask := func() {
		f, err := sharing.OpenAttributes(w.Path("a"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = f.Close() })
	}
	ask()
	w.Seize("a")
	ask()
}
