package persist

import (
	"slices"
	"time"

	"github.com/tempcache/tempcache/persist/internal/retry"
	"github.com/tempcache/tempcache/persist/internal/roster"
)

// A contest is a save that other servers are holding up.
//
// A save fails if another server changes one of its shared rows first, so a slow
// save would never beat a quick rival. A server that has been held up for a while
// therefore asks for a turn, in its pulse. The others see that at their next pull,
// and save none of the variables that it names until it is withdrawn.
type contest struct {
	since   time.Time // when the save was first tried; zero if there is no contest
	tries   int
	retryAt time.Time
	turn    roster.Turn // that this server has asked for, if any
}

const (
	// Most contests are won by trying again, before others could notice a turn.
	askForTurnAfter = pullEvery

	// timeToNotice is how long others take to see a turn and finish their saves.
	timeToNotice = pullEvery + 100*time.Millisecond
)

func (c *contest) on() bool { return !c.since.IsZero() }

// mustGiveWay reports whether another server's turn comes before this one's save.
func (w *writer) mustGiveWay() bool {
	now, own := w.heart.byDatabase(time.Now()), w.contest.turn
	return slices.ContainsFunc(w.others, func(other roster.Server) bool {
		turn := other.Pulse.Turn
		earlier := own.Variables == nil || turn.Since.Before(own.Since) || turn.Since.Equal(own.Since) && other.ID < w.self.ID
		return turn.Until.After(now) && earlier &&
			slices.ContainsFunc(w.unsavedVariables(), func(name string) bool { return slices.Contains(turn.Variables, name) })
	})
}

func (w *writer) unsavedVariables() []string {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	return w.store.backlog.sharedVariables()
}

// heldUp plans the next try at a save, after one that began then. A turn helps
// against rivals, and not against a row that is merely locked.
func (w *writer) heldUp(began time.Time, byRivals bool) {
	c := &w.contest
	if !c.on() {
		c.since = began
	}
	pause := retry.Pause(c.tries)
	c.tries++

	var variables []string
	if byRivals && time.Since(c.since) >= askForTurnAfter {
		variables = w.unsavedVariables()
	}
	if !slices.Equal(variables, c.turn.Variables) {
		c.turn = roster.Turn{}
		if variables != nil {
			c.turn = roster.Turn{Variables: variables, Since: w.heart.byDatabase(c.since)}
			// A quick try costs little, but a slow one should wait until it can win.
			pause = max(pause, min(4*time.Since(began), timeToNotice))
		}
		w.heart.askForTurn(c.turn)
	}
	c.retryAt = time.Now().Add(pause)
}

func (w *writer) endContest() {
	if w.contest.turn.Variables != nil {
		w.heart.askForTurn(roster.Turn{})
	}
	w.contest = contest{}
}
