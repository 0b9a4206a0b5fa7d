package sqlread

import (
	"errors"
	"fmt"
	"time"
)

// How long a server may take to let us in, and may then be silent, unless its URL
// says otherwise. Drivers wait for ever by default.
const (
	ConnectTimeout = 10 * time.Second
	StallTimeout   = 30 * time.Second
)

// ErrLost stands for a driver's many ways of saying so.
var ErrLost = errors.New("the connection was lost")

// Stalled is the error for a server that went silent.
func Stalled(limit time.Duration) error {
	return fmt.Errorf("the server sent nothing for %v (readTimeout in the URL sets how long to wait)", limit)
}
