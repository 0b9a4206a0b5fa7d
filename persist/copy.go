package persist

import (
	"reflect"

	"github.com/tempcache/tempcache/persist/internal/shape"
)

// Reflection moves its operand to the heap. So each quick path here is a
// function apart from its slow one, and scalars stay on the stack.

// snapshot checks that x can be stored, and copies it.
func snapshot[T any](s *shape.Shape, x T) (value, error) {
	return adopt(s, &x)
}

// adopt is snapshot for a *T that the store has made, but that may refer to the
// game's memory.
func adopt(s *shape.Shape, ptr any) (value, error) {
	v := reflect.ValueOf(ptr).Elem()
	size, err := s.Check(v)
	if err != nil {
		return value{}, err
	}
	s.Detach(v)
	return value{ptr, size}, nil
}

// accept is snapshot without the allocation, for types that need none.
func accept[T any](s *shape.Shape, x T) (own T, size int, err error) {
	if size = s.FixedSize(); size > 0 {
		return x, size, nil
	}
	if s.Scalar() {
		if size, ok := shape.SmallScalar(x); ok {
			return x, size, nil
		}
	}
	v, err := snapshot(s, x)
	if err != nil {
		return own, 0, err
	}
	return *v.ptr.(*T), v.size, nil
}

// handOut returns a copy of a stored x for the game to keep.
func handOut[T any](s *shape.Shape, x T) T {
	if s.Flat() {
		return x
	}
	return detached(s, x)
}

func detached[T any](s *shape.Shape, x T) T {
	s.Detach(reflect.ValueOf(&x).Elem())
	return x
}

// unwrap returns the game's own copy of x, or of the default.
func unwrap[T any](v *variable, x value) T {
	return handOut(v.shape, *v.orDefault(x).ptr.(*T))
}

// duplicate returns a new *T that holds what ptr holds.
func duplicate(ptr any) any {
	from := reflect.ValueOf(ptr).Elem()
	to := reflect.New(from.Type())
	to.Elem().Set(from)
	return to.Interface()
}
