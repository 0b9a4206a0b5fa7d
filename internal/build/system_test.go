//go:build unix

package build

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestASuspendedBuildIsNamed(t *testing.T) {
	t.Parallel()
	w := testworld.New(t).Items(1, 1)
	other := child(t, "stalled", w.Dir)
	stdout, err := other.StdoutPipe()
	check(t, errors.Join(err, other.Start()))
	bufio.NewScanner(stdout).Scan()
	check(t, other.Process.Signal(syscall.SIGSTOP))

	r, name := request(w), fmt.Sprint("process ", other.Process.Pid, " (")
	var waitedFor error
	r.Waiting = func(why string) { waitedFor = errors.New(why) }
	err = refused(t, r)
	testworld.WantError(t, waitedFor, name)
	if testworld.WantError(t, err, name, "resume it or end it"); !errors.Is(err, loader.ErrUnavailable) {
		t.Error("--stale-ok would not cover it")
	}

	check(t, other.Process.Kill())
	_ = other.Wait()
	wantBuild(t, r)
	wantNoLeftovers(t, w)
}

// Only root can give a file away, so for other users this tests the permissions alone.
func TestFilesTakeAfterTheirFolder(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 1).Settle()
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = 1234, 5678
	}
	check(t, errors.Join(os.Chown(w.Dir, uid, gid), os.Chmod(w.Dir, 0o775)))
	defer syscall.Umask(syscall.Umask(0o027))
	d, err := Prepare(t.Context(), blob.NewDir(w.Path("var/cache"), blob.OS), request(w))
	check(t, err)
	defer d.Close()
	defer d.Generation.Release()
	check(t, d.Commit())

	count := 0
	check(t, filepath.WalkDir(w.Path("var"), func(path string, e fs.DirEntry, err error) error {
		check(t, err)
		info, err := e.Info()
		check(t, err)
		want := fs.FileMode(0o664)
		if _, isBlob := blob.ParseName(e.Name()); isBlob {
			want = 0o444
		} else if e.IsDir() {
			want = 0o775
		}
		if s := info.Sys().(*syscall.Stat_t); info.Mode().Perm() != want || int(s.Uid) != uid || int(s.Gid) != gid {
			t.Errorf("%s is %v, of %d:%d", path, info.Mode(), s.Uid, s.Gid)
		}
		count++
		return nil
	}))
	if count != 11 {
		t.Errorf("saw %d files and folders", count)
	}
}
