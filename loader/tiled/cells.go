package tiled

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/tempcache/tempcache/internal/text"
)

// gidMask clears the four bits of a gid that flip and turn its tile.
const gidMask = 1<<28 - 1

// decodeCells fills cells, which are zero, from the text of part: a layer's data, or a chunk of it.
func (d *document) decodeCells(cells []int32, layer, data, part *element) {
	var err error
	at := part.at
	switch encoding := data.get("encoding"); encoding {
	case "", "csv": // The XML parser has turned <tile> elements into CSV.
		var offset int
		if offset, err = decodeCSV(cells, part.text); offset > 0 && encoding != "" {
			at = part.textAt + offset
		}
	case "base64":
		u := unpackers.Get().(*unpacker)
		err = u.unpack(cells, part.text, data.get("compression"))
		unpackers.Put(u)
	default:
		err = fmt.Errorf("unknown encoding %s", text.Quote(encoding))
	}
	if err != nil {
		d.fail(at, "layer %s: %w", text.Quote(layer.get("name")), err)
	}
}

func wrongCount(found, want int) error {
	if found > want {
		return fmt.Errorf("it holds more than its %d tiles", want)
	}
	return fmt.Errorf("it holds %d of its %d tiles", found, want)
}

// decodeCSV returns an error with the offset of the cell at fault, or with 0 if there is none such.
func decodeCSV(cells []int32, s string) (int, error) {
	const emptyRun = "0,0,0,0," // Most layers are mostly empty.
	count, at := 0, 0
	for at < len(s) {
		c := s[at]
		if c == '0' && strings.HasPrefix(s[at:], emptyRun) {
			count, at = count+len(emptyRun)/2, at+len(emptyRun)
			continue
		}
		if c <= ' ' {
			at++
			continue
		}
		start := at
		if c == '-' { // Some tools write a flipped gid as a signed number.
			at++
		}
		digits := at
		var gid uint64
		for ; at < len(s) && isDigit(s[at]) && gid <= math.MaxUint32; at++ {
			gid = 10*gid + uint64(s[at]-'0')
		}
		if c == '-' && gid > 1<<28 {
			gid = 1<<32 - gid
		} else if c == '-' {
			gid = math.MaxUint64
		}
		if at == digits || gid > math.MaxUint32 || at < len(s) && s[at] != ',' && s[at] > ' ' {
			cell, _, _ := strings.Cut(s[start:], ",")
			return max(start, 1), fmt.Errorf("%s is not the number of a tile", text.Quote(strings.TrimSpace(cell)))
		}
		if count >= len(cells) {
			return 0, wrongCount(count+1, len(cells))
		}
		cells[count] = int32(gid & gidMask)
		count++
		for at < len(s) && s[at] <= ' ' {
			at++
		}
		if at < len(s) && s[at] == ',' {
			at++
		}
	}
	if count != len(cells) {
		return 0, wrongCount(count, len(cells))
	}
	return 0, nil
}

// An unpacker holds the buffers and tables that decoding a base64 layer needs.
type unpacker struct {
	packed, plain []byte
	reader        bytes.Reader
	zlib          io.ReadCloser
	gzip          gzip.Reader
}

var unpackers = sync.Pool{New: func() any { return new(unpacker) }}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func (u *unpacker) unpack(cells []int32, encoded, compression string) (err error) {
	encoded = strings.TrimSpace(encoded)
	if strings.IndexByte(encoded, ' ') >= 0 || strings.IndexByte(encoded, '\t') >= 0 {
		encoded = strings.Join(strings.Fields(encoded), "")
	}
	if u.packed, err = base64.RawStdEncoding.AppendDecode(u.packed[:0], []byte(strings.TrimRight(encoded, "=\r\n"))); err != nil {
		return err
	}
	const gidSize = 4
	plain := u.packed
	if compression != "" {
		if plain, err = u.inflate(compression, gidSize*len(cells)); err != nil {
			return fmt.Errorf("its %s data: %w", text.Name(compression), err)
		}
	}
	if len(plain) > gidSize*len(cells) {
		return wrongCount(len(cells)+1, len(cells))
	} else if len(plain) < gidSize*len(cells) {
		return wrongCount(len(plain)/gidSize, len(cells))
	}
	for i := range cells {
		cells[i] = int32(binary.LittleEndian.Uint32(plain[gidSize*i:]) & gidMask)
	}
	return nil
}

// inflate stops one byte past size, however much the data holds.
func (u *unpacker) inflate(compression string, size int) (_ []byte, err error) {
	u.plain = slices.Grow(u.plain[:0], size+1)
	plain := u.plain[: size+1 : size+1]
	u.reader.Reset(u.packed)
	var stream io.Reader
	switch compression {
	case "zlib":
		if u.zlib == nil {
			u.zlib, err = zlib.NewReader(&u.reader)
		} else {
			err = u.zlib.(zlib.Resetter).Reset(&u.reader, nil)
		}
		stream = u.zlib
	case "gzip":
		stream, err = &u.gzip, u.gzip.Reset(&u.reader)
	case "zstd":
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		whole, err := decoder.DecodeAll(u.packed, plain[:0])
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return plain, nil
		}
		return whole, err
	default:
		return nil, errors.New("the compressions are zlib, gzip and zstd")
	}

	// io.ReadFull would not tell a stream that is cut short from one that is whole.
	var filled int
	for err == nil && filled < len(plain) {
		var n int
		n, err = stream.Read(plain[filled:])
		filled += n
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return plain[:filled], err
}
