package build

import (
	"bytes"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/internal/sharing"
)

// An ending is how a table's source ends. Builds remember it, because a file that
// is still arriving lacks the row that it used to end with, and may stop in mid-row.
type ending struct {
	lastRow uint64 // its rowSum; 0 if that is not known
	unended bool   // the last line has no line break
}

// rowSum identifies a row across versions of a table.
func rowSum(t *catalog.Shape, key, record []byte) uint64 {
	if len(t.Key) == 0 {
		return xxhash.Sum64(record)
	}
	return xxhash.Sum64(key)
}

// lacksLineBreak reports whether a table's file could have been cut off in mid-row.
func lacksLineBreak(t settings.Table) bool {
	if !t.LineBased || len(t.Paths) != 1 {
		return false
	}
	f, err := sharing.Open(t.Paths[0])
	if err != nil {
		return false
	}
	defer f.Close()
	var end [2]byte // A line break has two bytes in UTF-16.
	if _, err := f.Seek(-int64(len(end)), io.SeekEnd); err == nil {
		_, _ = io.ReadFull(f, end[:]) // Zeros are no line break.
	}
	last := bytes.TrimRight(end[:], "\x00")
	return !bytes.HasSuffix(last, []byte("\n")) && !bytes.HasSuffix(last, []byte("\r"))
}
