package blob

import "errors"

var (
	// ErrCorrupt marks every error about a damaged or missing file.
	ErrCorrupt = errors.New("damaged cache file")

	// ErrNoGeneration means that nothing has been published in the directory.
	ErrNoGeneration = errors.New("no cache has been built")

	// ErrStuck means that the build which has the lock is not running.
	ErrStuck = errors.New("another build has the lock, and has stopped")
)

// Reasons for a CorruptError.
var (
	errMissing  = errors.New("it is missing")
	errCutShort = errors.New("it is cut short")
	errChecksum = errors.New("its checksum does not match")
	errLayout   = errors.New("it is not laid out as its name says")
	errFault    = errors.New("it was cut short, or became unreadable, while in use")
)

// A CorruptError says which file is damaged, and how.
type CorruptError struct {
	Path   string
	Ref    Ref // zero for the file that says what is current
	Reason string
}

// Damaged returns the error for a blob whose content is wrong.
func (d *Dir) Damaged(ref Ref, reason error) error {
	return &CorruptError{Path: d.join(ref.Name()), Ref: ref, Reason: reason.Error()}
}

func (e *CorruptError) Error() string { return e.Path + ": " + ErrCorrupt.Error() + ": " + e.Reason }

// Unwrap returns ErrCorrupt.
func (e *CorruptError) Unwrap() error { return ErrCorrupt }

func isMissing(err error) bool {
	e, ok := errors.AsType[*CorruptError](err)
	return ok && e.Reason == errMissing.Error()
}
