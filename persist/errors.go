package persist

import (
	"errors"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/shape"
)

var (
	// ErrClosed refuses a closed store, an owner that has left, or a finished
	// transaction.
	ErrClosed = errors.New("closed")

	// ErrHeld refuses an owner that has already joined, here or on another
	// server, or a store that another server has to itself. It also refuses a
	// write to a shared variable while a running server has a later version of it.
	ErrHeld = backend.ErrHeld

	// ErrCorrupt marks a stored value that is damaged, does not fit its type,
	// fails a migration or comes from a newer schema. Its row is left as it is.
	ErrCorrupt = backend.ErrCorrupt

	// ErrConflict refuses a transaction because a value that it relied on has
	// changed since it was read.
	ErrConflict = backend.ErrConflict

	// ErrFull refuses a write that would exceed [Options.MaxUnsaved], or an id
	// when no more could be reserved.
	ErrFull = errors.New("too much is waiting to be saved")

	// ErrTooLarge refuses a value of more than 4 MiB as JSON.
	ErrTooLarge = shape.ErrTooLarge

	// ErrLapsed refuses writes while this server cannot renew its leases. They
	// are accepted again once it can.
	ErrLapsed = errors.New("this server's leases could not be renewed")

	// ErrDiscarded marks changes that were accepted and will never be saved,
	// because another server got there first.
	ErrDiscarded = errors.New("unsaved changes were discarded")
)
