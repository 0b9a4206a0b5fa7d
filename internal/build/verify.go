package build

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tempcache/tempcache/blob"
)

var verifyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Verify checks every byte of some blobs, and returns the damaged ones in order.
func Verify(ctx context.Context, dir *blob.Dir, blobs []blob.Entry) ([]*blob.CorruptError, error) {
	damaged := make([]*blob.CorruptError, len(blobs))
	err := inParallel(ctx, len(blobs), func(i int) error {
		buffer := verifyBuffers.Get().(*[]byte)
		defer verifyBuffers.Put(buffer)
		*buffer = slices.Grow((*buffer)[:0], blobs[i].Size)
		_, err := dir.ReadFile(blobs[i].Ref, *buffer)
		if errors.As(err, &damaged[i]) {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(damaged, func(e *blob.CorruptError) bool { return e == nil }), err
}

// distrust decides which of the base's blobs may not be reused as they are.
func (d *Draft) distrust(ctx context.Context) error {
	r := d.request
	if r.Force {
		d.builder.DistrustAll()
		return nil
	} else if !r.Verify && r.Damaged == nil {
		return nil
	}
	var blobs []blob.Entry
	for p := range d.base.Parts() {
		if !d.wants(p.Name) {
			continue
		}
		of, err := d.base.Blobs(p, nil)
		if blobs = append(blobs, of...); err != nil {
			d.builder.DistrustAll() // Its pages cannot be told from any others.
		}
	}
	damaged, err := Verify(ctx, d.dir, blobs)
	for _, e := range damaged {
		d.builder.Distrust(e.Ref)
	}
	return err
}
