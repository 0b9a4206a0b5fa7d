package tempcache

import (
	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/serving"
)

// EachFile gives use each of the snapshot's files, checked, and the manifest
// last. It is for tools that copy a cache. A file is valid until use returns.
func (s *Snapshot) EachFile(use func(blob.File) error) error {
	var file blob.File
	give := func(part string, ref blob.Ref) (err error) {
		buffer := file.Bytes()
		if file, err = readPart(s, part, func(g *serving.Generation) (blob.File, error) { return g.Dir.ReadFile(ref, buffer) }); err != nil {
			return err
		}
		return use(file)
	}
	for p := range s.view.Parts() {
		entries, err := readPart(s, p.Name, func(g *serving.Generation) ([]blob.Entry, error) { return g.Blobs(p, g.Serves) })
		for i := 0; i < len(entries) && err == nil; i++ {
			err = give(p.Name, entries[i].Ref)
		}
		if err != nil {
			return err
		}
	}
	return give("", s.view.Held.Ref)
}
