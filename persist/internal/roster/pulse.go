package roster

import (
	"encoding/json"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
)

// A Pulse is the row that a server rewrites to show that it is alive. It is apart
// from the server's row, which a long save keeps locked.
type Pulse struct {
	Revision backend.Revision `json:"-"`

	Expires time.Time `json:"expires"` // by the database's clock
	Turn    Turn      `json:"turn,omitzero"`
}

// A Turn asks other servers not to save changes to some shared variables until
// this one has saved its own.
type Turn struct {
	Variables []string  `json:"variables"`
	Since     time.Time `json:"since"` // the server that has waited longest goes first
	Until     time.Time `json:"until"` // nobody waits long for a server that has died
}

// Put returns the write that stores a server's pulse, if its row is as it was read.
func (p Pulse) Put(server string) backend.Write {
	value, _ := json.Marshal(p) // Only a year past 9999 fails.
	return backend.Write{Key: pulsePrefix + server, Expect: p.Revision, Value: value}
}

// Delete is [Pulse.Put] that removes the row.
func (p Pulse) Delete(server string) backend.Write {
	return backend.Write{Key: pulsePrefix + server, Expect: p.Revision}
}
