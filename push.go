package tempcache

import (
	"context"
	"errors"
	"fmt"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/fleet"
	"github.com/tempcache/tempcache/remote"
)

// A Transfer is what a push or a pull moved. Its ID is the generation's; see [Snapshot.ID].
type Transfer = fleet.Transfer

// PushOptions adjusts [Push].
type PushOptions struct {
	// Force writes every file again, which mends a store that is damaged.
	Force bool
}

// Push makes the cache's current generation that of a store. It reads no source,
// and writes only what the store lacks. It then removes the generations that are
// not among the store's last three, and were replaced over an hour ago.
//
// If it fails or is killed, the store still holds a whole generation. Two pushes
// take turns. One that would take much away from a generation that this cache
// knows nothing of is ErrRemoval, unless cfg.AcceptRemovals is set.
func Push(ctx context.Context, cfg Config, to remote.Destination, options PushOptions) (moved Transfer, err error) {
	if cfg.Server != 0 {
		return moved, errors.New("a push is of the whole world; --server (Config.Server) belongs on the followers")
	}
	err = withoutGeneration(ctx, cfg, func(c *Cache) error {
		held, err := c.dir().HoldCurrent()
		if errors.Is(err, blob.ErrNoGeneration) || errors.Is(err, ErrCorrupt) {
			return fmt.Errorf("%w; run `tempcache warm` first", err)
		} else if err != nil {
			return err
		}
		defer held.Release()
		push := fleet.Push{To: to, Generation: held, Logger: c.cfg.Logger, Force: options.Force, AcceptRemovals: cfg.AcceptRemovals}
		moved, err = push.Run(ctx)
		return err
	})
	return moved, err
}

// Store offers whatever generation the cache serves to followers, as `tempcache serve` does.
func (c *Cache) Store() remote.Store { return &c.outlet }
