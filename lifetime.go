package tempcache

import (
	"context"
	"sync"
)

// A lifetime is the work that must end, or be done, when a cache closes.
type lifetime struct {
	ctx        context.Context // ends when Close starts
	cancel     context.CancelFunc
	background sync.WaitGroup

	mu       sync.Mutex // guards the rest
	ended    bool
	cleanUps []func()
}

// inBackground runs f on a goroutine that Close waits for, unless Close has begun.
func (l *lifetime) inBackground(f func()) (started bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended {
		l.background.Go(f)
	}
	return !l.ended
}

func (l *lifetime) atClose(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleanUps = append(l.cleanUps, f)
}

// end stops the background work, and reports whether it was the first to.
func (l *lifetime) end() bool {
	l.mu.Lock()
	again := l.ended
	l.ended = true
	l.mu.Unlock()
	if !again {
		l.cancel()
		l.background.Wait()
	}
	return !again
}

func (l *lifetime) cleanUp() {
	for _, f := range l.cleanUps {
		f()
	}
}
