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
	_, err = layout.Bind[struct{ Price int8 }](schema, e.Ranges())
	fmt.Println(err)
	// Output:
	// {"name":"Rimeblade","price":1400}
	// field Price: column "price" holds 1400, which does not fit in int8
}
