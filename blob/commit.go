package blob

import (
	"bytes"
	"errors"
)

// sync makes what has been put so far durable.
func (b *Builder) sync() error {
	names := b.unsynced
	if b.unsynced = nil; len(names) == 0 || b.dir.under != nil { // An overlay dies with its process.
		return nil
	}
	return b.dir.fs.Sync(b.dir.path, names)
}

// Hold stores a manifest and holds its generation, without making it current.
func (b *Builder) Hold(manifest File) (*Generation, error) {
	if err := b.sync(); err != nil {
		return nil, err
	}
	if _, err := b.Put(manifest); err != nil {
		return nil, err
	}
	if i := b.history.Find(manifest.Ref); i >= 0 {
		return b.dir.Hold(b.history.Versions[i])
	}
	return b.dir.Hold(Version{Manifest: manifest.Ref})
}

// Commit makes g current. The caller has checked that its blobs are there.
func (b *Builder) Commit(g *Generation, provisional bool) error {
	h := b.history.With(g.Ref)
	h.Provisional, h.mark = provisional, b.dir.markOf(g.Ref)
	if b.server == 0 || len(b.history.Versions) == 0 || b.history.Head().Manifest != g.Ref { // Otherwise it is as whole as it was.
		h.Server = b.server
	}
	err := b.setHistory(h)
	if err == nil {
		g.Number = b.history.Head().Number
	}
	return err
}

// RollBack makes g, which is one of the history's, current again, and keeps the
// later ones in the history.
func (b *Builder) RollBack(g *Generation) error {
	h := b.history
	if h.Current = h.Find(g.Ref); h.Current < 0 {
		return ErrNoGeneration
	}
	h.mark = b.dir.markOf(g.Ref)
	return b.setHistory(h)
}

// setHistory is the commit point. All that h names is durable before the rename that publishes it.
func (b *Builder) setHistory(h History) error {
	if err := b.sync(); err != nil {
		return err
	}
	if bytes.Equal(h.Bytes(), b.history.Bytes()) {
		return nil
	}
	d := b.dir
	replace := func(h History) error {
		name, err := b.start(h.Bytes(), writable)
		if err == nil {
			err = d.fs.Sync(d.path, []string{name})
		}
		if err == nil {
			err = d.fs.Rename(d.join(name), d.join(CurrentName))
		}
		return err
	}
	if err := replace(h); err != nil {
		return err
	}
	if err := d.fs.Sync(d.path, nil); err != nil {
		// The rename may not survive a power cut, and a failed build must change nothing, so undo it.
		if len(b.history.Versions) == 0 {
			return errors.Join(err, d.fs.Remove(d.join(CurrentName)))
		}
		return errors.Join(err, replace(b.history))
	}
	b.history = h
	return nil
}
