package blob

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tempcache/tempcache/internal/stamp"
)

// kept is how many generations a directory keeps.
const kept = 3

// A History is the generations that a directory keeps, and which is current.
//
//	head     u16 position of the current one, u16 twice the server plus 1 if provisional, u64 mark, the versions
//	version  u32 number, u64 hash of its manifest, i64 seconds since 1970
type History struct {
	Versions []Version // newest first
	Current  int       // in Versions; those before it have been rolled back

	// Provisional marks a cache that a tool made in passing, because there was none.
	// The first build that is asked for replaces it, whatever that removes.
	Provisional bool

	// Server is not 0 if the current generation was built or pulled for that server
	// alone. Other servers' maps may then be out of date, or missing.
	Server int

	// mark is a stamp of the current manifest's file. It does not survive copying,
	// so it tells a generation that was checked here from one that may still be arriving.
	mark stamp.Stamp
}

// A Version is a generation that was once made current.
type Version struct {
	Number   int // counts up within one directory
	Manifest Ref
	Time     time.Time
}

const historyHeadSize, versionSize = 12, 20

// maxServer also stands for any server with a higher number.
const maxServer = 1<<15 - 1

// Head returns the current version. h must have one.
func (h History) Head() Version { return h.Versions[h.Current] }

// Find returns the position of a manifest's version, or -1.
func (h History) Find(manifest Ref) int {
	return slices.IndexFunc(h.Versions, func(v Version) bool { return v.Manifest == manifest })
}

// With returns the history in which manifest has become current. It forgets what
// was rolled back, so that the next rollback cannot lead there.
func (h History) With(manifest Ref) History {
	if len(h.Versions) > 0 && h.Head().Manifest == manifest {
		return h
	}
	next := History{Versions: []Version{{1, manifest, time.Now().Truncate(time.Second).UTC()}}}
	for i, v := range h.Versions {
		next.Versions[0].Number = max(next.Versions[0].Number, v.Number+1)
		if !h.Provisional && i >= h.Current && v.Manifest != manifest && len(next.Versions) < kept {
			next.Versions = append(next.Versions, v)
		}
	}
	return next
}

// Bytes returns the file that holds h.
func (h History) Bytes() []byte {
	flags := uint16(h.Server) << 1
	if h.Provisional {
		flags |= 1
	}
	b := le.AppendUint16(le.AppendUint16(make([]byte, headerSize), uint16(h.Current)), flags)
	b = le.AppendUint64(b, uint64(h.mark))
	for _, v := range h.Versions {
		b = le.AppendUint64(le.AppendUint64(le.AppendUint32(b, uint32(v.Number)), v.Manifest.Hash), uint64(v.Time.Unix()))
	}
	return seal(b, 0, 0, len(b)).data
}

// ParseHistory undoes [History.Bytes]. path is for the error.
func ParseHistory(path string, data []byte) (h History, err error) {
	head, err := unseal(data)
	count := (len(head) - historyHeadSize) / versionSize
	if err == nil && (count < 1 || count > kept || len(head) != historyHeadSize+count*versionSize || int(le.Uint16(head)) >= count) {
		err = errLayout
	}
	if err != nil {
		return h, &CorruptError{Path: path, Reason: err.Error()}
	}
	flags := le.Uint16(head[2:])
	h.Current, h.Provisional, h.Server, h.mark = int(le.Uint16(head)), flags&1 != 0, int(flags>>1), stamp.Stamp(le.Uint64(head[4:]))
	for v := range slices.Chunk(head[historyHeadSize:], versionSize) {
		h.Versions = append(h.Versions, Version{int(le.Uint32(v)), ManifestRef(le.Uint64(v[4:])), time.Unix(int64(le.Uint64(v[12:])), 0).UTC()})
	}
	return h, nil
}

// History returns the directory's history, which has at least one version.
func (d *Dir) History() (History, error) {
	data, err := d.fs.ReadFile(d.join(CurrentName))
	if errors.Is(err, fs.ErrNotExist) {
		return History{}, fmt.Errorf("%s: %w here, or its file %q is missing", d.path, ErrNoGeneration, CurrentName)
	} else if err != nil {
		return History{}, err
	}
	return ParseHistory(d.join(CurrentName), data)
}

// historyOrNone takes a damaged history as none: it vouches for nothing, and a build replaces it.
func (d *Dir) historyOrNone() (History, error) {
	h, err := d.History()
	if errors.Is(err, ErrNoGeneration) || errors.Is(err, ErrCorrupt) {
		return History{}, nil
	}
	return h, err
}

// wasCopied reports whether h's current generation got here other than by a commit.
func (d *Dir) wasCopied(h History) bool {
	return len(h.Versions) > 0 && (h.mark == 0 || h.mark != d.markOf(h.Head().Manifest))
}

func (d *Dir) markOf(manifest Ref) stamp.Stamp {
	state, _ := stamp.Files{Paths: []string{d.join(manifest.Name())}}.State() // Without one, it counts as copied.
	return state.Sum
}
