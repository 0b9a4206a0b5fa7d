package mongodb

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/tempcache/tempcache/persist/backend"
)

// A MongoDB transaction must fit in the server's cache and end within a minute.
// A larger commit is therefore made in stages:
//
//  1. Insert a marker, a document whose _id is a number.
//  2. In many small transactions, check each row's revision and store its next
//     state beside the current one. Nobody else can write to a staged row.
//  3. Set the marker to done. This one write is the commit.
//  4. Move each row's next state into place, and delete the marker. Commit does
//     not wait for this.
//
// A reader takes a row's next state if its marker is done. A commit whose marker
// is deleted before it is done never happened. So whoever meets a staged row can
// finish or undo it, if its server has died.
type marker struct {
	ID      int64     `bson:"_id"`
	Done    bool      `bson:"done"`
	Touched time.Time `bson:"touched"` // at each stage, by the database's clock
}

// A nextState is what a staged row will become. Revision zero deletes it.
type nextState struct {
	Marker   int64  `bson:"marker"`
	Revision int64  `bson:"revision"`
	Value    []byte `bson:"value"`
}

const (
	// A transaction of 24 MB fails with the smallest cache, of 256 MB.
	maxTransaction = 12 << 20
	maxStage       = 1 << 20

	// rowWeight is what a row costs a transaction beyond its key and value.
	rowWeight = 256

	// A marker that has not been touched for this long has lost its server.
	markerAbandonedAfter = 10 * time.Second
)

// fitting returns how many of the first writes weigh no more than limit. It is at
// least one, if there are any.
func fitting(writes []backend.Write, limit int) int {
	for i, w := range writes {
		if limit -= rowWeight + len(w.Key) + len(w.Value); limit < 0 && i > 0 {
			return i
		}
	}
	return len(writes)
}

func (s *store) commitInStages(ctx context.Context, rev backend.Revision, writes []backend.Write) error {
	writes = contestedFirst(writes)
	now, err := s.hello(ctx)
	if err != nil {
		return err
	}
	id := int64(backend.NewRevision())
	if _, err := s.rows.InsertOne(ctx, marker{ID: id, Touched: now.LocalTime}); err != nil {
		return err
	}
	staged := 0
	for staged < len(writes) && err == nil {
		stage := writes[staged:][:fitting(writes[staged:], maxStage)]
		staged += len(stage)
		if err = s.apply(ctx, stage, stageModels(id, rev, stage)); err == nil {
			err = s.touch(ctx, id, staged == len(writes))
		}
	}

	// The outcome does not depend on the rest, and if that fails others will do it.
	rows := withKeys(keysOf(writes[:staged]))
	if err == nil {
		s.clearing.Go(func() { _ = s.clearAway(s.open, id, rows) })
		return nil
	}
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = s.rows.DeleteOne(brief, bson.M{"_id": id, "done": false})
	_ = s.clearAway(ctx, id, rows)
	return err
}

// contestedFirst orders writes so that the rows that rivals keep changing are locked,
// or found to have changed, before much work is done. Such a row shares its revision
// with few others.
func contestedFirst(writes []backend.Write) []backend.Write {
	sharing := map[backend.Revision]int{}
	for _, w := range writes {
		sharing[w.Expect]++
	}
	return slices.SortedStableFunc(slices.Values(writes), func(a, b backend.Write) int { return cmp.Compare(sharing[a.Expect], sharing[b.Expect]) })
}

func stageModels(id int64, rev backend.Revision, writes []backend.Write) models {
	m := newModels(len(writes))
	for _, w := range writes {
		next := &nextState{Marker: id}
		if w.Value != nil {
			next.Revision, next.Value = int64(rev), w.Value
		}
		if w.Expect == 0 {
			m.inserts = append(m.inserts, mongo.NewInsertOneModel().SetDocument(document{Key: w.Key, Next: next}))
		} else {
			m.updates = append(m.updates, mongo.NewUpdateOneModel().SetFilter(m.filter(w)).SetUpdate(bson.M{"$set": bson.M{"next": next}}))
		}
	}
	return m
}

