package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
	"github.com/tempcache/tempcache/persist/internal/roster"
)

// A claim asks the writer for an owner's lease. It goes through the writer so
// that a lease taken by an unacknowledged commit is known of, and released.
type claim struct {
	owner    *owner
	answered chan struct{} // closed with owner.claimed as the answer
}

var errLeaseLost = errors.New("another server took over a lease")

// takeLease hopes that o is free, as it is after a clean handoff. If not, it
// waits for the holder to let go or expire.
func (s *Store) takeLease(ctx context.Context, o *owner) error {
	for {
		if granted, err := s.claim(ctx, o); granted || err != nil {
			return err
		}
		if err := waitOut(ctx, func() error { return roster.Break(ctx, s.backend, o.id) }); err != nil {
			return err
		}
	}
}

func (s *Store) claim(ctx context.Context, o *owner) (granted bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.leaving {
		return false, o.refusal
	}
	c := claim{o, make(chan struct{})}
	o.claimed, s.claims = true, append(s.claims, c)
	s.wakeWriter()
	if err := s.await(ctx, c.answered); err != nil {
		return false, err
	}
	return o.claimed, nil
}

// grantClaims takes the leases of all waiting claims in one commit.
func (w *writer) grantClaims(ctx context.Context) error {
	s := w.store
	err := retry.While(ctx, isConflict, func() error {
		claims := s.takeClaims()
		if len(claims) == 0 {
			return nil
		}
		b := &batch{self: w.self, failed: func() { s.claims = append(s.claims, claims...) }}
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
			return cmp.Or(s.denyClaims(ctx, keys), err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("taking leases: %w", err)
	}
	return nil
}

func (s *Store) takeClaims() (claims []claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deny(func(o *owner) bool { return o.leaving })
	claims, s.claims = s.claims, nil
	return claims
}

// denyClaims answers the claims for those of the leases that someone holds.
func (s *Store) denyClaims(ctx context.Context, keys []string) error {
	held, err := backend.Collect(ctx, s.backend, backend.Query{Keys: keys})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deny(func(o *owner) bool { return held[roster.LeaseKey(o.id)].Revision != 0 })
	return err
}

func (s *Store) deny(which func(*owner) bool) {
	s.claims = slices.DeleteFunc(s.claims, func(c claim) bool {
		if !which(c.owner) {
			return false
		}
		c.owner.claimed = false
		close(c.answered)
		return true
	})
}

// verifyLeases gives up the owners that other servers took while this one was
// silent. Taking another would change this server's row again, so the answer
// holds for as long as commits succeed.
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
	var refused []refusal
	for i, o := range leased {
		if rows[q.Keys[i]].Revision != o.lease {
			o.lease = 0
			refused = append(refused, s.lose(o, errLeaseLost)...)
		}
	}
	s.discard(refused)
	w.suspicious = false
	return nil
}

func (w *writer) untilRenewal() time.Duration {
	if !w.store.backend.Shared() {
		return never // The operating system's lock lasts as long as the process.
	}
	return w.store.options.Lease/renewalsPerLease - time.Since(w.renewedAt)
}

// renew extends this server's row, and with it all of its leases.
func (w *writer) renew(ctx context.Context) error {
	err := retry.While(ctx, isConflict, func() error {
		began := time.Now()
		now, err := w.store.backend.Now(ctx)
		if err != nil {
			return err
		}
		b := &batch{self: w.self, landed: func(backend.Revision) { w.extend(began) }}
		b.self.Expires = now.Add(w.store.options.Lease).UTC()
		return w.commit(ctx, b)
	})
	if err != nil {
		return fmt.Errorf("renewing the lease: %w", err)
	}
	return nil
}

// extend notes a renewal that began at the given time. Writes stop a fifth of a
// lease before anyone could take it, so that few are accepted only to be
// discarded. Safety rests on the fence, and not on this timer.
func (w *writer) extend(began time.Time) {
	s := w.store
	w.renewedAt = began
	if !s.options.Network {
		return
	}
	w.validUntil = began.Add(s.options.Lease * 4 / 5)
	if errors.Is(s.refusal, ErrLapsed) && time.Now().Before(w.validUntil) {
		s.refusal = nil
	}
	if w.lapse != nil {
		w.lapse.Stop()
	}
	w.lapse = time.AfterFunc(time.Until(w.validUntil), func() {
		s.mu.Lock()
		defer s.unlockAndReport()
		if s.refusal == nil && !time.Now().Before(w.validUntil) {
			s.refusal = ErrLapsed
			s.report(ErrLapsed)
		}
	})
}
