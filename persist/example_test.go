package persist_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/files"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)

	var schema persist.Schema
	gold := persist.Owned(&schema, "gold", 100)

	for range 2 { // Start the server twice.
		disk, err := files.Open(dir)
		if err != nil {
			log.Panic(err)
		}
		store, err := persist.Open(ctx, disk, &schema, persist.Options{})
		if err != nil {
			log.Panic(err)
		}
		player, err := store.Join(ctx, "player:42")
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(gold.Get(player))
		if err := gold.Set(player, gold.Get(player)+10); err != nil {
			log.Panic(err)
		}
		if err := store.Close(ctx); err != nil {
			log.Panic(err)
		}
	}
	// Output:
	// 100
	// 110
}

// scratchStore opens a store for an example.
func scratchStore(schema *persist.Schema) (store *persist.Store, remove func()) {
	dir := must(os.MkdirTemp("", "state"))
	store = must(persist.Open(ctx, must(files.Open(dir)), schema, persist.Options{}))
	return store, func() { succeed(errors.Join(store.Close(ctx), os.RemoveAll(dir))) }
}

func ExampleStore_Atomic() {
	var schema persist.Schema
	gold := persist.Owned(&schema, "gold", 100)
	store, remove := scratchStore(&schema)
	defer remove()
	buyer, seller := must(store.Join(ctx, "player:1")), must(store.Join(ctx, "player:2"))

	buy := func(tx *persist.Tx) error {
		buyer, seller := tx.On(buyer), tx.On(seller)
		if gold.Get(buyer) < 60 {
			return errors.New("not enough gold")
		}
		return errors.Join(gold.Update(buyer, persist.Add(-60)), gold.Update(seller, persist.Add(60)))
	}
	fmt.Println(store.Atomic(buy))
	fmt.Println(store.Atomic(buy))
	fmt.Println(gold.Get(buyer), gold.Get(seller))
	// Output:
	// <nil>
	// not enough gold
	// 40 160
}

func ExampleKeyed() {
	var schema persist.Schema
	members := persist.Keyed[string](&schema, "members", []string{})
	store, remove := scratchStore(&schema)
	defer remove()

	members.OnChange(store, func(guild string, before, after []string) { fmt.Println(guild, before, after) })
	if err := members.Update(store, "red", persist.Append("ann", "bob")); err != nil {
		log.Panic(err)
	}
	store.Poll()
	fmt.Println(members.Keys(store))
	// Output:
	// red [] [ann bob]
	// [red]
}

func ExampleMessage() {
	var schema persist.Schema
	gold := persist.Owned(&schema, "gold", 100)
	reward := persist.Message(&schema, "reward", gold, func(gold, amount int) (int, error) { return gold + amount, nil })
	store, remove := scratchStore(&schema)
	defer remove()

	if err := errors.Join(reward.Send(store, "player:7", 50), store.Flush(ctx)); err != nil {
		log.Panic(err)
	}
	fmt.Println(gold.Get(must(store.Join(ctx, "player:7"))))
	// Output: 150
}

func ExampleIDs() {
	var schema persist.Schema
	itemIDs := persist.IDs(&schema, "item_ids")
	store, remove := scratchStore(&schema)
	defer remove()

	fmt.Println(must(itemIDs.Next(store)), must(itemIDs.Next(store)))
	// Output: 1 2
}

func ExampleTx_Flush() {
	var schema persist.Schema
	names := persist.Keyed[string](&schema, "names", "")
	store, remove := scratchStore(&schema)
	defer remove()

	for _, player := range []string{"player:1", "player:2"} {
		var claim *persist.Tx
		_ = store.Atomic(func(tx *persist.Tx) error {
			if claim = tx; names.Has(tx, "Ann") {
				return errors.New("that name is taken")
			}
			return names.Set(tx, "Ann", player)
		})
		fmt.Println(claim.Flush(ctx)) // It returns Atomic's error too.
	}
	// Output:
	// <nil>
	// that name is taken
}
