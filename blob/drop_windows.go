package blob

import "github.com/edsrzf/mmap-go"

func dropMemory(mapping []byte) {
	// Unlocking memory that is not locked "fails", and takes it out of the
	// working set. That is VirtualUnlock's documented second use.
	_ = mmap.MMap(mapping).Unlock()
}
