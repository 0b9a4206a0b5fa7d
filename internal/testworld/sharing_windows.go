package testworld

import (
	"sync"

	"golang.org/x/sys/windows"
)

// Seize opens a file as a virus scanner might, so that nobody else can read, move or remove it until release.
func (w *World) Seize(name string) (release func()) {
	w.t.Helper()
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(w.Path(name)), windows.GENERIC_READ, 0, nil, windows.OPEN_EXISTING, 0, 0)
	w.check(err)
	release = sync.OnceFunc(func() { _ = windows.CloseHandle(handle) })
	w.t.Cleanup(release)
	return release
}
