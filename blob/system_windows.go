package blob

import (
	"io/fs"
	"math"
	"os"

	"github.com/edsrzf/mmap-go"
)

func dropMemory(mapping []byte) {
	// Unlocking memory that is not locked "fails", and takes it out of the
	// working set. That is VirtualUnlock's documented second use.
	_ = mmap.MMap(mapping).Unlock()
}

func descriptorLimit() uint64 { return math.MaxUint64 }

// takeAfterFolder has nothing to do: a new file inherits its folder's access list.
func takeAfterFolder(*os.File, fs.FileMode, fs.FileMode) {}
