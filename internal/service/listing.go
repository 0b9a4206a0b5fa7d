package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"

	"github.com/tempcache/tempcache"
)

const (
	defaultLimit = 100

	// These keep one request of a search short, however large the table.
	maxSearched      = 500_000
	maxSearchedBytes = 256 << 20

	// indexedCost is how many rows in order take as long to read as one that an index leads to.
	indexedCost = 10
)

// listing writes one page of a table. It fills no cache, so that one pass over
// a table cannot push out the records that are in use.
func listing(ctx context.Context, world *tempcache.Snapshot, t *table, q query) (body, error) {
	limit, limitErr := q.number("limit", defaultLimit, 1, maxRecords)
	chosen, err := choose(t, q)
	pages := paging{t, t.hasIntKey() && !q.Has("where")}
	if err == nil && q.Has("from") {
		chosen.From, err = pages.parse(q.Get("from"))
	}
	cost := 1
	if mayUseIndex(t, chosen) {
		cost = indexedCost
	}

	return func(w io.Writer) error {
		var rows, bytes int
		chosen.Pause = func(size int) bool {
			spent := rows >= maxSearched || bytes >= maxSearchedBytes
			rows, bytes = rows+cost, bytes+size
			return spent
		}
		list := startList(w)
		keys := make([]tempcache.Key, 0, limit) // A record's own columns may not have its key.
		var next any
		for row, err := range world.Rows(ctx, t.Name, chosen) {
			if err != nil {
				return err
			} else if row.JSON == nil || list.count == limit || list.full() {
				next = pages.spell(row.Position)
				break
			}
			if err := list.add(row.JSON); err != nil {
				return err
			}
			keys = append(keys, row.Key)
		}
		spelling, err := json.Marshal(next)
		return cmp.Or(err, list.finish("ids", keys, append([]byte(`,"next":`), spelling...)))
	}, cmp.Or(limitErr, err)
}

func mayUseIndex(t *table, q tempcache.Query) bool {
	for _, columns := range t.Indexes {
		if _, ok := q.Where[columns[0]]; ok {
			return true
		}
	}
	return false
}

// paging says where a page starts: by its first id if rows come in order of
// an integer, and otherwise by a token, since the order may be an index's.
type paging struct {
	table *table
	byID  bool
}

func (p paging) spell(position tempcache.Key) any {
	if p.byID {
		return position
	}
	return base64.RawURLEncoding.EncodeToString([]byte(position))
}

func (p paging) parse(from string) (tempcache.Key, error) {
	if p.byID {
		return p.table.parseKey(from)
	}
	decoded, err := base64.RawURLEncoding.DecodeString(from)
	position := tempcache.Key(decoded)
	if err != nil || from != "" && len(position.Values()) < len(p.table.keyKinds) {
		return "", refuse(http.StatusBadRequest, "from: %.40q is not the next of an earlier page", from)
	}
	return position, nil
}
