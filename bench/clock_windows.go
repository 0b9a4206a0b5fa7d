package bench

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel    = windows.NewLazySystemDLL("kernel32.dll")
	counter   = kernel.NewProc("QueryPerformanceCounter")
	frequency = sync.OnceValue(func() int64 { return query(kernel.NewProc("QueryPerformanceFrequency")) })
)

func query(procedure *windows.LazyProc) (v int64) {
	_, _, _ = procedure.Call(uintptr(unsafe.Pointer(&v))) // Neither can fail since Windows XP.
	return v
}

// now is the clock that reads are timed by. Go's own moves in steps of half a
// millisecond or more here, so most reads would take no time at all.
func now() time.Time {
	ticks, perSecond := query(counter), frequency()
	return time.Unix(ticks/perSecond, ticks%perSecond*int64(time.Second)/perSecond)
}
