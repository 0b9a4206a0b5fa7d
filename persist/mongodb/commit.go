package mongodb

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
)

const (
	// lockWait is how long a commit keeps trying for a document that another
	// transaction is writing. MongoDB does not queue for it.
	lockWait = 2 * time.Second

	// A commit sends its few requests back to back, so a transaction that has
	// been idle this long has lost its client.
	abandonedAfter = 5 * time.Second
)

func (s *store) Commit(ctx context.Context, rev backend.Revision, writes []backend.Write) error {
	if len(writes) == 0 {
		return nil
	}
	if fitting(writes, maxTransaction) == len(writes) {
		const temporarilyUnavailable, tooLargeForCache = 365, 388
		if err := s.apply(ctx, writes, commitModels(rev, writes)); !hasCode(err, temporarilyUnavailable, tooLargeForCache) {
			return s.wrap(err)
		}
	}
	return s.wrap(s.commitInStages(ctx, rev, writes))
}

// models are one transaction's requests. Each must affect one document.
type models struct {
	updates, inserts, deletes []mongo.WriteModel

	// MongoDB finds a document more than twice as fast by its _id alone. So a
	// transaction of many rows first checks all their revisions in one read. If one
	// changes after that, writing it fails. This is nil for a small transaction.
	expect map[string]backend.Revision
}

func newModels(rows int) models {
	const many = 20
	if rows < many {
		return models{}
	}
	return models{expect: make(map[string]backend.Revision, rows)}
}

// filter selects a row on condition that it has not changed and is not staged.
func (m models) filter(w backend.Write) bson.D {
	id := bson.D{{Key: "_id", Value: w.Key}}
	switch {
	case w.Expect == 0: // This transaction has inserted it.
		return id
	case m.expect != nil:
		m.expect[w.Key] = w.Expect
		return id
	default:
		return append(id, bson.E{Key: "revision", Value: int64(w.Expect)}, bson.E{Key: "next", Value: nil})
	}
}

func commitModels(rev backend.Revision, writes []backend.Write) models {
	m := newModels(len(writes))
	for _, w := range writes {
		next := document{Key: w.Key, Revision: int64(rev), Value: w.Value}
		if w.Expect == 0 {
			m.inserts = append(m.inserts, mongo.NewInsertOneModel().SetDocument(next))
		}
		switch {
		case w.Value == nil:
			// A row that must be absent is inserted and deleted. Only reading it
			// would not conflict with a transaction that is inserting it.
			m.deletes = append(m.deletes, mongo.NewDeleteOneModel().SetFilter(m.filter(w)))
		case w.Expect != 0:
			m.updates = append(m.updates, mongo.NewReplaceOneModel().SetFilter(m.filter(w)).SetReplacement(next))
		}
	}
	return m
}

// apply sends the models for writes, and waits a while for what is in their way.
func (s *store) apply(ctx context.Context, writes []backend.Write, m models) error {
	try := func() error {
		for {
			const lockTimeout, writeConflict = 24, 112
			err := s.transact(ctx, m)
			if hasCode(err, lockTimeout, writeConflict) {
				return backend.ErrBusy
			}
			if !errors.Is(err, backend.ErrConflict) {
				return err
			}
			if wereStaged, failed := s.resolveRows(ctx, keysOf(writes)); !wereStaged {
				return cmp.Or(failed, err)
			}
		}
	}
	patience, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	err := retry.While(patience, isBusy, try)
	if !isBusy(err) {
		return err
	}
	if aborted, failed := s.abortAbandoned(ctx); !aborted {
		return errors.Join(err, failed)
	}
	return try()
}

func isBusy(err error) bool { return errors.Is(err, backend.ErrBusy) }

// abortAbandoned ends the transactions of servers that died or froze in
// mid-commit. MongoDB would leave their documents locked for a minute or more,
// which outlasts a lease. An account may always end its own sessions.
func (s *store) abortAbandoned(ctx context.Context) (aborted bool, err error) {
	admin := s.client.Database("admin")
	cursor, err := admin.Aggregate(ctx, bson.A{
		bson.M{"$currentOp": bson.M{"idleSessions": true}},
		bson.M{"$match": bson.M{"appName": appName, "transaction.timeInactiveMicros": bson.M{"$gt": abandonedAfter.Microseconds()}}},
		bson.M{"$project": bson.M{"_id": 0, "id": "$lsid.id"}},
	})
	if err != nil {
		return false, err
	}
	var sessions []bson.D
	if err := cursor.All(ctx, &sessions); err != nil || len(sessions) == 0 {
		return false, err // An empty list would mean every session.
	}
	err = admin.RunCommand(ctx, bson.M{"killSessions": sessions}).Err()
	return err == nil, err
}

func hasCode(err error, codes ...int) bool {
	e, ok := errors.AsType[mongo.ServerError](err)
	return ok && slices.ContainsFunc(codes, e.HasErrorCode)
}

// transact does without Session.WithTransaction, which ignores its context
// while it commits and so would wait for ever for a lost reply.
func (s *store) transact(ctx context.Context, m models) error {
	var session *mongo.Session
	select {
	case session = <-s.session:
	default:
		if len(m.updates) == 1 && m.expect == nil && len(m.inserts)+len(m.deletes) == 0 {
			return s.send(ctx, m) // It is atomic by itself, so it need not wait its turn.
		}
		select {
		case session = <-s.session:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() { s.session <- session }()

	if session.TransactionRunning() {
		// The driver keeps a commit that timed out open. Its caller was told
		// that it might land late, and finds out for itself whether it did.
		if err := session.CommitTransaction(ctx); mongo.IsTimeout(err) {
			return err
		}
	}
	if err := session.StartTransaction(); err != nil {
		return err
	}
	if err := s.send(mongo.NewSessionContext(ctx, session), m); err != nil {
		_ = session.AbortTransaction(ctx) // If it fails, the next transaction does it.
		return err
	}
	return session.CommitTransaction(ctx)
}

func (s *store) send(ctx context.Context, m models) error {
	if err := s.checkRevisions(ctx, m.expect); err != nil {
		return err
	}
	all := slices.Concat(m.updates, m.inserts, m.deletes)
	result, err := s.rows.BulkWrite(ctx, all, options.BulkWrite().SetOrdered(true))
	if mongo.IsDuplicateKeyError(err) || err == nil && int(result.MatchedCount+result.InsertedCount+result.DeletedCount) != len(all) {
		return backend.ErrConflict
	}
	return err
}

func (s *store) checkRevisions(ctx context.Context, expect map[string]backend.Revision) error {
	matched := 0
	for _, filter := range withKeys(slices.Collect(maps.Keys(expect))) {
		var found []document
		cursor, err := s.rows.Find(ctx, filter, options.Find().SetProjection(bson.M{"revision": 1, "next.marker": 1}).SetBatchSize(maxKeys+1))
		if err == nil {
			err = cursor.All(ctx, &found)
		}
		if err != nil {
			return err
		}
		for _, d := range found {
			if d.Next == nil && backend.Revision(d.Revision) == expect[d.Key] {
				matched++
			}
		}
	}
	if matched < len(expect) {
		return backend.ErrConflict
	}
	return nil
}
