package check

import (
	"cmp"
	"fmt"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
)

func (c *checker) checkReferences() error {
	references, err := c.world.References()
	for i := 0; i < len(references) && err == nil; i++ {
		err = c.follow(references[i])
	}
	return err
}

func (c *checker) follow(r tempcache.Reference) error {
	var stopped error
	values, err := c.world.Follow(c.ctx, r, func(d tempcache.Dangling) bool {
		stopped = c.found(dangling(r, d))
		return stopped == nil
	})
	c.References = append(c.References, Followed{r.String(), values})
	return cmp.Or(err, stopped)
}

func dangling(r tempcache.Reference, d tempcache.Dangling) Finding {
	f := Finding{Kind: "dangling_reference", Where: d.Where, Message: d.Message}
	if r.Table == catalog.MapsPart {
		f.Map, f.X, f.Y = &d.Map, d.X, d.Y
	} else {
		f.Table, f.Key = r.Table, d.Key
	}

	// vbGORE's references have kinds and words of their own.
	switch id, isNumber := layout.IntKey(d.Key); {
	case !r.Stock:
	case f.Map != nil:
		f.Kind, f.Message = "spawn_of_unknown_npc", fmt.Sprintf("the spawn is of NPC %s, which does not exist", spell(d.Value))
	case isNumber:
		f.Kind, f.NPC = r.Path[0]+"_unknown_object", &id
		f.Where, f.Message = fmt.Sprintf("npc %d, %s line %d", id, r.Path[0], d.Item), fmt.Sprintf("object %s does not exist", spell(d.Value))
	}
	return f
}

// spell quotes a value unless it is a whole number.
func spell(value string) string {
	if _, err := layout.AppendParsedKey(nil, layout.Int64, value); err != nil {
		return fmt.Sprintf("%.80q", value)
	}
	return value
}
