// Package testdb gives tests an empty store on each real backend. A package
// that uses it calls testenv.Run from its TestMain.
package testdb

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/dial"
)

// A DB is one store.
type DB struct {
	Kind string
	URL  string
	Addr string // of its server, if it has one
}

// The kinds of backend, and those that several servers can share.
var (
	Kinds       = []string{"files", "sqlite", "mysql", "mongodb"}
	SharedKinds = Kinds[2:]
)

// New makes an empty store.
func New(t testing.TB, kind string) DB {
	t.Helper()
	switch kind {
	case "mysql":
		server := testenv.SharedMySQL(t)
		return DB{kind, "mysql:" + server.NewDatabase(t), server.Addr}
	case "mongodb":
		server := sharedMongo(t)
		return DB{kind, server.NewDatabase(), server.Addr}
	default:
		return DB{Kind: kind, URL: kind + ":" + filepath.Join(t.TempDir(), "state")}
	}
}

// Each runs test on an empty store of each kind.
func Each(t *testing.T, kinds []string, test func(*testing.T, DB)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, New(t, kind)) })
	}
}

// Dial opens the store. The caller closes it.
func (db DB) Dial(t testing.TB) backend.Backend {
	t.Helper()
	b, err := dial.Open(context.Background(), db.URL)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// Connect opens the store until the test ends.
func (db DB) Connect(t testing.TB) backend.Backend {
	t.Helper()
	b := db.Dial(t)
	t.Cleanup(func() { b.Close() })
	return b
}

// Proxied returns the same store behind a new proxy.
func (db DB) Proxied(t testing.TB) (DB, *testenv.Proxy) {
	proxy := testenv.NewProxy(t, db.Addr)
	return DB{db.Kind, strings.Replace(db.URL, db.Addr, proxy.Addr, 1), proxy.Addr}, proxy
}

// CommitMarker is what a request to commit looks like on the wire.
func (db DB) CommitMarker() string {
	if db.Kind == "mysql" {
		return "\x03COMMIT" // A query, and its text.
	}
	return "commitTransaction"
}

var sharedMongo = testenv.SharedMongo(initiate, "--replSet", "rs0")

func initiate(server *testenv.Mongo) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := mongo.Connect(options.Client().ApplyURI(server.URI("admin")))
	if err != nil {
		return err
	}
	defer client.Disconnect(ctx) //nolint:errcheck // The set is what matters.

	db := client.Database("admin")
	config := bson.M{"_id": "rs0", "members": bson.A{bson.M{"_id": 0, "host": server.Addr}}}
	err = db.RunCommand(ctx, bson.M{"replSetInitiate": config}).Err()
	for err == nil {
		var hello struct {
			Primary bool `bson:"isWritablePrimary"`
		}
		if err = db.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello); hello.Primary {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}
