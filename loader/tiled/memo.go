package tiled

import (
	"sync"

	"github.com/tempcache/tempcache/internal/stamp"
)

// A memo remembers what was made of each file for as long as the file stays the same.
type memo[T any] struct {
	mu      sync.Mutex
	entries map[string]*memoEntry[T]
}

type memoEntry[T any] struct {
	stamp stamp.Stamp
	value func() (T, error)
}

// get returns what read makes of a file. Callers who ask at once share one read.
func (m *memo[T]) get(path string, read func() (T, error)) (T, error) {
	state, _ := stamp.Files{Paths: []string{path}}.State() // After an error it matches nothing, and read reports it.
	m.mu.Lock()
	e := m.entries[path]
	if e == nil || !state.Stamp().Matches(e.stamp) {
		if m.entries == nil {
			m.entries = map[string]*memoEntry[T]{}
		}
		e = &memoEntry[T]{state.Stamp(), sync.OnceValues(read)}
		m.entries[path] = e
	}
	m.mu.Unlock()

	value, err := e.value()
	if err != nil { // It may pass, as a lack of descriptors does.
		m.mu.Lock()
		delete(m.entries, path)
		m.mu.Unlock()
	}
	return value, err
}

// keepOnly forgets the files that are no longer in use.
func (m *memo[T]) keepOnly(used map[string]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for path := range m.entries {
		if !used[path] {
			delete(m.entries, path)
		}
	}
}
