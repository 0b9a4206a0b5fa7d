package loader_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tempcache/tempcache/loader"
)

func ExampleVBGOREMaps() {
	source := loader.VBGOREMaps{Dir: "../ServerData"}
	m, err := source.Read(context.Background(), loader.MapFiles{
		ID: 2, Paths: []string{"../ServerData/Maps/2.map", "../ServerData/MapsEX/2.inf", "../ServerData/MapsEX/2.dat"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Name, m.Width, m.Height, m.Spawns)
	// Output: The Gilded Eel 24 16 [{5 3 3}]
}

func ExampleParseTable() {
	table, err := loader.ParseTable("objects,from=item_template,id=entry")
	fmt.Println(table.Name, table.Source, table.IDColumn, err)
	// Output: objects item_template entry <nil>
}

func ExampleParseList() {
	list, err := loader.ParseList("mobs.drops=item,chance:float,sep=|:") // As in 7:0.5|9:0.25.
	fmt.Println(list.Column, list.Fields[1].Name, list.Fields[1].Kind, list.Separators, err)
	// Output: drops chance float64 |: <nil>
}
