package loader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tempcache/tempcache/layout"
)

// A MapSource reads maps in some format. Its methods are called from several
// goroutines at once.
type MapSource interface {
	// Version names the format and the revision of its reader, such as
	// "mygame 3". All maps are read again when it changes.
	Version() string

	// List returns every map, in any order.
	List(ctx context.Context) ([]MapFiles, error)

	// Read reads one of the maps that List returned.
	Read(ctx context.Context, m MapFiles) (*layout.MapData, error)
}

// MapFiles is a map's id and the files that it is read from. A map is read
// again only when they change, or every time if it has none.
type MapFiles struct {
	ID    int
	Paths []string
}

func (m MapFiles) files(source MapSource) fileSet { return fileSet{source.Version(), m.Paths} }

// StampMap returns a map's stamp without reading it, or zero if it must be read.
func StampMap(source MapSource, m MapFiles) Stamp {
	stamp, _ := m.files(source).stamp() // ReadMap reports the error.
	return stamp
}

// ReadMap reads a map whose files may be being saved, and returns its stamp.
func ReadMap(ctx context.Context, source MapSource, m MapFiles) (data *layout.MapData, stamp Stamp, err error) {
	// A game's reader indexes into files that may be damaged, on a goroutine
	// where the game cannot recover for itself.
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v: its reader failed: %v", m.Paths, r)
		}
	}()
	stamp, err = m.files(source).readSteady(ctx, func() (err error) {
		if data, err = source.Read(ctx, m); data == nil && err == nil {
			err = errors.New("its reader returned no map")
		}
		return err
	})
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is missing", missing.Path)
	}
	return data, stamp, err
}
