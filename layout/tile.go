package layout

// A Tile is what a server knows about one square of a map, as a set of bits.
// The four direction bits and StopsAttacks have vbGORE's values.
type Tile uint8

// The bits of a tile. A direction bit refuses a step onto the tile that
// travels in that direction.
const (
	BlocksNorth Tile = 1 << iota
	BlocksEast
	BlocksSouth
	BlocksWest
	Mailbox
	hasExit
	hasSpawn
	StopsAttacks // stops ranged attacks, but not walking

	// Wall cannot be stepped onto from any side.
	Wall = BlocksNorth | BlocksEast | BlocksSouth | BlocksWest
)

// Has reports whether t has all of these bits.
func (t Tile) Has(bits Tile) bool { return t&bits == bits }

// Blocked reports whether t is a wall.
func (t Tile) Blocked() bool { return t.Has(Wall) }

// A Heading is a direction of travel, numbered as in vbGORE.
type Heading uint8

// The headings. North is towards y = 1, and west towards x = 1.
const (
	North Heading = 1 + iota
	East
	South
	West
	NorthEast
	SouthEast
	SouthWest
	NorthWest
)

// headings has an entry for every byte, so that looking one up needs no check.
var headings = [256]struct {
	dx, dy    int8
	blockedBy Tile
}{
	North:     {0, -1, BlocksNorth},
	East:      {1, 0, BlocksEast},
	South:     {0, 1, BlocksSouth},
	West:      {-1, 0, BlocksWest},
	NorthEast: {1, -1, BlocksNorth | BlocksEast},
	SouthEast: {1, 1, BlocksSouth | BlocksEast},
	SouthWest: {-1, 1, BlocksSouth | BlocksWest},
	NorthWest: {-1, -1, BlocksNorth | BlocksWest},
}

// Step returns the position one tile from x, y in this direction.
func (h Heading) Step(x, y int) (int, int) {
	return x + int(headings[h].dx), y + int(headings[h].dy)
}

// An Exit takes whoever steps on X, Y to a tile of some map.
type Exit struct {
	X   int `json:"x"`
	Y   int `json:"y"`
	Map int `json:"map"`
	ToX int `json:"to_x"`
	ToY int `json:"to_y"`
}

// A Spawn is where an NPC appears.
type Spawn struct {
	X   int `json:"x"`
	Y   int `json:"y"`
	NPC int `json:"npc"`
}
