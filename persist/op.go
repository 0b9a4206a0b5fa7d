package persist

import (
	"fmt"
	"reflect"

	"github.com/tempcache/tempcache/persist/internal/shape"
)

// An Op computes a variable's next value from its current one, which is the
// Op's own to change. An error refuses the change.
//
// An Op must be pure: it may run again later, on another goroutine, if another
// server changed the value first. If it calls the store it is stopped there,
// and its change is refused.
type Op[T any] = func(T) (T, error)

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Add returns the Op that adds n, and refuses to overflow.
func Add[T Integer | ~float32 | ~float64](n T) Op[T] {
	return func(old T) (T, error) {
		sum := old + n
		if n > 0 && sum < old || n < 0 && sum > old {
			return old, fmt.Errorf("%v + %v does not fit %T", old, n, old)
		}
		return sum, nil
	}
}

// Append returns the Op that appends copies of items to a slice.
func Append[E any](items ...E) Op[[]E] {
	return withArgument(items, func(old, items []E) []E { return append(old, items...) })
}

// Put returns the Op that sets one entry of a map to a copy of v.
func Put[K comparable, V any](key K, v V) Op[map[K]V] {
	return withArgument(v, func(old map[K]V, v V) map[K]V {
		if old == nil {
			old = map[K]V{}
		}
		old[key] = v
		return old
	})
}

// withArgument copies arg now, since the game may change it before the Op runs
// again.
func withArgument[T, A any](arg A, f func(T, A) T) Op[T] {
	s, err := shape.Of(reflect.TypeFor[A]())
	if err == nil {
		arg, _, err = accept(s, arg)
	}
	return func(old T) (T, error) {
		if err != nil {
			return old, err
		}
		return f(old, handOut(s, arg)), nil
	}
}

// A change is an Op with its type erased.
type change func(old value) (value, error)

func changeBy[T any](v *variable, op Op[T]) change {
	return func(old value) (value, error) {
		next, err := op(unwrap[T](v, old))
		if err != nil {
			return value{}, err
		}
		return snapshot(v.shape, next)
	}
}

func changeTo(next value) change {
	return func(value) (value, error) { return next, nil }
}

// swap is changeTo on condition that nobody has changed the value from seen.
func swap(seen, next value) change {
	return func(old value) (value, error) {
		if !old.equal(seen) {
			return value{}, ErrConflict
		}
		return next, nil
	}
}

// ifPresent changes nothing, on condition that the value exists or does not.
func ifPresent(present bool) change {
	return func(old value) (value, error) {
		if old.exists() != present {
			return value{}, ErrConflict
		}
		return old, nil
	}
}

// recovering is for a change that runs where the game could not recover from its
// panic, on a value that the game has never seen.
func recovering(ch change) change {
	return func(old value) (next value, err error) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("panic: %v", p)
			}
		}()
		return ch(old)
	}
}

func inTurn(changes []change) change {
	return func(v value) (_ value, err error) {
		for _, ch := range changes {
			if v, err = ch(v); err != nil {
				break
			}
		}
		return v, err
	}
}
