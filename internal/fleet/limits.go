package fleet

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tempcache/tempcache/blob"
)

// What a generation may claim, and so the most that a store can make a follower
// spend. A million records take a thousand files, and a list of 50 KiB.
const (
	maxManifestSize = 4 << 20
	maxListBytes    = 256 << 20 // together
	maxNoteSize     = 4 << 20   // of one list; it is JSON, which takes more room once it is read
	maxNoteBytes    = 64 << 20  // together
	maxFiles        = 1 << 22
	maxBytes        = 64 << 30
)

// ErrRefused marks a generation that no other try would make acceptable.
var ErrRefused = errors.New("it is refused")

// A claim adds up a generation, before the files that it names are fetched.
type claim struct{ files, bytes, listBytes, noteBytes int64 }

// add takes in the manifest or a list.
func (c *claim) add(l *blob.List) error {
	c.noteBytes += int64(len(l.Note()))
	for e := range l.All() {
		c.files, c.bytes = c.files+1, c.bytes+int64(e.Size)
		if e.Ref.IsList() {
			c.listBytes += int64(e.Size)
		}
	}
	over := func(what string, limit uint64) error {
		return fmt.Errorf("%w: %s over the limit of %s", ErrRefused, what, humanize.IBytes(limit))
	}
	switch {
	case c.files > maxFiles:
		return fmt.Errorf("%w: it has more than %s files", ErrRefused, humanize.Comma(maxFiles))
	case c.bytes > maxBytes:
		return over("its size is", maxBytes)
	case c.listBytes > maxListBytes:
		return over("its lists are", maxListBytes)
	case len(l.Note()) > maxNoteSize:
		return over("the description of one of its parts is", maxNoteSize)
	case c.noteBytes > maxNoteBytes:
		return over("the descriptions of its parts are", maxNoteBytes)
	}
	return nil
}
