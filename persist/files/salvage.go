package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tempcache/tempcache/persist/backend"
)

// Salvage rewrites a damaged store with all that can still be read, so that it
// opens again. Rows that lost commits had written keep their earlier values.
//
// It returns the damage, and the path of a copy of the journal as it was. If there
// is no damage it changes nothing.
func Salvage(dir string) (damage []backend.Damage, kept string, err error) {
	s := newStore(dir)
	if _, err := os.Stat(s.path); err != nil {
		return nil, "", err
	}
	if err := s.takeLock(); err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, s.release()) }()
	if err := s.load(os.O_RDWR); err != nil || len(s.DamageFound()) == 0 {
		return nil, "", err
	}
	if kept, err = s.keepCopy(); err != nil {
		return nil, "", err
	}
	err = s.compact()
	return s.DamageFound(), kept, err
}

func (s *store) keepCopy() (path string, err error) {
	f, err := os.CreateTemp(filepath.Dir(s.path), "journal.damaged-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, io.NewSectionReader(s.file, 0, 1<<63-1))
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

// DamageFound is for [backend.DamageFound].
func (s *store) DamageFound() []backend.Damage {
	s.damageMu.Lock()
	defer s.damageMu.Unlock()
	return slices.Clip(s.damage)
}

func (s *store) noteDamage(d backend.Damage) {
	const most = 1000 // A gap is always listed, because it keeps the store from opening.
	s.damageMu.Lock()
	defer s.damageMu.Unlock()
	if d.Text = s.path + ": " + d.Text; d.Gap || len(s.damage) < most && !slices.Contains(s.damage, d) {
		s.damage = append(s.damage, d)
	}
}
