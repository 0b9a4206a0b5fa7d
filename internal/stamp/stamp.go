// Package stamp tells whether files have changed, without reading them.
package stamp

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

// Files is the files that one thing is read from.
type Files struct {
	Settings string
	Paths    []string
}

// A State is what some files' metadata says at one moment.
type State struct {
	Sum     Stamp
	Changed time.Time // the latest of their change times
	settled bool      // another edit would give another sum
}

// Stamp returns zero if there are no files, or one is too fresh to trust.
func (s State) Stamp() Stamp {
	if !s.settled {
		return 0
	}
	return s.Sum
}

// State looks at the files. It is zero if there is an error.
func (f Files) State() (State, error) {
	buffer := append(make([]byte, 0, 256), f.Settings...)
	settled, now := len(f.Paths) > 0, time.Now().UnixNano()
	var latest int64
	for _, path := range f.Paths {
		s, err := statFile(path)
		if err != nil {
			return State{}, err
		}
		for _, v := range [...]uint64{uint64(s.size), uint64(s.modified), uint64(s.changed), s.inode} {
			buffer = binary.LittleEndian.AppendUint64(buffer, v)
		}
		step := fineTimeStep
		if s.changed%int64(10*time.Millisecond) == 0 {
			step = coarseTimeStep
		}
		settled, latest = settled && now-s.changed > int64(step), max(latest, s.changed)
	}
	return State{Stamp(xxhash.Sum64(buffer)), time.Unix(0, latest), settled}, nil
}

// ReadSteady calls read until the files have stayed the same throughout, since
// editors rewrite them in place and one by one. It returns their state, and
// read's last error.
func (f Files) ReadSteady(ctx context.Context, read func() error) (State, error) {
	for attempt := 1; ; attempt++ {
		before, err := f.State()
		if err != nil {
			return State{}, err
		}
		readErr := read()
		if readErr != nil && !before.settled && len(f.Paths) > 0 {
			time.Sleep(fineTimeStep) // A file that is half saved will soon change again.
		}
		after, _ := f.State()
		switch {
		case ctx.Err() != nil:
			return State{}, ctx.Err()
		case after.Sum == before.Sum:
			return before, readErr
		case attempt == readAttempts:
			return before, fmt.Errorf("%s keeps changing while it is read", f.Paths[0])
		}
		time.Sleep(fineTimeStep)
	}
}
