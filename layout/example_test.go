package layout_test

import (
	"fmt"
	"log"

	"github.com/tempcache/tempcache/layout"
)

func Example() {
	schema, err := layout.NewSchema([]layout.Column{{Name: "name", Kind: layout.Text}, {Name: "price", Kind: layout.Int32}})
	if err != nil {
		log.Fatal(err)
	}
	e := layout.NewEncoder(schema)
	_ = e.Text(&schema.Columns[0], "Rimeblade")
	_ = e.Int(&schema.Columns[1], 1400)

	text, _ := schema.AppendJSON(nil, e.Record())
	fmt.Println(string(text))

	type item struct{ Price int8 }
	decoder, err := layout.Bind[item](schema, e.Profiles())
	if err != nil {
		log.Fatal(err)
	}
	_, err = decoder.Decode(e.Record(), new(item))
	fmt.Println(decoder.Proven(), err)
	// Output:
	// {"name":"Rimeblade","price":1400}
	// false field Price: column "price" holds 1400, which does not fit in int8; use int
}
