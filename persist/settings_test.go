package persist_test

// A database's own settings must not change what a store holds.

import (
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/dial"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

func TestMySQLConformsWhateverItsSettings(t *testing.T) {
	t.Parallel()
	server := testenv.OwnMySQL(t)
	testenv.MustExec(t, server.DSN(""), `SET GLOBAL sql_select_limit = 1, GLOBAL max_join_size = 5, GLOBAL sql_safe_updates = 1,
		GLOBAL completion_type = 'CHAIN', GLOBAL autocommit = 0, GLOBAL unique_checks = 0, GLOBAL foreign_key_checks = 0,
		GLOBAL max_sort_length = 64, GLOBAL default_storage_engine = 'MyISAM', GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES';
		SET GLOBAL TRANSACTION ISOLATION LEVEL READ UNCOMMITTED`)
	_ = testenv.Exec(server.DSN(""), `SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL'`) // Only MariaDB has it.
	newDB := func() testdb.DB {
		return testdb.DB{Kind: "mysql", URL: "mysql:" + server.NewDatabase(t), Addr: server.Addr}
	}

	for name, test := range conformance {
		t.Run(name, func(t *testing.T) { test(t, newDB().Connect(t)) })
	}
	t.Run("a read sees all that is committed, and nothing else", func(t *testing.T) {
		db := newDB()
		b := db.Connect(t)
		check(t, commit(b, 1, write("a", 0, "")))
		_, thaw := freeze(t, db, write("b", 0, ""))
		equal(t, len(read(t, b, everything)), 1)
		check(t, thaw())
		equal(t, len(read(t, b, backend.Query{Keys: []string{"a", "b"}})), 2)
	})
}

func TestATableWithoutTransactionsIsRefused(t *testing.T) {
	db := testdb.New(t, "mysql")
	testenv.MustExec(t, strings.TrimPrefix(db.URL, "mysql:"), "CREATE TABLE persist_rows (row_key VARBINARY(100)) ENGINE=MyISAM")
	says(t, errorOf(dial.Open(ctx, db.URL)), "uses MyISAM", "ENGINE=InnoDB")
}

func TestACollectionThatIgnoresCaseIsRefused(t *testing.T) {
	db := testdb.New(t, "mongodb")
	client := must(mongo.Connect(options.Client().ApplyURI(db.URL)))
	defer client.Disconnect(ctx) //nolint:errcheck // The test is over.
	name, _, _ := strings.Cut(db.URL[strings.LastIndex(db.URL, "/")+1:], "?")
	check(t, client.Database(name).CreateCollection(ctx, "persist_rows", options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2})))
	says(t, errorOf(dial.Open(ctx, db.URL)), `"collation"`)
}
