package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
	"github.com/tempcache/tempcache/persist/internal/roster"
)

// A claim asks the writer for an owner's lease. Join does not take the lease itself,
// because it may give up while the commit is in doubt. The writer always finds out
// whether that landed, and then releases the lease.
type claim struct {
	owner    *owner
	answered chan struct{} // closed with owner.claimed as the answer
}

var errLeaseLost = errors.New("another server took over a lease")

// takeLease first hopes that o is free, as it is after a clean handoff. If not, it
// waits for the holder to let go or expire. It releases Store.mu while it waits.
func (o *owner) takeLease(ctx context.Context) (err error) {
	s := o.store
	for err == nil {
		if o.stage == leaving {
			return o.refusal
		}
		c := claim{o, make(chan struct{})}
		o.claimed, s.backlog.claims = true, append(s.backlog.claims, c)
		s.backlog.wakeWriter()
		if err := s.await(ctx, c.answered); err != nil || o.claimed {
			return err
		}
		s.mu.released(func() { err = waitOut(ctx, func() error { return roster.Break(ctx, s.backend, o.id) }) })
	}
	return err
}

// grantClaims takes the leases of all waiting claims in one commit.
func (w *writer) grantClaims(ctx context.Context) error {
	s := w.store
	err := retry.While(ctx, isConflict, func() error {
		s.mu.Lock()
		claims := s.backlog.takeClaims()
		s.mu.Unlock()
		if len(claims) == 0 {
			return nil
		}
		b := &batch{self: w.self, failed: func() { s.backlog.claims = append(s.backlog.claims, claims...) }}
		keys := make([]string, len(claims))
		for i, c := range claims {
			keys[i] = roster.LeaseKey(c.owner.id)
			b.writes = append(b.writes, backend.Write{Key: keys[i], Value: []byte(w.self.ID)})
		}
		b.landed = func(rev backend.Revision) {
			for _, c := range claims {
				c.owner.lease = rev
				close(c.answered)
			}
		}
		err := w.commit(ctx, b)
		if isConflict(err) {
			return cmp.Or(w.denyClaims(ctx, keys), err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("taking leases: %w", err)
	}
	return nil
}

func (b *backlog) takeClaims() (claims []claim) {
	b.deny(func(o *owner) bool { return o.stage == leaving })
	claims, b.claims = b.claims, nil
	return claims
}

// denyClaims answers the claims for those of the leases that someone holds.
func (w *writer) denyClaims(ctx context.Context, keys []string) error {
	s := w.store
	held, err := backend.Collect(ctx, s.backend, backend.Query{Keys: keys})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog.deny(func(o *owner) bool { return held[roster.LeaseKey(o.id)].Revision != 0 })
	return err
}

func (b *backlog) deny(which func(*owner) bool) {
	b.claims = slices.DeleteFunc(b.claims, func(c claim) bool {
		if !which(c.owner) {
			return false
		}
		c.owner.claimed = false
		close(c.answered)
		return true
	})
}

// verifyLeases gives up the owners that other servers took while this one was
// silent. A server that takes one more must rewrite this server's row again, which
// makes the next commit fail and brings the writer back here.
func (w *writer) verifyLeases(ctx context.Context) error {
	s := w.store
	var q backend.Query
	var leased []*owner
	s.mu.Lock()
	for _, o := range s.owners {
		if o.lease != 0 {
			leased, q.Keys = append(leased, o), append(q.Keys, roster.LeaseKey(o.id))
		}
	}
	s.mu.Unlock()

	rows, err := backend.Collect(ctx, s.backend, q)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.unlockAndReport()
	p := newPurge(s)
	for i, o := range leased {
		if rows[q.Keys[i]].Revision != o.lease {
			o.lease = 0
			p.lose(o, errLeaseLost)
		}
	}
	p.finish()
	w.suspicious = false
	return nil
}
