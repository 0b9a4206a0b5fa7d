package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/procstat"
	"github.com/tempcache/tempcache/internal/stock"
)

// A Walk is a day of play in fast motion. Players log in during its first third,
// walk from exit to exit, and log out during its last.
type Walk struct {
	Players   int           `json:"players"`
	Idle      time.Duration `json:"idle_ns"` // shortened, so that evictions happen
	Enter     Latency       `json:"enter"`
	Loads     uint64        `json:"loads"`     // of maps
	Evictions uint64        `json:"evictions"` // of maps
	Timeline  []Moment      `json:"timeline"`
}

// A Moment is the state of a walk at one time. Its counts are totals so far.
type Moment struct {
	At        time.Duration `json:"at_ns"`
	Players   int           `json:"players"`
	Maps      int64         `json:"maps"` // in memory
	Loads     uint64        `json:"loads"`
	Evictions uint64        `json:"evictions"`
	Resident  int64         `json:"resident_bytes"` // what the cache counts
	RSS       int64         `json:"rss_bytes"`      // the process's; 0 if unknown
}

const (
	walkTicks = 800
	moments   = 40
)

type simulation struct {
	ctx    context.Context
	cache  *tempcache.Cache
	maps   []int
	npcs   *tempcache.Table[tempcache.NPC] // may be nil
	random *rand.Rand
	enters []float64
}

type player struct {
	zone  *tempcache.Zone
	x, y  int
	route []tempcache.Heading // last step first
	rest  int                 // ticks until it gives up on a map with no way out
}

func walk(ctx context.Context, cfg tempcache.Config, players int, duration time.Duration) (*Walk, error) {
	result := &Walk{Players: players, Idle: duration / 16}
	cfg.MapIdle, cfg.RecordIdle = result.Idle, result.Idle
	cache, err := tempcache.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	s := &simulation{ctx: ctx, cache: cache, maps: cache.MapIDs(), random: rand.New(rand.NewPCG(1, 1))}
	s.npcs, _ = tempcache.Bind[tempcache.NPC](cache, stock.NPCs) // Not every world has them.

	debug.FreeOSMemory() // So that RSS shows the walk, and not what came before.
	var online []*player
	start := time.Now()
	for tick := range walkTicks + 1 {
		// Everyone is gone in time for the last maps to be evicted.
		wanted := min(players, 1+players*tick/(walkTicks/3), max(0, players*(walkTicks*7/8-tick)/(walkTicks/4)))
		for len(online) > wanted {
			online[0].leave()
			online = online[1:]
		}
		for len(online) < wanted {
			online = append(online, new(player))
		}
		for _, p := range online {
			if err := s.step(p); err != nil {
				return nil, err
			}
		}
		if tick%(walkTicks/moments) == 0 {
			stats := cache.Stats()
			result.Loads, result.Evictions = stats.Maps.Loads, stats.Maps.EvictedIdle+stats.Maps.EvictedBudget
			result.Timeline = append(result.Timeline,
				Moment{time.Since(start), len(online), stats.Maps.Resident, result.Loads, result.Evictions, stats.Resident, procstat.RSS()})
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		time.Sleep(time.Until(start.Add(duration * time.Duration(tick) / walkTicks)))
	}
	result.Enter = summarize(s.enters)
	return result, nil
}

func (p *player) leave() {
	if p.zone != nil {
		p.zone.Leave()
	}
}

func (s *simulation) step(p *player) error {
	if last := len(p.route) - 1; last >= 0 {
		p.x, p.y = p.route[last].Step(p.x, p.y)
		p.route = p.route[:last]
		if exit, ok := p.zone.Exit(p.x, p.y); ok {
			if err := s.enter(p, exit.Map, exit.ToX, exit.ToY); !errors.Is(err, tempcache.ErrNotFound) {
				return err
			}
		}
		return nil
	}
	if p.rest--; p.rest > 0 {
		return nil
	}
	return s.enter(p, s.maps[s.random.IntN(len(s.maps))], 0, 0)
}

// enter moves a player to a map, at a random open tile if x, y is not on it.
func (s *simulation) enter(p *player, id, x, y int) error {
	began := now()
	zone, err := s.cache.Enter(s.ctx, id)
	if err != nil {
		return err
	}
	s.enters = append(s.enters, float64(now().Sub(began)))
	p.leave()

	for spawn := range zone.Spawns() {
		if s.npcs != nil {
			if _, err := s.npcs.Get(spawn.NPC); err != nil && !errors.Is(err, tempcache.ErrNotFound) {
				return err
			}
		}
	}
	info := zone.Info()
	for tries := 0; !zone.Map().Contains(x, y) || zone.Tile(x, y).Blocked() && tries < 100; tries++ {
		x, y = 1+s.random.IntN(info.Width), 1+s.random.IntN(info.Height)
	}
	*p = player{zone: zone, x: x, y: y, route: s.routeOut(zone.Map(), x, y), rest: 50}
	return nil
}

// routeOut returns the way to a random one of the exits within reach, last step first.
func (s *simulation) routeOut(m *tempcache.Map, x, y int) (route []tempcache.Heading) {
	const reach = 128 // tiles each way, which bounds the search on a huge map
	type place struct{ x, y int }
	arrivedBy := make([]tempcache.Heading, (2*reach+1)*(2*reach+1))
	at := func(p place) *tempcache.Heading { return &arrivedBy[(p.y-y+reach)*(2*reach+1)+p.x-x+reach] }

	start := place{x, y}
	queue, exits := []place{start}, []place(nil)
	for i := 0; i < len(queue); i++ {
		for heading := tempcache.North; heading <= tempcache.West; heading++ {
			var to place
			to.x, to.y = heading.Step(queue[i].x, queue[i].y)
			if max(to.x-x, x-to.x, to.y-y, y-to.y) > reach || to == start || *at(to) != 0 || !m.CanStep(queue[i].x, queue[i].y, heading) {
				continue
			}
			*at(to) = heading
			if _, isExit := m.Exit(to.x, to.y); isExit {
				exits = append(exits, to)
			} else {
				queue = append(queue, to)
			}
		}
	}
	if len(exits) == 0 {
		return nil
	}
	for p := exits[s.random.IntN(len(exits))]; p != start; {
		route = append(route, *at(p))
		dx, dy := at(p).Step(0, 0)
		p = place{p.x - dx, p.y - dy}
	}
	return route
}
