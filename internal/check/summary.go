package check

import (
	"fmt"
	"strings"
)

// A Summary says what was checked.
type Summary struct {
	Maps       int        `json:"maps"`
	Exits      int        `json:"exits"` // tiles, without those that lead to another server
	Spawns     int        `json:"spawns"`
	References []Followed `json:"references"`
	Findings   int        `json:"findings"`
}

// Followed says how many values of a reference were looked up.
type Followed struct {
	Reference string `json:"reference"` // as a setting spells it
	Values    int    `json:"values"`
}

// String is a sentence, such as "Checked 40 exits and 1 spawn on 6 maps, and 75 values of 3 references."
func (s Summary) String() string {
	var parts []string
	if s.Maps > 0 {
		parts = append(parts, count(s.Exits, "exit")+" and "+count(s.Spawns, "spawn")+" on "+count(s.Maps, "map"))
	}
	values := 0
	for _, r := range s.References {
		values += r.Values
	}
	if len(s.References) > 0 {
		parts = append(parts, count(values, "value")+" of "+count(len(s.References), "reference"))
	}
	switch {
	case len(parts) == 0:
		return "Checked nothing: the world has no maps, and no Ref= declares a reference."
	case len(s.References) == 0:
		return "Checked " + parts[0] + ". No Ref= declares a reference."
	}
	return "Checked " + strings.Join(parts, ", and ") + "."
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
