package tempcache

import (
	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/loader"
)

// Errors to test for with errors.Is.
var (
	// ErrNotFound means that the world has no such map, table, record or generation.
	ErrNotFound = catalog.ErrNotFound

	// ErrOtherServer means that Server.ini gives a map to another server. It wraps ErrNotFound.
	ErrOtherServer = serving.ErrOtherServer

	// ErrCorrupt means that a file in _temp/ is damaged or missing. Unless the
	// cache is offline it is being rebuilt, and a later read will succeed.
	ErrCorrupt = blob.ErrCorrupt

	// ErrUnavailable means that a source cannot be reached, has gone missing or is still being written.
	ErrUnavailable = loader.ErrUnavailable

	// ErrRemoval means that an update was refused because of how much it would remove.
	ErrRemoval = build.ErrRemoval

	// ErrClosed means that the cache has been closed.
	ErrClosed = serving.ErrClosed
)
