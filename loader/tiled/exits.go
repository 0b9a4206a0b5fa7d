package tiled

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// maxExitTiles bounds the tiles that one map's exits cover.
const maxExitTiles = 1 << 20

// An exitRule is one Exit= setting: a class, and the names of its properties.
type exitRule struct{ class, to, x, y string }

func parseExitRules(settings []string) (rules []exitRule, err error) {
	const example = "as in Exit=warp,map=dest_map,x=dest_x,y=dest_y"
	for _, setting := range settings {
		parts := strings.Split(setting, ",")
		rule := exitRule{strings.TrimSpace(parts[0]), "map", "x", "y"}
		if rule.class == "" || strings.Contains(rule.class, "=") {
			return nil, fmt.Errorf("exit %s: the class comes first, %s", text.Quote(setting), example)
		}
		for _, part := range parts[1:] {
			option, property, _ := strings.Cut(part, "=")
			field := map[string]*string{"map": &rule.to, "x": &rule.x, "y": &rule.y}[strings.ToLower(strings.TrimSpace(option))]
			if property = strings.TrimSpace(property); field == nil || property == "" {
				return nil, fmt.Errorf("exit %s: %s is not map=, x= or y= with a property's name, %s", text.Quote(setting), text.Quote(part), example)
			}
			*field = property
		}
		if slices.ContainsFunc(rules, func(r exitRule) bool { return strings.EqualFold(r.class, rule.class) }) {
			return nil, fmt.Errorf("the class %s is given as an exit twice", text.Quote(rule.class))
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// addExit makes each tile under an object an exit, if its class is one. Where
// two overlap, the later one wins, as it is drawn on top.
func (r *reader) addExit(e *element, o layout.MapObject) {
	i := slices.IndexFunc(r.exits, func(rule exitRule) bool { return strings.EqualFold(rule.class, o.Class) })
	if i < 0 {
		return
	}
	exit, err := r.exits[i].destination(o.Properties, r.targets)
	if err != nil {
		r.doc.fail(e.at, "%s %d: %w", text.Name(o.Class), o.ID, err)
		return
	}
	for _, tiles := range r.data.Cover(o) {
		if r.exitTiles += tiles.Width * tiles.Height; r.exitTiles > maxExitTiles {
			r.doc.fail(e.at, "the limit is %d tiles of exits in a map", maxExitTiles)
			return
		}
		for exit.X, exit.Y = range tiles.All() {
			tile := (exit.Y-1)*r.data.Width + exit.X - 1
			if at, taken := r.exitOn[tile]; taken {
				r.data.Exits[at] = exit
			} else {
				r.exitOn[tile], r.data.Exits = len(r.data.Exits), append(r.data.Exits, exit)
			}
		}
	}
}

func (rule exitRule) destination(p layout.Properties, known targets) (layout.Exit, error) {
	for _, name := range []string{rule.to, rule.x, rule.y} {
		if targetName(p.Get(name)) == "" {
			return layout.Exit{}, fmt.Errorf("it is an exit, but has no %s; set that property, or name another with Exit=", text.Name(name))
		}
	}
	var at [2]int
	for i, name := range []string{rule.x, rule.y} {
		var whole bool
		if at[i], whole = p.Int(name); !whole || math.Abs(float64(at[i])) > math.MaxInt32/2 {
			return layout.Exit{}, fmt.Errorf("%s: %s is not the number of a tile", text.Name(name), text.Quote(p.Text(name)))
		}
	}
	name := targetName(p.Get(rule.to))
	to, listed := known[name]
	switch {
	case !listed:
		return layout.Exit{}, loader.ErrChanged
	case to.Either != nil:
		return layout.Exit{}, fmt.Errorf("%s: %s could be %q or %q; give its folder too", text.Name(rule.to), text.Quote(name), to.Either[0], to.Either[1])
	}
	return layout.Exit{Map: to.ID, ToX: at[0] - to.Left + 1, ToY: at[1] - to.Top + 1}, nil
}
