package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/tempcache/tempcache/loader/internal/sheet"
)

// maxMerges is about two for each row that a sheet can have.
const maxMerges = 1 << 21

// A merge is cells that show as one. Only the top left one is stored.
type merge struct {
	left, top, right, bottom int
	value                    sheet.Cell // once its top row has been read
}

var mergeTag = regexp.MustCompile(`<(?:\w+:)?mergeCell\s+ref\s*=\s*["'](\w+):(\w+)["']`)

// readMerges returns a sheet's merges by first row. They come after its last
// row, and searching the bytes is many times quicker than parsing them twice.
func readMerges(ctx context.Context, f *zip.File) (merges []merge, err error) {
	part, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer part.Close()
	const chunkSize, longestTag = 64 << 10, 256
	buffer := make([]byte, chunkSize)
	for kept := 0; err == nil; {
		var n int
		n, err = io.ReadFull(part, buffer[kept:])
		whole := buffer[:kept+n]
		if last := bytes.LastIndexByte(whole, '<'); err == nil && last > chunkSize-longestTag {
			whole = whole[:last] // The next chunk has the rest of this tag.
		}
		if bytes.Contains(whole, []byte("mergeCell")) {
			merges = appendMerges(merges, whole)
		}
		if kept = copy(buffer, buffer[len(whole):]); len(merges) > maxMerges {
			return nil, fmt.Errorf("it has more than %d merged cells, which is the limit", maxMerges)
		}
		err = cmp.Or(ctx.Err(), err)
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) { // The scanner finds a part that is cut short.
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return merges, nil
}

func appendMerges(merges []merge, xml []byte) []merge {
	for _, match := range mergeTag.FindAllSubmatch(xml, -1) {
		var m merge
		m.left, m.top = parseReference(string(match[1]))
		if m.right, m.bottom = parseReference(string(match[2])); m.left >= 0 && m.right >= m.left {
			merges = append(merges, m)
		}
	}
	return merges
}

// A merger applies merges to rows in order.
type merger struct {
	ahead []merge
	open  []merge // that reach the current row
}

// apply repeats a merged value in each of its rows, and marks the cells to its right.
func (g *merger) apply(row *sheet.Row) {
	for ; len(g.ahead) > 0 && g.ahead[0].top <= row.Number; g.ahead = g.ahead[1:] {
		if m := g.ahead[0]; m.top == row.Number && m.left < len(row.Cells) && row.Cells[m.left].Text != "" {
			m.value = row.Cells[m.left]
			g.open = append(g.open, m)
		}
	}
	room := maxColumns // Merges that overlap, as no spreadsheet saves them, would cost without bound.
	g.open = slices.DeleteFunc(g.open, func(m merge) bool {
		if m.bottom >= row.Number {
			room -= m.right - m.left + 1
		}
		return m.bottom < row.Number || room < 0
	})
	for _, m := range g.open {
		setCell(row, m.left, m.value)
		for column := m.left + 1; column <= m.right; column++ {
			setCell(row, column, sheet.Cell{Form: sheet.Merged})
		}
	}
}
