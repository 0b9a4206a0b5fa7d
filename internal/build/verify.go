package build

import (
	"context"
	"errors"
	"slices"

	"github.com/tempcache/tempcache/blob"
)

// Verify checks every byte of some blobs, and returns the damaged ones in order.
func Verify(ctx context.Context, dir *blob.Dir, refs []blob.Ref) ([]*blob.CorruptError, error) {
	damaged := make([]*blob.CorruptError, len(refs))
	err := inParallel(ctx, len(refs), func(i int) error {
		err := dir.Verify(refs[i])
		if errors.As(err, &damaged[i]) {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(damaged, func(e *blob.CorruptError) bool { return e == nil }), err
}
