package blob

import "errors"

var (
	// ErrCorrupt marks every error about a damaged or missing file.
	ErrCorrupt = errors.New("damaged cache file")

	// ErrNoGeneration means that nothing has been published in the directory.
	ErrNoGeneration = errors.New("no cache has been built")
)

// Reasons for a CorruptError.
var (
	errMissing  = errors.New("it is missing")
	errCutShort = errors.New("it is cut short")
	errChecksum = errors.New("its checksum does not match")
)

// A CorruptError says which file is damaged, and how.
type CorruptError struct {
	Path   string
	Ref    Ref // zero for a manifest
	Reason string
}

func (d *Dir) corrupt(ref Ref, reason error) error {
	return &CorruptError{Path: d.join(ref.Name()), Ref: ref, Reason: reason.Error()}
}

func (e *CorruptError) Error() string { return e.Path + ": " + ErrCorrupt.Error() + ": " + e.Reason }

// Unwrap returns ErrCorrupt.
func (e *CorruptError) Unwrap() error { return ErrCorrupt }
