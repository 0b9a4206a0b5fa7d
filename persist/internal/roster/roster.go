// Package roster keeps the rows that say who may write to a store.
//
// Each running server has one row, and every commit it makes also rewrites that
// row at the revision it expects. So whoever changes or deletes the row has
// fenced the server off: nothing it has in flight can land any more. Others may
// do so only once the server has stopped renewing its [Pulse].
package roster

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
)

const (
	format    = "1"
	formatKey = "format"

	serverPrefix = "server/"
	pulsePrefix  = "pulse/"
	logPrefix    = "log/"
)

// A Server is the row of one open store.
type Server struct {
	ID       string           `json:"-"`
	Revision backend.Revision `json:"-"`

	Process string    `json:"process"` // host and pid, for error messages
	Network bool      `json:"network"`
	Expires time.Time `json:"expires"` // by the database's clock
	Commits int64     `json:"commits"` // tells whether an unacknowledged one landed
	Logs    int64     `json:"logs"`    // the number of its newest change log

	// Versions lists the shared variables that have migrations. It is nil for a
	// server that does not say.
	Versions map[string]int `json:"versions,omitzero"`

	// YieldsTo lists the servers with later versions for which this one has
	// stopped changing those variables, and has saved what it had changed.
	YieldsTo []string `json:"yields_to,omitempty"`

	Pulse Pulse `json:"-"`
}

// Until returns when the server's leases end, unless it renews them.
func (s Server) Until() time.Time {
	if s.Pulse.Expires.After(s.Expires) {
		return s.Pulse.Expires
	}
	return s.Expires
}

// Outdates reports whether s writes any shared variable in a version that other
// cannot read.
func (s Server) Outdates(other Server) bool {
	for name, version := range s.Versions {
		if version > other.Versions[name] {
			return true
		}
	}
	return false
}

// Key returns the key of the server's row.
func (s Server) Key() string { return serverPrefix + s.ID }

// LogKey returns the key of the server's nth list of changed rows.
func (s Server) LogKey(n int64) string { return logPrefix + s.ID + "/" + strconv.FormatInt(n, 10) }

// Put returns the write that stores s, if its row is as it was read.
func (s Server) Put() backend.Write {
	value, _ := json.Marshal(s) // Only a year past 9999 fails.
	return backend.Write{Key: s.Key(), Expect: s.Revision, Value: value}
}

// Held returns the error for something that s is using.
func (s Server) Held() error {
	return fmt.Errorf("%w by the server %q, whose lease runs until %s", backend.ErrHeld, s.Process, s.Until().UTC().Format(time.RFC3339))
}

// Find reads one server. Its revision is zero if it has no row.
func Find(ctx context.Context, b backend.Backend, id string) (Server, error) {
	r, err := read(ctx, b, backend.Query{Keys: []string{serverPrefix + id, pulsePrefix + id}})
	if err != nil || len(r.Servers) == 0 {
		return Server{}, err
	}
	return r.Servers[0], nil
}

// A Roster lists a store's servers, running or not, at one moment.
type Roster struct {
	Servers []Server
	format  backend.Revision
	strays  map[string]Pulse // by server id, those whose server has no row
}

// Read reads the roster, and refuses a store in a later format.
func Read(ctx context.Context, b backend.Backend) (*Roster, error) {
	return read(ctx, b, backend.Query{Keys: []string{formatKey}, Prefixes: []string{pulsePrefix, serverPrefix}})
}

func read(ctx context.Context, b backend.Backend, q backend.Query) (*Roster, error) {
	r := &Roster{strays: map[string]Pulse{}}
	if err := b.Read(ctx, q, r.add); err != nil {
		return nil, err
	}
	for i, s := range r.Servers {
		r.Servers[i].Pulse = r.strays[s.ID]
		delete(r.strays, s.ID)
	}
	return r, nil
}

// add takes a row that the disk has damaged for an empty one. Only a store for
// one process has such rows, and the next server replaces them.
func (r *Roster) add(row backend.Row) (err error) {
	decode := func(into any) {
		if !backend.IsDamaged(row.Value) {
			err = json.Unmarshal(row.Value, into)
		}
	}
	if id, ok := strings.CutPrefix(row.Key, serverPrefix); ok {
		s := Server{ID: id, Revision: row.Revision}
		decode(&s)
		r.Servers = append(r.Servers, s)
	} else if id, ok := strings.CutPrefix(row.Key, pulsePrefix); ok {
		p := Pulse{Revision: row.Revision}
		decode(&p)
		r.strays[id] = p
	} else if r.format = row.Revision; string(row.Value) != format && !backend.IsDamaged(row.Value) {
		return fmt.Errorf("the store is in format %.20q and this program knows format %s; upgrade it", row.Value, format)
	}
	if err != nil {
		return fmt.Errorf("%s: %w: %w", row.Key, backend.ErrCorrupt, err)
	}
	return nil
}

// Admit returns the writes that make way for a newcomer. They remove the given
// servers with their leases and logs, and they conflict if anyone else was
// admitted since r was read.
func (r *Roster) Admit(ctx context.Context, b backend.Backend, remove []Server) ([]backend.Write, error) {
	writes := []backend.Write{{Key: formatKey, Expect: r.format, Value: []byte(format)}}
	removed := map[string]bool{}
	var leftovers backend.Query
	for id, p := range r.strays {
		writes = append(writes, p.Delete(id))
	}
	for _, s := range remove {
		writes = append(writes, backend.Write{Key: s.Key(), Expect: s.Revision}, s.Pulse.Delete(s.ID))
		if s.Network {
			removed[s.ID] = true
			leftovers.Prefixes = append(leftovers.Prefixes, logPrefix+s.ID+"/")
		}
	}
	if len(removed) == 0 {
		return writes, nil
	}
	leftovers.Prefixes = append(leftovers.Prefixes, lease.Prefix())
	err := b.Read(ctx, leftovers, func(row backend.Row) error {
		if strings.HasPrefix(row.Key, logPrefix) || removed[string(row.Value)] {
			writes = append(writes, backend.Write{Key: row.Key, Expect: row.Revision})
		}
		return nil
	})
	return writes, err
}
