package persist

import (
	"fmt"
	"slices"
	"strings"
)

// What the bookkeeping for one unsaved thing counts against MaxUnsaved.
const overhead = 128

// A backlog is the work that waits for the writer.
type backlog struct {
	wake    chan struct{} // tells the writer that there is some
	limit   int           // Options.MaxUnsaved
	network bool

	bytes   int
	dirty   []*cell
	trades  []*trade
	leaving []*owner
	claims  []claim
	flushes []chan struct{} // each is closed once all before it is saved
	urgent  bool            // other servers are waiting to see a change

	lastLoose *cell // the last owned value that was written outside a trade, in this tick

	saving      *cut  // the one that the writer is committing
	cuts, saved int64 // the numbers of the last cut that was taken, and that was saved
}

func newBacklog(options Options) backlog {
	return backlog{wake: make(chan struct{}, 1), limit: options.MaxUnsaved, network: options.Network}
}

func (b *backlog) wakeWriter() { signal(b.wake) }

// signal never blocks. One signal that is waiting stands for any number.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// askForSave returns a channel that is closed once the whole backlog is saved.
func (b *backlog) askForSave() <-chan struct{} {
	saved := make(chan struct{})
	b.flushes = append(b.flushes, saved)
	b.wakeWriter()
	return saved
}

func (b *backlog) checkRoom(growth int) error {
	if growth > 0 && b.bytes+growth > b.limit {
		return ErrFull
	}
	return nil
}

// add notes that c is about to hold size bytes.
func (b *backlog) add(c *cell, size int) {
	growth := c.growth(size)
	c.charge += growth
	b.bytes += growth
	c.retried = false
	b.markDirty(c)
}

func (b *backlog) markDirty(c *cell) {
	if !c.dirty {
		c.dirty = true
		b.dirty = append(b.dirty, c)
		b.urgent = b.urgent || c.owner == nil && b.network
	}
}

// noteLoose notes a write outside a trade, which may be paying for a message.
func (b *backlog) noteLoose(c *cell) {
	if b.network && c.owner != nil {
		if c.loose = true; b.lastLoose != c {
			b.lastLoose = c
		}
	}
}

// refund notes that c has nothing left to save.
func (b *backlog) refund(c *cell) {
	b.bytes -= c.charge
	c.charge = 0
}

// sharedVariables names those that have unsaved changes.
func (b *backlog) sharedVariables() (names []string) {
	for _, c := range b.dirty {
		if c.replica != nil && !slices.Contains(names, c.variable.name) {
			names = append(names, c.variable.name)
		}
	}
	return names
}

func (b *backlog) describe() string {
	var keys []string
	for _, c := range b.dirty {
		keys = append(keys, c.key)
	}
	if b.saving != nil {
		for i := range b.saving.entries {
			keys = append(keys, b.saving.entries[i].cell.key)
		}
	}
	slices.Sort(keys)
	const shown = 5
	switch keys = slices.Compact(keys); {
	case len(keys) == 0:
		return "not saved"
	case len(keys) > shown:
		return fmt.Sprintf("not saved: %s and %d more", strings.Join(keys[:shown], ", "), len(keys)-shown)
	default:
		return "not saved: " + strings.Join(keys, ", ")
	}
}

// dropFirst does not keep what it drops alive.
func dropFirst[E any](list []E, n int) []E {
	clear(list[:n])
	return list[n:]
}
