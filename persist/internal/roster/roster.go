// Package roster keeps the rows that say who may write to a store.
//
// Each running server has one row, and every commit it makes also rewrites that
// row at the revision it expects. So whoever changes or deletes the row has
// fenced the server off: nothing it has in flight can land any more. The row
// expires unless it is renewed, and only then may others touch it.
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
	return fmt.Errorf("%w by the server %q, whose lease runs until %s", backend.ErrHeld, s.Process, s.Expires.UTC().Format(time.RFC3339))
}

func parseServer(r backend.Row) (Server, error) {
	s := Server{ID: strings.TrimPrefix(r.Key, serverPrefix), Revision: r.Revision}
	if err := json.Unmarshal(r.Value, &s); err != nil {
		return s, fmt.Errorf("%s: %w: %w", r.Key, backend.ErrCorrupt, err)
	}
	return s, nil
}

// Find reads one server's row. Its revision is zero if there is none.
func Find(ctx context.Context, b backend.Backend, id string) (s Server, err error) {
	err = b.Read(ctx, backend.Query{Keys: []string{serverPrefix + id}}, func(r backend.Row) (err error) {
		s, err = parseServer(r)
		return err
	})
	return s, err
}

// A Roster lists a store's servers, running or not, at one moment.
type Roster struct {
	Servers []Server
	format  backend.Revision
}

// Read reads the roster, and refuses a store in a later format.
func Read(ctx context.Context, b backend.Backend) (*Roster, error) {
	r := new(Roster)
	err := b.Read(ctx, backend.Query{Keys: []string{formatKey}, Prefixes: []string{serverPrefix}}, func(row backend.Row) error {
		if row.Key != formatKey {
			s, err := parseServer(row)
			r.Servers = append(r.Servers, s)
			return err
		}
		r.format = row.Revision
		if string(row.Value) != format {
			return fmt.Errorf("the store is in format %.20q and this program knows format %s; upgrade it", row.Value, format)
		}
		return nil
	})
	return r, err
}

// Admit returns the writes that make way for a newcomer. They remove the given
// servers with their leases and logs, and they conflict if anyone else was
// admitted since r was read.
func (r *Roster) Admit(ctx context.Context, b backend.Backend, remove []Server) ([]backend.Write, error) {
	writes := []backend.Write{{Key: formatKey, Expect: r.format, Value: []byte(format)}}
	removed := map[string]bool{}
	var leftovers backend.Query
	for _, s := range remove {
		writes = append(writes, backend.Write{Key: s.Key(), Expect: s.Revision})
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
