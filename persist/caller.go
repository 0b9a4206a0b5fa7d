package persist

// Two promises depend on who is calling, which only the stack can tell: that an Op
// fails if it calls the store, and that Flush reports its caller's own trades.

import (
	"bytes"
	"errors"
	"reflect"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
)

var errReentry = errors.New("an operation called the store; read what it needs first, outside it")

// An opLock is a mutex under which the game's Ops run. An Op that asks for it again
// fails, where with a plain mutex it would wait for ever.
type opLock struct {
	sync.Mutex
	inOp atomic.Bool
}

func (l *opLock) Lock() {
	if !l.TryLock() {
		l.refuseOps()
		l.Mutex.Lock()
	}
}

// released calls f without the lock. f may panic.
func (l *opLock) released(f func()) {
	l.Unlock()
	defer l.Mutex.Lock()
	f()
}

// run calls ch, which may hold an Op. The lock must be held.
func (l *opLock) run(ch change, old value) (next value, err error) {
	l.inOp.Store(true)
	defer func() {
		l.inOp.Store(false)
		if p := recover(); p == any(errReentry) {
			err = errReentry
		} else if p != nil {
			panic(p)
		}
	}()
	return ch(old)
}

// refuseOps unwinds to run, if that is among its callers. It must panic because
// calls such as Get return no error.
func (l *opLock) refuseOps() {
	if l.inOp.Load() && calledFrom((*opLock).run) {
		panic(errReentry)
	}
}

func calledFrom(function any) bool {
	entry := reflect.ValueOf(function).Pointer()
	var callers [32]uintptr
	for skip, n := 0, len(callers); n == len(callers); skip += n {
		n = runtime.Callers(skip, callers[:])
		for _, pc := range callers[:n] {
			if runtime.FuncForPC(pc-1).Entry() == entry {
				return true
			}
		}
	}
	return false
}

// A goroutine is the number that begins a stack trace: "goroutine 7 [running]".
type goroutine uint64

func currentGoroutine() goroutine {
	var trace [32]byte
	runtime.Stack(trace[:], false)
	digits, _, _ := bytes.Cut(trace[len("goroutine "):], []byte(" "))
	n, _ := strconv.ParseUint(string(digits), 10, 64) // At worst all are taken for one.
	return goroutine(n)
}
