// Package tiled reads the maps of the Tiled editor, as .tmx or .tmj, with their
// tilesets and templates. A game passes [Format] in its Config.
//
// A file in either syntax is parsed into one tree of elements, shaped as in a
// .tmx, so that all that follows is written once. docs/tiled.md says what a map becomes.
package tiled

import (
	"context"
	"fmt"
	"strings"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// Format reads a folder of Tiled maps.
var Format = loader.MapFormat{Name: "Tiled", Extensions: extensions, Open: open}

var extensions = []string{".tmx", ".tmj"}

// readerRevision goes up whenever the same files would give another map.
const readerRevision = 1

// A source is a folder of maps, and the settings to read it with.
type source struct {
	dir   string
	walls wallRule
	exits []exitRule

	summaries memo[*summary]
	tilesets  memo[*tileset]
}

func open(options loader.MapOptions) (loader.MapSource, error) {
	walls, err := parseWallRule(options.Blocked)
	if err != nil {
		return nil, err
	}
	exits, err := parseExitRules(options.Exits)
	if err != nil {
		return nil, err
	}
	return &source{dir: options.Dir, walls: walls, exits: exits}, nil
}

// Version includes the settings, so that a change to them reads every map again.
func (s *source) Version() string {
	words := []string{fmt.Sprint("Tiled ", readerRevision)}
	if !s.walls.isDefault {
		words = append(words, "Blocked="+s.walls.String())
	}
	for _, e := range s.exits {
		words = append(words, fmt.Sprintf("Exit=%s,map=%s,x=%s,y=%s", e.class, e.to, e.x, e.y))
	}
	return strings.Join(words, " ")
}

// Read reads a map. Its exits lead where the List that gave m found their targets.
func (s *source) Read(ctx context.Context, m loader.MapFiles) (*layout.MapData, error) {
	if len(m.Paths) == 0 {
		return nil, fmt.Errorf("map %d has no file", m.ID)
	}
	doc, err := readDocument(m.Paths[0], "map")
	if err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, source: s, doc: doc}
	return r.readMap(m)
}
