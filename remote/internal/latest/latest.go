// Package latest remembers a store's pointer, so that it can be asked for conditionally.
package latest

import (
	"bytes"
	"io"
)

// maxSize is far more than a pointer takes. What is cut off here fails its checksum.
const maxSize = 4 << 10

// A Copy is a small file as a server last sent it. Its zero value is none.
type Copy struct {
	ETag, Modified string // to ask with; empty if they cannot be relied on
	data           []byte
}

// Read reads and closes body.
func Read(body io.ReadCloser) (*Copy, error) {
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxSize))
	return &Copy{data: data}, err
}

// Open returns the file's content.
func (c *Copy) Open() io.ReadCloser { return io.NopCloser(bytes.NewReader(c.data)) }
