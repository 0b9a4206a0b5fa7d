package mongodb

import (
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
	commit := func() error {
		patience, cancel := context.WithTimeout(ctx, lockWait)
		defer cancel()
		return retry.While(patience, writeConflict, func() error {
			return s.transact(ctx, func(ctx context.Context) error { return s.write(ctx, rev, writes) })
		})
	}
	err := commit()
	if writeConflict(err) {
		aborted, failed := s.abortAbandoned(ctx)
		if err = errors.Join(err, failed); aborted {
			err = commit()
		}
	}
	return s.wrap(err)
}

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

func writeConflict(err error) bool {
	const lockTimeout, conflict = 24, 112
	e, ok := errors.AsType[mongo.ServerError](err)
	return ok && (e.HasErrorCode(conflict) || e.HasErrorCode(lockTimeout))
}

// transact does without Session.WithTransaction, which ignores its context
// while it commits and so would wait for ever for a lost reply.
func (s *store) transact(ctx context.Context, body func(context.Context) error) error {
	var session *mongo.Session
	select {
	case session = <-s.session:
		defer func() { s.session <- session }()
	case <-ctx.Done():
		return ctx.Err()
	}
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
	if err := body(mongo.NewSessionContext(ctx, session)); err != nil {
		_ = session.AbortTransaction(ctx) // If it fails, the next transaction does it.
		return err
	}
	return session.CommitTransaction(ctx)
}

func (s *store) write(ctx context.Context, rev backend.Revision, writes []backend.Write) error {
	var inserts, updates, deletes []mongo.WriteModel
	var absent []string
	for _, w := range writes {
		current := bson.D{{Key: "_id", Value: w.Key}, {Key: "revision", Value: int64(w.Expect)}}
		next := document{w.Key, int64(rev), w.Value}
		switch {
		case w.Expect == 0 && w.Value == nil:
			absent = append(absent, w.Key)
		case w.Expect == 0:
			inserts = append(inserts, mongo.NewInsertOneModel().SetDocument(next))
		case w.Value == nil:
			deletes = append(deletes, mongo.NewDeleteOneModel().SetFilter(current))
		default:
			updates = append(updates, mongo.NewReplaceOneModel().SetFilter(current).SetReplacement(next))
		}
	}

	for keys := range slices.Chunk(absent, maxKeys) {
		err := s.find(ctx, bson.M{"_id": bson.M{"$in": keys}}, func(backend.Row) error { return backend.ErrConflict })
		if err != nil {
			return err
		}
	}
	models := slices.Concat(updates, inserts, deletes)
	if len(models) == 0 {
		return nil
	}
	result, err := s.rows.BulkWrite(ctx, models, options.BulkWrite().SetOrdered(true))
	if mongo.IsDuplicateKeyError(err) || err == nil && int(result.MatchedCount+result.DeletedCount) != len(updates)+len(deletes) {
		return backend.ErrConflict
	}
	return err
}
