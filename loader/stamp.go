package loader

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A Stamp sums up some files' metadata and the settings that they are read
// with. If two stamps are equal and not zero, reading again would give the same.
//
// It includes each file's change time, which no program can set back, so it
// sees an edit that keeps size and modification time.
type Stamp uint64

// Matches reports whether what was read at old is still current.
func (s Stamp) Matches(old Stamp) bool { return s != 0 && s == old }

type fileState struct {
	size, modified, changed int64 // times in nanoseconds since 1970
	inode                   uint64
}

const (
	// File times advance in steps, of a kernel tick or of up to two seconds. A
	// second edit within the step of the first would leave them as they are.
	fineTimeStep   = 30 * time.Millisecond
	coarseTimeStep = 2*time.Second + fineTimeStep

	readAttempts = 5
)

// A fileSet is the files that one thing is read from.
type fileSet struct {
	settings string
	paths    []string
}

// stamp returns zero if there are no files, or one is too fresh to trust.
func (f fileSet) stamp() (Stamp, error) {
	sum, settled, err := f.sum()
	if !settled {
		return 0, err
	}
	return sum, err
}

func (f fileSet) sum() (sum Stamp, settled bool, err error) {
	buffer := make([]byte, 0, 256)
	buffer = append(buffer, f.settings...)
	settled = len(f.paths) > 0
	now := time.Now()
	for _, path := range f.paths {
		s, err := statFile(path)
		if err != nil {
			return 0, false, err
		}
		for _, v := range [...]uint64{uint64(s.size), uint64(s.modified), uint64(s.changed), s.inode} {
			buffer = binary.LittleEndian.AppendUint64(buffer, v)
		}
		step := fineTimeStep
		if s.changed%int64(10*time.Millisecond) == 0 {
			step = coarseTimeStep
		}
		settled = settled && now.Sub(time.Unix(0, s.changed)) > step
	}
	return Stamp(xxhash.Sum64(buffer)), settled, nil
}

// readSteady calls read until the files have stayed the same throughout, since
// editors rewrite them in place and one by one. It returns their stamp.
func (f fileSet) readSteady(ctx context.Context, read func() error) (Stamp, error) {
	for attempt := 1; ; attempt++ {
		before, settled, err := f.sum()
		if err != nil {
			return 0, err
		}
		readErr := read()
		if readErr != nil && !settled {
			time.Sleep(fineTimeStep) // A file that is half saved will soon change again.
		}
		after, _, err := f.sum()
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case err == nil && after == before && settled:
			return before, readErr
		case err == nil && after == before:
			return 0, readErr
		case attempt == readAttempts:
			return 0, fmt.Errorf("%s keeps changing while it is read", f.paths[0])
		}
		time.Sleep(fineTimeStep)
	}
}
