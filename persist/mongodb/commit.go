package mongodb

import (
	"cmp"
	"context"
	"errors"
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
type models struct{ updates, inserts, deletes []mongo.WriteModel }

func commitModels(rev backend.Revision, writes []backend.Write) (m models) {
	for _, w := range writes {
		next := document{Key: w.Key, Revision: int64(rev), Value: w.Value}
		if w.Expect == 0 {
			m.inserts = append(m.inserts, mongo.NewInsertOneModel().SetDocument(next))
		}
		switch {
		case w.Value == nil:
			// A row that must be absent is inserted and deleted. Only reading it
			// would not conflict with a transaction that is inserting it.
			m.deletes = append(m.deletes, mongo.NewDeleteOneModel().SetFilter(atRevision(w.Key, cmp.Or(w.Expect, rev))))
		case w.Expect != 0:
			m.updates = append(m.updates, mongo.NewReplaceOneModel().SetFilter(atRevision(w.Key, w.Expect)).SetReplacement(next))
		}
	}
	return m
}

// atRevision selects a row, unless it has changed or is staged.
func atRevision(key string, rev backend.Revision) bson.D {
	return bson.D{{Key: "_id", Value: key}, {Key: "revision", Value: int64(rev)}, {Key: "next", Value: nil}}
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
		if len(m.updates) == 1 && len(m.inserts)+len(m.deletes) == 0 {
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

// send goes a part at a time, because a changed row shows only in the counts at the
// end of a request.
func (s *store) send(ctx context.Context, m models) error {
	const maxRequest = 1000
	for part := range slices.Chunk(slices.Concat(m.updates, m.inserts, m.deletes), maxRequest) {
		result, err := s.rows.BulkWrite(ctx, part, options.BulkWrite().SetOrdered(true))
		if mongo.IsDuplicateKeyError(err) || err == nil && int(result.MatchedCount+result.InsertedCount+result.DeletedCount) != len(part) {
			return backend.ErrConflict
		}
		if err != nil {
			return err
		}
	}
	return nil
}
