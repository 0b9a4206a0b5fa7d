package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/persist"
)

const bagSize = 4 // stacks; what does not fit stays on the floor

// A bot is a player. On each map it runs one errand, and then takes an exit.
type bot struct {
	*persist.Owner
	game *game
	zone *tempcache.Zone // keeps the bot's map in memory

	route  []tempcache.Heading
	errand *creature // at the end of the route; nil if that is an exit
}

func (b *bot) act(ctx context.Context) error {
	at := position.Get(b.Owner)
	switch {
	case b.zone == nil: // It has just logged in.
		err := b.enter(ctx, at)
		if errors.Is(err, tempcache.ErrNotFound) {
			return b.enter(ctx, start)
		}
		return err

	case b.zone.Stale(): // The map has been edited. The zone keeps its old tiles until we ask.
		b.route, b.errand = nil, nil
		if err := b.zone.Refresh(); err != nil {
			return errors.Join(err, b.enter(ctx, start))
		}
		b.game.log.Printf("%s sees that this is now %s", b.ID(), b.zone.Info().Name)

	case len(b.route) > 0:
		at.X, at.Y = b.route[0].Step(at.X, at.Y)
		b.route = b.route[1:]
		if exit, ok := b.zone.Exit(at.X, at.Y); ok {
			return b.enter(ctx, place{exit.Map, exit.ToX, exit.ToY})
		}
		return position.Set(b.Owner, at)

	case b.errand != nil && len(b.errand.Shop) > 0:
		return b.trade()

	case b.errand != nil && b.errand.alive():
		return b.strike(at)

	default:
		b.errand = nil
		if exits := slices.Collect(b.zone.Map().Exits()); len(exits) > 0 {
			exit := exits[b.game.random.IntN(len(exits))]
			b.route = findRoute(b.zone, at.X, at.Y, exit.X, exit.Y)
		}
	}
	return nil
}

// enter takes hold of the new map before letting go of the old, so a failure leaves the bot where it was.
func (b *bot) enter(ctx context.Context, to place) error {
	zone, err := b.game.cache.Enter(ctx, to.Map)
	if err != nil {
		return err
	}
	if b.zone != nil {
		b.zone.Leave()
	}
	b.zone, b.route, b.errand = zone, nil, nil
	b.game.cache.Prefetch(zone.Neighbours()...)
	b.game.log.Printf("%s enters %s", b.ID(), zone.Info().Name)

	if creatures := b.game.areas[to.Map].creatures; len(creatures) > 0 {
		c := creatures[b.game.random.IntN(len(creatures))]
		if route := findRoute(zone, to.X, to.Y, c.x, c.y); route != nil && (c.Attackable == 1 || len(c.Shop) > 0) {
			b.route, b.errand = route, c
		}
	}
	return position.Set(b.Owner, to)
}

func (b *bot) strike(at place) error {
	g, c := b.game, b.errand
	if c.StatHP -= 1 + g.random.Int32N(8); c.StatHP > 0 {
		return nil
	}
	c.StatHP, c.returns = c.maxHP, time.Now().Add(c.respawnWait())
	g.log.Printf("%s defeats %s, for %d gold", b.ID(), c.Name, c.GiveGold)

	// The reward, the loot and the boss's absence are saved together or not at
	// all, so a crash can neither duplicate an item nor pay twice for one boss.
	return g.store.Atomic(func(tx *persist.Tx) error {
		me := tx.On(b.Owner)
		floor, err := floors.Get(tx, at.Map)
		for _, drop := range c.Drops {
			if g.random.Float64()*100 < drop.Chance {
				floor = append(floor, floorItem{at.X, at.Y, stack{drop.Object, drop.Amount}})
			}
		}
		carried := bag.Get(me)
		floor = slices.DeleteFunc(floor, func(lying floorItem) bool {
			taken := lying.X == at.X && lying.Y == at.Y && len(carried) < bagSize
			if taken {
				carried = append(carried, lying.Stack)
			}
			return taken
		})
		if c.isBoss() {
			err = errors.Join(err, bossReturns.Set(tx, c.ID, c.returns))
		}
		return errors.Join(err, floors.Set(tx, at.Map, floor), bag.Set(me, carried), gold.Update(me, persist.Add(int(c.GiveGold))))
	})
}

// trade sells the bot's bag at half price, and buys one thing if it can afford it.
func (b *bot) trade() error {
	g, keeper := b.game, b.errand
	b.errand = nil
	purse := gold.Get(b.Owner)
	for _, s := range bag.Get(b.Owner) {
		sold, err := g.items.Get(s.Object)
		if err != nil && !errors.Is(err, tempcache.ErrNotFound) { // A deleted object is worth nothing.
			return err
		}
		purse += s.Amount * sold.Price / 2
	}

	offer := keeper.Shop[g.random.IntN(len(keeper.Shop))]
	wanted, err := g.items.Get(offer.Object)
	if err != nil || wanted.Price > purse {
		return err
	}
	g.log.Printf("%s buys %s from %s, and has %d gold left", b.ID(), wanted.Name, keeper.Name, purse-wanted.Price)
	return g.store.Atomic(func(tx *persist.Tx) error {
		me := tx.On(b.Owner)
		return errors.Join(gold.Set(me, purse-wanted.Price), bag.Set(me, []stack{{offer.Object, 1}}))
	})
}
