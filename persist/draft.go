package persist

// A draft is a transaction's view of one value.
type draft struct {
	ref
	first, now value
	err        error // why it cannot be read

	// What the game has seen, and so may have acted on.
	sawValue    bool
	sawPresence bool // whether the value exists
	present     bool // the answer that it got

	unsaved  bool  // first was made by changes that might yet be discarded
	discards int64 // how many the store had had by then

	changes []change
	holds   int // as in step
	wipes   bool
}

// see notes that the game was told whether the value exists. Once the transaction
// has changed it, the answer is the transaction's own doing.
func (d *draft) see(present bool) {
	if !d.sawPresence && len(d.changes) == 0 {
		d.sawPresence, d.present = true, present
	}
}

func (d *draft) seen() bool { return d.sawValue || d.sawPresence }

// role says what part the draft has in its trade, if any.
//
// A trade that changes nothing shared need not guard what it read. If another server
// changes that first, the result is the same as if the trade had come before.
func (d *draft) role(network, changesShared bool) (_ role, matters bool) {
	switch {
	case len(d.changes) > 0:
		return changing, true
	case !network || !d.variable.shared() || !d.seen() || d.err != nil:
		return 0, false
	case changesShared:
		return guarding, true
	default:
		return witnessing, d.unsaved
	}
}

// step returns the draft's changes as one, on condition that what the game has seen
// still holds.
func (d *draft) step(c *cell, role role) step {
	st := step{cell: c, role: role, next: d.now, holds: d.holds, wipes: d.wipes}
	var changes []change
	if d.sawPresence {
		changes = append(changes, ifPresent(d.present))
	}
	if d.sawValue {
		changes, st.holds = append(changes, swap(d.first, d.now)), d.now.size
	} else {
		changes = append(changes, d.changes...)
	}
	st.change = inTurn(changes)
	return st
}

// catchUp works st out again if its cell has changed since the draft was made.
func (d *draft) catchUp(s *Store, st *step) (err error) {
	switch now := st.cell.current(); {
	case st.cell.err != nil:
	case st.role == witnessing && d.discards == s.status.discards.count:
		st.next = now
	case !now.equal(d.first) || d.sawPresence && d.present != now.exists():
		st.next, err = s.mu.run(st.change, now)
	}
	return err
}

// A listing is the keys that a variable had when a transaction first listed them.
type listing interface{ has(key any) bool }

type keySet[K comparable] map[K]bool

func (s keySet[K]) has(key any) bool { return s[key.(K)] }
