package diff

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

func (d *differ) maps() error {
	before, oldErr := d.before.ServedMaps()
	after, err := d.after.ServedMaps()
	if err = errors.Join(oldErr, err); err != nil {
		return err
	}
	catalog.CompareMaps(before, after, func(_ int, was, is *catalog.Map) bool {
		info := cmp.Or(is, was).Info()
		key := layout.AppendIntKey(nil, int64(info.ID))
		if info.Key != strconv.Itoa(info.ID) {
			key, _ = layout.AppendParsedKey(nil, layout.Text, info.Key)
		}
		switch {
		case was == nil:
			d.report(key, "", "", nil, asJSON(info))
		case is == nil:
			d.report(key, "", "", asJSON(info), nil)
		default:
			err = d.oneMap(key, *was, *is)
		}
		return d.more && err == nil && d.ctx.Err() == nil
	})
	return err
}

func (d *differ) oneMap(key []byte, was, is catalog.Map) error {
	before, oldErr := d.before.Read(was)
	after, err := d.after.Read(is)
	if err = errors.Join(oldErr, err); err != nil {
		return err
	}
	changes, err := layout.DiffMaps(before, after)
	for _, c := range changes {
		if c.Before == "" && c.After == "" { // A count of further changes.
			d.more = d.more && d.yield(Difference{Table: d.part, Key: layout.Key(key), Change: "changed", Field: c.Field, Where: c.Where})
		}
		if c.Field == "exit" {
			c.Before, c.After = withTargetKey(d.before, c.Before), withTargetKey(d.after, c.After)
		}
		d.report(key, c.Field, c.Where, asJSON(c.Before), asJSON(c.After))
	}
	return err
}

// withTargetKey puts a map's key in the place of its id in the words for an exit. One map does not know another's.
func withTargetKey(g *serving.Generation, exit string) string {
	var id int
	var rest string
	if _, err := fmt.Sscanf(exit, "to map %d at %s", &id, &rest); err != nil {
		return exit
	}
	if maps, err := g.Maps(); err == nil {
		if to, ok := maps.Find(id); ok {
			return fmt.Sprintf("to map %s at %s", to.Info().Key, rest)
		}
	}
	return exit
}
