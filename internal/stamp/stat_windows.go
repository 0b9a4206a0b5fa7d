package stamp

import (
	"encoding/binary"
	"io/fs"

	"golang.org/x/sys/windows"

	"github.com/tempcache/tempcache/internal/sharing"
)

func statFile(path string) (fileState, error) {
	f, err := sharing.OpenAttributes(path)
	if err != nil {
		return fileState{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return fileState{}, err
	}

	// FILE_BASIC_INFO: creation, access, write and change times, then attributes.
	basic := make([]byte, 40)
	if err := windows.GetFileInformationByHandleEx(windows.Handle(f.Fd()), windows.FileBasicInfo, &basic[0], uint32(len(basic))); err != nil {
		return fileState{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	s := fileState{size: info.Size(), modified: info.ModTime().UnixNano(), inode: binary.LittleEndian.Uint64(basic)}
	changed := windows.Filetime{LowDateTime: binary.LittleEndian.Uint32(basic[24:]), HighDateTime: binary.LittleEndian.Uint32(basic[28:])}
	if s.changed = s.modified; changed != (windows.Filetime{}) { // FAT has no change time.
		s.changed = changed.Nanoseconds()
	}
	return s, nil
}
