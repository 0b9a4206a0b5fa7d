package sharing

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// InUse reports whether err says that another program has a file to itself.
func InUse(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// Access is also denied to a file that is being removed, and to a rename over one that is open.
func mayPass(err error) bool { return InUse(err) || errors.Is(err, windows.ERROR_ACCESS_DENIED) }

func open(path string) (*os.File, error) { return openFor("open", windows.GENERIC_READ, path) }

// OpenAttributes opens a file only to ask about it. Not even a program that
// has it to itself, or wants it so, minds that.
func OpenAttributes(path string) (f *os.File, err error) {
	err = Retry(func() (err error) {
		f, err = openFor("stat", windows.FILE_READ_ATTRIBUTES, path)
		return err
	})
	return f, err
}

// openFor exists because [os.Open] leaves out FILE_SHARE_DELETE.
func openFor(op string, access uint32, path string) (*os.File, error) {
	const (
		everything = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
		foldersToo = windows.FILE_FLAG_BACKUP_SEMANTICS
	)
	var handle windows.Handle
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		handle, err = windows.CreateFile(name, access, everything, nil, windows.OPEN_EXISTING, foldersToo, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: op, Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
