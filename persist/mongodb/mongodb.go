// Package mongodb stores a game's state in one collection of a MongoDB
// database, which several servers can share. MongoDB has transactions only in a
// replica set; one node will do.
package mongodb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/tempcache/tempcache/persist/backend"
)

const (
	collection = "persist_rows"
	appName    = "tempcache-persist" // tells this package's transactions from others'
)

// maxKeys keeps a filter well below the size of the largest document.
const maxKeys = 5000

type document struct {
	Key      string `bson:"_id"`
	Revision int64  `bson:"revision"`
	Value    []byte `bson:"value"`

	Next *nextState `bson:"next,omitempty"` // while a large commit is being staged
}

type store struct {
	name   string // for errors, and so without a password
	client *mongo.Client
	rows   *mongo.Collection

	// Transactions take turns with one session. One whose connection broke keeps
	// its locks for a minute, unless its session begins another.
	session chan *mongo.Session

	// Staged commits are cleared away in the background, for as long as open lasts.
	clearing sync.WaitGroup
	open     context.Context
	cancel   func()
}

// errBadURI stands in for the driver's errors, which may quote the password.
var errBadURI = errors.New("mongodb: the URI must look like mongodb://user:password@host:27017/database, with valid options and the password percent-encoded")

// Open connects to the database that uri names, such as
// "mongodb://localhost:27017/world", and creates the collection if needed.
func Open(ctx context.Context, uri string) (backend.Backend, error) { return open(ctx, uri, true) }

// OpenExisting is [Open] that creates nothing.
func OpenExisting(ctx context.Context, uri string) (backend.Backend, error) {
	return open(ctx, uri, false)
}

func open(ctx context.Context, uri string, create bool) (backend.Backend, error) {
	parsed, err := connstring.ParseAndValidate(uri)
	if err != nil || parsed.Database == "" || strings.Contains(parsed.Database, "@") {
		return nil, errBadURI
	}
	s := &store{name: "mongodb " + strings.Join(parsed.Hosts, ",") + "/" + parsed.Database, session: make(chan *mongo.Session, 1)}

	// Fencing needs the primary, and writes that a failover cannot undo,
	// whatever the URI asks for.
	durable := &writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)}
	s.client, err = mongo.Connect(options.Client().SetServerSelectionTimeout(10 * time.Second).
		ApplyURI(uri).SetAppName(appName).SetReadPreference(readpref.Primary()).SetWriteConcern(durable))
	if err != nil {
		return nil, s.wrap(err)
	}
	s.open, s.cancel = context.WithCancel(context.Background())
	s.rows = s.client.Database(parsed.Database).Collection(collection)
	if err := s.prepare(ctx, create); err != nil {
		return nil, errors.Join(s.wrap(err), s.Close())
	}
	return s, nil
}

func (s *store) prepare(ctx context.Context, create bool) error {
	server, err := s.hello(ctx)
	if err != nil {
		return err
	}
	if server.SetName == "" && server.Msg != "isdbgrid" {
		return errors.New("transactions need a replica set, and one node will do: start mongod with --replSet rs0, then run rs.initiate()")
	}

	db := s.rows.Database()
	found, err := db.ListCollectionSpecifications(ctx, bson.M{"name": collection})
	switch {
	case err != nil:
	case len(found) > 0:
		err = checkOptions(found[0].Options)
	case create:
		const namespaceExists = 48
		err = db.CreateCollection(ctx, collection)
		if e, ok := errors.AsType[mongo.ServerError](err); ok && e.HasErrorCode(namespaceExists) {
			err = nil
		}
	default:
		err = errors.New("there is no collection " + collection)
	}
	if err == nil && create {
		err = s.clearLeftovers(ctx)
	}
	if err != nil {
		return err
	}
	session, err := s.client.StartSession()
	if err == nil {
		s.session <- session
	}
	return err
}

// checkOptions refuses a collection that would take one key for another, or drop
// rows by itself.
func checkOptions(options bson.Raw) error {
	for _, name := range []string{"collation", "capped", "expireAfterSeconds", "viewOn"} {
		if !options.Lookup(name).IsZero() {
			return fmt.Errorf("the collection %s has the option %q; it must be a plain one", collection, name)
		}
	}
	return nil
}

type helloReply struct {
	SetName   string    `bson:"setName"`
	Msg       string    `bson:"msg"`
	LocalTime time.Time `bson:"localTime"`
}

func (s *store) hello(ctx context.Context) (reply helloReply, err error) {
	err = s.rows.Database().RunCommand(ctx, bson.M{"hello": 1}).Decode(&reply)
	return reply, err
}

func (s *store) Read(ctx context.Context, q backend.Query, each func(backend.Row) error) error {
	session, err := s.client.StartSession(options.Session().SetSnapshot(true))
	if err != nil {
		return s.wrap(err)
	}
	defer session.EndSession(ctx)
	ctx = mongo.NewSessionContext(ctx, session)

	terms := make([]bson.M, 0, len(q.Prefixes)+1)
	for _, prefix := range q.Prefixes {
		terms = append(terms, bson.M{"_id": bson.M{"$gte": prefix, "$lt": backend.PrefixEnd(prefix)}})
	}
	filters := withKeys(q.Keys)
	for terms := range slices.Chunk(terms, 100) {
		filters = append(filters, bson.M{"$or": terms})
	}
	for _, filter := range filters {
		if err := s.find(ctx, filter, each); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) find(ctx context.Context, filter bson.M, each func(backend.Row) error) error {
	cursor, err := s.rows.Find(ctx, filter, options.Find().SetSort(bson.M{"_id": 1}))
	if err != nil {
		return s.wrap(err)
	}
	defer cursor.Close(ctx)
	markers := map[int64]*marker{}
	for cursor.Next(ctx) {
		var d document
		if err := cursor.Decode(&d); err != nil {
			return s.wrap(fmt.Errorf("%v: %w: %w", cursor.Current.Lookup("_id"), backend.ErrCorrupt, err))
		}
		if d.Next != nil {
			m, known := markers[d.Next.Marker]
			if !known {
				if m, err = s.findMarker(ctx, d.Next.Marker); err != nil {
					return s.wrap(err)
				}
				markers[d.Next.Marker] = m
			}
			if m != nil && m.Done {
				d.Revision, d.Value = d.Next.Revision, d.Next.Value
			}
			if d.Revision == 0 {
				continue
			}
		}
		if err := each(backend.Row{Key: d.Key, Revision: backend.Revision(d.Revision), Value: d.Value}); err != nil {
			return err
		}
	}
	return s.wrap(cursor.Err())
}

func (s *store) Now(ctx context.Context) (time.Time, error) {
	server, err := s.hello(ctx)
	return server.LocalTime, s.wrap(err)
}

func (*store) Shared() bool { return true }

func (s *store) Close() error {
	const clearingGrace = 30 * time.Second // What is left then is cleared by the next Open.
	giveUp := time.AfterFunc(clearingGrace, s.cancel)
	s.clearing.Wait()
	giveUp.Stop()
	s.cancel()

	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	select {
	case session := <-s.session:
		session.EndSession(ctx)
		s.session <- session // Later commits fail on it, rather than wait for it.
	default:
	}
	return s.wrap(s.client.Disconnect(ctx))
}

func (s *store) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.name, err)
}
