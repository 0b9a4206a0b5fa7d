package suggest

import (
	"hash/maphash"
	"slices"

	"github.com/tempcache/tempcache/internal/survey"
)

// Keys are compared by 64-bit hashes. A collision could cost a suggestion, but never make a wrong one.

// sampleRows is how many rows all candidates are tried on at once. Few bad ones survive them.
const sampleRows = 1 << 14

// hashesPerPass take 32 MiB. It is a variable for tests.
var hashesPerPass = 1 << 22

var seed = maphash.MakeSeed()

func hashOf(cells [][]byte, columns []int) (sum uint64) {
	const odd = 0x9e3779b97f4a7c15
	for _, i := range columns {
		sum = sum*odd + maphash.Bytes(seed, cells[i])
	}
	return sum
}

func allDiffer(hashes []uint64) bool {
	slices.Sort(hashes)
	return len(slices.Compact(hashes)) == len(hashes)
}

// uniqueInSample returns the candidates that are unique in the table's first rows.
func uniqueInSample(t survey.Table, candidates []candidate) (unique []candidate, _ error) {
	hashes := make([][]uint64, len(candidates))
	for cells, err := range t.Cells {
		if err != nil {
			return nil, err
		} else if len(hashes[0]) == sampleRows {
			break
		}
		for i, c := range candidates {
			hashes[i] = append(hashes[i], hashOf(cells, c.columns))
		}
	}
	for i, c := range candidates {
		if allDiffer(hashes[i]) {
			unique = append(unique, c)
		}
	}
	return unique, nil
}

// isUnique reads the table once for each share of the hashes that fits in memory.
func isUnique(t survey.Table, columns []int, rows int) (bool, error) {
	passes := uint64(rows/hashesPerPass + 1)
	hashes := make([]uint64, 0, min(rows, hashesPerPass+hashesPerPass/8))
	for pass := range passes {
		hashes = hashes[:0]
		for cells, err := range t.Cells {
			if err != nil {
				return false, err
			}
			if hash := hashOf(cells, columns); hash%passes == pass {
				if len(hashes) == cap(hashes) && !allDiffer(hashes) { // It is repeats that overfill a share.
					return false, nil
				}
				hashes = append(hashes, hash)
			}
		}
		if !allDiffer(hashes) {
			return false, nil
		}
	}
	return true, nil
}
