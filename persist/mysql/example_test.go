package mysql_test

import (
	"context"
	"log"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/mysql"
)

func ExampleOpen() {
	ctx := context.Background()
	db, err := mysql.Open(ctx, "game:secret@tcp(localhost:3306)/world")
	if err != nil {
		log.Fatal(err)
	}
	store, err := persist.Open(ctx, db, new(persist.Schema), persist.Options{Network: true})
	if err != nil {
		log.Fatal(err)
	}
	log.Print(store.Close(ctx))
}