// touch shows that a commit is still going on, or completes it.
func (s *store) touch(ctx context.Context, id int64, done bool) error {
	result, err := s.rows.UpdateByID(ctx, id, bson.M{"$set": bson.M{"done": done}, "$currentDate": bson.M{"touched": true}})
	if err == nil && result.MatchedCount == 0 {
		return backend.ErrBusy // Someone took it for abandoned, and undid it.
	}
	return err
}

// findMarker returns nil if there is none.
func (s *store) findMarker(ctx context.Context, id int64) (m *marker, err error) {
	if err = s.rows.FindOne(ctx, bson.M{"_id": id}).Decode(&m); errors.Is(err, mongo.ErrNoDocuments) {
		return nil, nil
	}
	return m, err
}

// resolve finishes or undoes a staged commit, in the rows that the filters select.
// If the commit is still going on, the error is [backend.ErrBusy].
func (s *store) resolve(ctx context.Context, id int64, filters []bson.M) error {
	idle := bson.M{"$gt": bson.A{bson.M{"$subtract": bson.A{"$$NOW", "$touched"}}, markerAbandonedAfter.Milliseconds()}}
	if _, err := s.rows.DeleteOne(ctx, bson.M{"_id": id, "done": false, "$expr": idle}); err != nil {
		return err
	}
	m, err := s.findMarker(ctx, id)
	if err != nil {
		return err
	}
	if m != nil && !m.Done {
		return backend.ErrBusy
	}
	revision, update := "revision", bson.A{bson.M{"$unset": "next"}}
	if m != nil {
		revision, update = "next.revision", bson.A{bson.M{"$replaceWith": bson.M{"_id": "$_id", "revision": "$next.revision", "value": "$next.value"}}}
	}
	for _, filter := range filters {
		_, err := s.rows.BulkWrite(ctx, []mongo.WriteModel{
			mongo.NewDeleteManyModel().SetFilter(bson.M{"_id": filter["_id"], "next.marker": id, revision: 0}),
			mongo.NewUpdateManyModel().SetFilter(bson.M{"_id": filter["_id"], "next.marker": id}).SetUpdate(update),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// clearAway is resolve for all of a commit's rows, after which its marker can go.
func (s *store) clearAway(ctx context.Context, id int64, filters []bson.M) error {
	err := s.resolve(ctx, id, filters)
	if err == nil {
		_, err = s.rows.DeleteOne(ctx, bson.M{"_id": id})
	}
	return err
}

// resolveRows resolves the commits that have staged any of these rows, and
// reports whether there were any.
func (s *store) resolveRows(ctx context.Context, keys []string) (found bool, err error) {
	for _, filter := range withKeys(keys) {
		var ids []int64
		if err := s.rows.Distinct(ctx, "next.marker", filter).Decode(&ids); err != nil {
			return false, err
		}
		for _, id := range ids {
			if err := s.resolve(ctx, id, []bson.M{filter}); err != nil {
				return false, err
			}
			found = true
		}
	}
	return found, nil
}

// clearLeftovers clears away the staged commits of servers that have died.
func (s *store) clearLeftovers(ctx context.Context) error {
	var ids []int64
	// MongoDB compares numbers only with numbers, and strings with strings.
	if err := s.rows.Distinct(ctx, "_id", bson.M{"_id": bson.M{"$gt": 0}}).Decode(&ids); err != nil {
		return err
	}
	for _, id := range ids {
		if err := s.clearAway(ctx, id, []bson.M{{"_id": bson.M{"$gte": ""}}}); err != nil && !isBusy(err) {
			return err
		}
	}
	return nil
}

func keysOf(writes []backend.Write) []string {
	keys := make([]string, len(writes))
	for i, w := range writes {
		keys[i] = w.Key
	}
	return keys
}

func withKeys(keys []string) (filters []bson.M) {
	for keys := range slices.Chunk(keys, maxKeys) {
		filters = append(filters, bson.M{"_id": bson.M{"$in": keys}})
	}
	return filters
}
