package main

import (
	"slices"

	"github.com/tempcache/tempcache"
)

// findRoute returns the shortest way between two tiles that crosses no exit, or nil if there is none.
func findRoute(zone *tempcache.Zone, fromX, fromY, toX, toY int) []tempcache.Heading {
	type visit struct {
		x, y    int
		heading tempcache.Heading // that led here
		from    int               // in visits
	}
	visits, seen := []visit{{x: fromX, y: fromY}}, map[[2]int]bool{{fromX, fromY}: true}
	for i := 0; i < len(visits); i++ {
		v := visits[i]
		if v.x == toX && v.y == toY {
			var route []tempcache.Heading
			for ; i > 0; i = visits[i].from {
				route = append(route, visits[i].heading)
			}
			slices.Reverse(route)
			return route
		}
		if _, isExit := zone.Exit(v.x, v.y); isExit && i > 0 {
			continue
		}
		for heading := tempcache.North; heading <= tempcache.NorthWest; heading++ {
			if x, y := heading.Step(v.x, v.y); zone.CanStep(v.x, v.y, heading) && !seen[[2]int{x, y}] {
				visits, seen[[2]int{x, y}] = append(visits, visit{x, y, heading, i}), true
			}
		}
	}
	return nil
}
