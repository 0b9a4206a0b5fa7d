package roster

import (
	"context"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// A lease row holds the id of the server that has an owner. It lasts as long
// as that server's pulse does, so one write renews all of a server's leases.
const lease row.Kind = "lease"

// LeaseKey returns the key of an owner's lease.
func LeaseKey(owner string) string { return lease.Key(owner) }

// Break frees an owner whose server has expired, and fences that server in the
// same commit. If the server is alive the error is [backend.ErrHeld].
func Break(ctx context.Context, b backend.Backend, owner string) error {
	key := LeaseKey(owner)
	rows, err := backend.Collect(ctx, b, backend.Query{Keys: []string{key}})
	if err != nil || len(rows) == 0 {
		return err
	}
	holder, err := Find(ctx, b, string(rows[key].Value))
	if err != nil {
		return err
	}
	writes := []backend.Write{{Key: key, Expect: rows[key].Revision}}
	if holder.Revision != 0 {
		now, err := b.Now(ctx)
		if err != nil {
			return err
		}
		if holder.Until().After(now) {
			return holder.Held()
		}
		writes = append(writes, holder.Put())
	}
	return b.Commit(ctx, backend.NewRevision(), writes)
}

// Pin returns a write that makes a commit conflict if anyone has the owner. It
// leaves a lease that belongs to no server, for the next one to break.
func Pin(owner string) backend.Write {
	return backend.Write{Key: LeaseKey(owner), Value: []byte("nobody")}
}
