package loader

import (
	"errors"
	"fmt"
	"slices"
)

var (
	// ErrUnavailable marks an error about a source that cannot be reached or is
	// missing, rather than one whose content is wrong.
	ErrUnavailable = errors.New("source unavailable")

	// ErrChanged marks an error about a source that changed while it was read.
	// The build starts again.
	ErrChanged = errors.New("it changed while it was read")
)

// Unavailable formats an error that wraps ErrUnavailable without repeating its text.
func Unavailable(format string, args ...any) error {
	return unavailableError{fmt.Errorf(format, args...)}
}

type unavailableError struct{ error }

func (e unavailableError) Unwrap() []error { return []error{e.error, ErrUnavailable} }

// maxProblems is how many mistakes in one source are reported before giving up.
const maxProblems = 50

// Problems is the mistakes found in a source's content, each with its place.
type Problems []error

// Add notes a mistake, and reports whether it is worth looking for more.
func (p *Problems) Add(err error) (more bool) {
	switch {
	case len(*p) < maxProblems:
		*p = append(*p, err)
		return true
	case len(*p) == maxProblems:
		*p = append(*p, fmt.Errorf("stopped looking after %d problems", maxProblems))
	}
	return false
}

// Err returns p, or nil if it is empty.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

// Error returns a line for each problem.
func (p Problems) Error() string { return errors.Join(p...).Error() }

// Unwrap returns the problems.
func (p Problems) Unwrap() []error { return slices.Clone(p) }
