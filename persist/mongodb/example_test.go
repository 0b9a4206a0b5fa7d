package mongodb_test

import (
	"context"
	"log"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/mongodb"
)

func ExampleOpen() {
	ctx := context.Background()
	db, err := mongodb.Open(ctx, "mongodb://localhost:27017/world")
	if err != nil {
		log.Fatal(err)
	}
	store, err := persist.Open(ctx, db, new(persist.Schema), persist.Options{Network: true})
	if err != nil {
		log.Fatal(err)
	}
	log.Print(store.Close(ctx))
}
