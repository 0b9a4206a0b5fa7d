package tempcache

import (
	"errors"
	"fmt"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/loader"
)

// Errors to test for with errors.Is.
var (
	// ErrNotFound means that the world has no such map, table or record.
	ErrNotFound = errors.New("not found")

	// ErrOtherServer means that Server.ini gives a map to another server. It wraps ErrNotFound.
	ErrOtherServer = fmt.Errorf("%w on this server", ErrNotFound)

	// ErrCorrupt means that a file in _temp/ is damaged or missing. Unless the
	// cache is offline it is being rebuilt, and a later read will succeed.
	ErrCorrupt = blob.ErrCorrupt

	// ErrUnavailable means that a source cannot be reached, or has gone missing.
	ErrUnavailable = loader.ErrUnavailable

	// ErrClosed means that the cache has been closed.
	ErrClosed = errors.New("the cache is closed")
)

// A notFoundError is formatted only if asked, because games probe for ids.
type notFoundError struct {
	kind   string
	id     int
	reason error
}

func (e *notFoundError) Error() string { return fmt.Sprintf("%s %d: %v", e.kind, e.id, e.reason) }
func (e *notFoundError) Unwrap() error { return e.reason }
