package tiled

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A summary is what List needs of a map, tileset or template.
type summary struct {
	uses    []string // the paths of its tilesets and templates
	targets []any    // every value that an exit's map property has in it

	// Of a map:
	id        int
	hasID     bool
	left, top int // as in layout.Grid
}

// summarise decodes no layers. Of a broken file it returns what it could find,
// and leaves the error to Read.
func (s *source) summarise(file string) *summary {
	sum, _ := s.summaries.get(file, func() (*summary, error) {
		doc, err := readDocument(file, "")
		sum := &summary{}
		doc.root.walk(func(e *element) {
			switch {
			case e.name == "tileset" && e.get("source") != "":
				sum.uses = append(sum.uses, e.get("source"))
			case e.name == "object" && e.get("template") != "":
				sum.uses = append(sum.uses, e.get("template"))
			case e.name == "property" && slices.ContainsFunc(s.exits, func(r exitRule) bool { return strings.EqualFold(r.to, e.get("name")) }):
				switch value := doc.propertyValue(e, false).(type) {
				case borrowedFile:
					sum.targets = append(sum.targets, borrowedFile{value.dir, strings.Clone(value.name)})
				default:
					sum.targets = append(sum.targets, strings.Clone(targetName(value)))
				}
			}
		})
		slices.Sort(sum.uses)
		sum.uses = slices.Clone(slices.Compact(sum.uses))
		for i, name := range sum.uses {
			sum.uses[i] = strings.Clone(doc.pathOf(name))
		}
		if doc.root.name == "map" {
			sum.id, sum.hasID = doc.properties(doc.root).Int("id")
			bounds := doc.bounds()
			sum.left, sum.top = bounds.X, bounds.Y
		}
		return sum, err
	})
	return sum
}

// A listedMap is a map's file, and what List has learnt of it.
type listedMap struct {
	loader.MapFiles
	*summary
	names []string // of the maps that its exits may lead to
}

// List returns the maps in and below the folder. The Paths of each are its own
// file, then those of its tilesets and templates that exist.
func (s *source) List(ctx context.Context) ([]loader.MapFiles, error) {
	var listed []listedMap
	if err := findMaps(s.dir, "", nil, &listed); err != nil {
		return nil, err
	}

	var shared sync.Map // Each tileset and template is looked at once, however many maps use it.
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range listed {
		group.Go(func() error {
			if ctx.Err() == nil {
				s.describe(&listed[i], &shared)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	names, used := newAtlas(s.dir, listed), map[string]bool{}
	list := make([]loader.MapFiles, len(listed))
	for i, m := range listed {
		list[i] = m.MapFiles
		list[i].Revision = names.targetsOf(m).encode()
		for _, file := range m.Paths {
			used[file] = true
		}
	}
	s.summaries.keepOnly(used)
	s.tilesets.keepOnly(used)
	return list, nil
}

// A usedFile is a tileset or template. Its path is "" if it is missing.
type usedFile struct {
	path string
	*summary
}

// describe fills in a map's id, the files that it uses, and the names that its exits may have.
func (s *source) describe(m *listedMap, shared *sync.Map) {
	m.summary = s.summarise(m.Paths[0])
	if id, err := strconv.ParseUint(path.Base(m.Key), 10, 31); err == nil {
		m.ID = int(id)
	} else if m.hasID {
		m.ID = m.id
	} else {
		m.ID = loader.MapID(m.Key)
	}

	dir, seen := filepath.Dir(m.Paths[0]), map[string]bool{m.Paths[0]: true}
	for queue := []*summary{m.summary}; len(queue) > 0; queue = queue[1:] {
		for _, value := range queue[0].targets {
			m.names = append(m.names, targetName(seenFrom(dir, value)))
		}
		for _, named := range queue[0].uses {
			look, known := shared.Load(named)
			if !known {
				look, _ = shared.LoadOrStore(named, sync.OnceValue(func() (file usedFile) {
					if file.path = findFile(named); file.path != "" {
						file.summary = s.summarise(file.path)
					}
					return file
				}))
			}
			if file := look.(func() usedFile)(); file.path != "" && !seen[file.path] {
				seen[file.path] = true
				m.Paths, queue = append(m.Paths, file.path), append(queue, file.summary)
			}
		}
	}
}

// findMaps adds the maps in and below dir, whose keys start with prefix. It
// follows links, except to one of the folders above.
func findMaps(dir, prefix string, above []fs.FileInfo, found *[]listedMap) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, isDir := entry.Name(), entry.IsDir()
		file := filepath.Join(dir, name)
		if entry.Type()&fs.ModeSymlink != 0 {
			target, err := os.Stat(file)
			isDir = err == nil && target.IsDir()
		}
		switch key, isMap := cutExtension(name); {
		case strings.HasPrefix(name, "."), name == "_temp", name == "__MACOSX":
		case isDir:
			if err := findMaps(file, prefix+name+"/", append(above, info), found); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		case isMap:
			*found = append(*found, listedMap{MapFiles: loader.MapFiles{Key: prefix + key, Paths: []string{file}}})
		}
	}
	return nil
}

// cutExtension returns a name without a map's extension, and whether it had one.
func cutExtension(name string) (string, bool) {
	extension := path.Ext(name)
	if !slices.Contains(extensions, strings.ToLower(extension)) {
		return name, false
	}
	return strings.TrimSuffix(name, extension), true
}

func targetName(value any) string { return strings.TrimSpace(layout.Properties{"": value}.Text("")) }
