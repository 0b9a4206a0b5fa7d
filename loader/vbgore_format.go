package loader

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// A .map file is an i16 version, a u8 width and height, the tiles row by row,
// and a list of particle effects. A tile is a u32 of these flags, and then the
// payload of each that is set.
const (
	flagBlocked      = 1 << 0    // u8 of direction bits
	flagsGraphic     = 0x3f << 1 // i32 each
	flagsLight       = 0x3f << 7 // 4 x i32 each
	flagMailbox      = 1 << 13
	flagSound        = 1 << 20 // i16
	flagStopsAttacks = 1 << 21
	flagSign         = 1 << 22   // i16
	knownFlags       = 1<<24 - 1 // the rest, shadows and an exit hint, have no payload

	effectSize = 10
)

// An .inf file is a u8 of these flags for each tile, and then their payloads.
const (
	infExit  = 1 // i16 map, u8 x, u8 y
	infSpawn = 2 // i16 NPC
	infKnown = 7 // 4 has no payload
)

// Forks changed the format without marking it, and one dialect can get a long
// way as another. So everything that can be checked is.
const dialectHint = "; it is damaged, or not in the format of vbGORE 0.4.4 to 1.0.14"

var errCutShort = errors.New("the file ends too soon")

// DecodeMap reads a .map file.
func DecodeMap(file []byte) (*layout.MapData, error) {
	if len(file) < 4 {
		return nil, fmt.Errorf("its %d bytes are too few for a header", len(file))
	}
	m, err := layout.NewMapData(int(file[2]), int(file[3]))
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, dialectHint)
	}
	m.Version = int16At(file)

	rest := file[4:]
	for i := range m.Tiles {
		at := len(file) - len(rest)
		if m.Tiles[i], rest, err = DecodeTile(rest); err != nil {
			return nil, fmt.Errorf("byte %d, %s: %w%s", at, tileName(m, i), err, dialectHint)
		}
	}
	if err := DecodeTail(rest); err != nil {
		return nil, fmt.Errorf("byte %d, after %dx%d tiles: %w%s", len(file)-len(rest), m.Width, m.Height, err, dialectHint)
	}
	return m, nil
}

func int16At(b []byte) int { return int(int16(binary.LittleEndian.Uint16(b))) }

func tileName(m *layout.MapData, i int) string {
	return fmt.Sprintf("tile %d,%d of %dx%d", i%m.Width+1, i/m.Width+1, m.Width, m.Height)
}

// DecodeTile reads the tile that data starts with, and returns what follows it.
func DecodeTile(data []byte) (tile layout.Tile, rest []byte, err error) {
	if len(data) < 4 {
		return 0, nil, errCutShort
	}
	flags := binary.LittleEndian.Uint32(data)
	if flags&^knownFlags != 0 {
		return 0, nil, fmt.Errorf("flags %#08x have unknown bits", flags)
	}
	size := 4 + int(flags&flagBlocked) + 4*bits.OnesCount32(flags&flagsGraphic) +
		16*bits.OnesCount32(flags&flagsLight) + 2*bits.OnesCount32(flags&(flagSound|flagSign))
	if len(data) < size {
		return 0, nil, errCutShort
	}

	if flags&flagBlocked != 0 {
		if tile = layout.Tile(data[4]); tile&^(layout.Wall|layout.StopsAttacks) != 0 {
			return 0, nil, fmt.Errorf("blocked value %d has unknown bits", tile)
		}
	}
	if flags&flagMailbox != 0 {
		tile |= layout.Mailbox
	}
	if flags&flagStopsAttacks != 0 {
		tile |= layout.StopsAttacks
	}
	return tile, data[size:], nil
}

// DecodeTail checks that what follows a .map file's tiles is a list of particle
// effects. The editor counts some effects that it does not write.
func DecodeTail(data []byte) error {
	if len(data) == 0 {
		return errCutShort
	}
	if entries := data[1:]; len(entries)%effectSize != 0 || len(entries)/effectSize > int(data[0]) {
		return fmt.Errorf("the %d bytes left over are not a list of particle effects", len(data))
	}
	return nil
}

func decodeInf(file []byte, m *layout.MapData) error {
	rest := file
	for i := range m.Tiles {
		var problem error
		switch {
		case len(rest) > 0 && rest[0] == 0:
			rest = rest[1:]
			continue
		case len(rest) > 0 && rest[0]&^infKnown != 0:
			problem = fmt.Errorf("flags %#02x have unknown bits", rest[0])
		case len(rest) == 0 || len(rest) < 1+4*int(rest[0]&infExit)+int(rest[0]&infSpawn):
			problem = errCutShort
		}
		if problem != nil {
			return fmt.Errorf("byte %d, %s: %w%s", len(file)-len(rest), tileName(m, i), problem, dialectHint)
		}

		flags, x, y := rest[0], i%m.Width+1, i/m.Width+1
		rest = rest[1:]
		if flags&infExit != 0 {
			m.Exits = append(m.Exits, layout.Exit{X: x, Y: y, Map: int16At(rest), ToX: int(rest[2]), ToY: int(rest[3])})
			rest = rest[4:]
		}
		if flags&infSpawn != 0 {
			m.Spawns = append(m.Spawns, layout.Spawn{X: x, Y: y, NPC: int16At(rest)})
			rest = rest[2:]
		}
	}
	if len(rest) > 0 {
		return fmt.Errorf("%d bytes are left over after %dx%d tiles%s", len(rest), m.Width, m.Height, dialectHint)
	}
	return nil
}

// decodeDat reads Name, Weather and Music from section [1].
func decodeDat(file []byte, codePage string, m *layout.MapData) error {
	encoding, err := text.FindEncoding(codePage)
	if err != nil {
		return err
	}
	// Without the line break, charset would overlook a last letter, taking it to be cut off.
	decoder, _, _ := charset.DetermineEncoding(append(slices.Clip(file), '\n'), "text/plain; charset="+string(encoding))
	content, err := decoder.NewDecoder().Bytes(file)
	if err != nil {
		return err
	}
	f, err := text.ParseINI(strings.TrimPrefix(string(content), "\ufeff"))
	if err != nil {
		return err
	}
	section, err := f.GetSection("1")
	if err != nil && len(bytes.TrimSpace(file)) > 0 {
		return errors.New("it has no section [1]")
	} else if err != nil {
		return nil
	}

	if m.Name = section.Key("Name").Value(); !text.Valid(m.Name) {
		return fmt.Errorf("[1] Name: %s is not valid text; name its code page with --code-page", text.Quote(m.Name))
	}
	for _, n := range []struct {
		key   string
		value *int
	}{{"Weather", &m.Weather}, {"Music", &m.Music}} {
		value := section.Key(n.key).Value()
		number, err := strconv.ParseInt(value, 10, 32)
		if err != nil && value != "" {
			return fmt.Errorf("[1] %s: %s is not a whole number", n.key, text.Quote(value))
		}
		*n.value = int(number)
	}
	return nil
}
