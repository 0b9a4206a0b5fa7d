package loader

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tempcache/tempcache/internal/anycase"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// VBGOREMaps is the [MapSource] for Maps/<id>.map, MapsEX/<id>.inf and
// MapsEX/<id>.dat, as vbGORE 0.4.4 to 1.0.14 write them. Names may be in any
// letter case, and other files are ignored.
type VBGOREMaps struct {
	Dir      string // holds Maps/ and MapsEX/
	CodePage string // of the .dat files; default: windows-1252, unless they are UTF-8

	// Decode reads a .map file. A fork that changed only that file sets it,
	// and also embeds VBGOREMaps in a type with a Version of its own.
	// The default is [DecodeMap].
	Decode func(data []byte) (*layout.MapData, error)
}

// Version names the format and the code page.
func (v VBGOREMaps) Version() string {
	if v.CodePage == "" {
		return "vbGORE"
	}
	return "vbGORE " + v.CodePage
}

// List returns each map's .map and .inf, and its .dat if it has one.
func (v VBGOREMaps) List(context.Context) ([]MapFiles, error) {
	var maps, extras folder
	var listing errgroup.Group
	listing.Go(func() error { return maps.list(v.Dir, "Maps", ".map") })
	listing.Go(func() error { return extras.list(v.Dir, "MapsEX", ".inf", ".dat") })
	if err := listing.Wait(); err != nil {
		return nil, err
	}

	list := make([]MapFiles, 0, len(maps.files))
	for id, found := range maps.files {
		inf, dat := extras.files[id][0], extras.files[id][1]
		if inf == "" {
			inf = fmt.Sprintf("%d.inf", id) // Reading it reports that it is missing.
		}
		paths := append(make([]string, 0, 3), maps.path+found[0], extras.path+inf)
		if dat != "" {
			paths = append(paths, extras.path+dat)
		}
		list = append(list, MapFiles{ID: id, Paths: paths})
	}
	return list, nil
}

// A folder is the numbered files in Maps or MapsEX.
type folder struct {
	path  string            // ends in a separator
	files map[int][2]string // by id, a name for each extension
}

func (f *folder) list(parent, name string, extensions ...string) error {
	dir, err := anycase.Find(parent, name)
	if err != nil {
		return err
	}
	dir = cmp.Or(dir, filepath.Join(parent, name))
	names, err := anycase.Names(dir)
	if err != nil {
		return err
	}
	f.path, f.files = dir+string(filepath.Separator), make(map[int][2]string, len(names)/len(extensions))

	var problems Problems
	for _, name := range names {
		extension := strings.TrimLeft(name, "0123456789")
		for i, wanted := range extensions {
			if extension == name || !strings.EqualFold(extension, wanted) {
				continue
			}
			id, ok := parseID(name[:len(name)-len(extension)])
			found := f.files[id]
			switch {
			case !ok:
				problems.Add(fmt.Errorf("%s%s: the limit for an id is %d", f.path, name, layout.MaxID))
			case found[i] != "":
				problems.Add(fmt.Errorf("%s: %s and %s are both map %d; remove one", dir, min(found[i], name), max(found[i], name), id))
			default:
				found[i] = name
				f.files[id] = found
			}
		}
	}
	return problems.Err()
}

// Read reads a map from the files that List gave it.
func (v VBGOREMaps) Read(_ context.Context, files MapFiles) (m *layout.MapData, err error) {
	decodeMap := DecodeMap
	if v.Decode != nil {
		decodeMap = v.Decode
	}
	parts := [...]struct {
		limit  int64
		decode func(data []byte) error
	}{
		{layout.MaxMapSize, func(data []byte) (err error) { m, err = decodeMap(data); return err }},
		{layout.MaxMapSize, func(data []byte) error { return decodeInf(data, m) }},
		{text.MaxINISize, func(data []byte) error { return decodeDat(data, v.CodePage, m) }},
	}
	for i, path := range files.Paths {
		data, err := text.ReadFile(path, parts[i].limit)
		if err != nil {
			return nil, err
		}
		if err := parts[i].decode(data); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return m, nil
}

func parseID(s string) (int, bool) {
	id, err := strconv.ParseUint(strings.TrimSpace(s), 10, 31)
	return int(id), err == nil
}
