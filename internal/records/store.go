// Package records reads a table's rows into Go values, and keeps those that are
// in use.
//
// A hit probes a hash table, and takes no lock. A miss finds the row's page,
// copies the record out, checks it and decodes it. The value then enters the hot
// set if there is room, or if it has been asked for often enough of late.
package records

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
)

// A Store is what the tables of one cache share. Set its exported fields before its first use.
type Store struct {
	Keeper *serving.Keeper
	Policy *evict.Policy
	Budget int64

	// Records holds decoded values, Heads the pages that are open, and Mappings the memory of those that are mapped.
	Records, Heads, Mappings *evict.Queue

	// OnMiss is told how long each load took. It may be nil.
	OnMiss func(table string, took time.Duration)

	RecordLoads, PageLoads atomic.Uint64

	misses sketch

	binding sync.Mutex // guards sets, and is held from a reload's checks to its swap
	sets    map[setID]liveSet
}

// A setID is what makes two bindings the same.
type setID struct {
	table, columns string
	goType         reflect.Type
}

// A liveSet is a set of any type, as a reload sees it.
type liveSet interface {
	tableName() string

	// check returns an error if the set cannot read next.
	check(ctx context.Context, next *serving.Generation) error

	// drain stops admissions. It returns a function that forgets what a changed
	// row has made old, or nil if the set has nothing to forget.
	drain() func(key, before, after []byte)

	forgetAll()

	// follow lets in what is read from next, which may be nil.
	follow(next *serving.Generation)
}

// Swap moves every table from old, which may be nil, to next in one step.
//
// It checks the bound types against next, and calls commit. If both succeed, it
// calls compare with each table that differs and a function for its changed rows.
// compare reports whether it could tell them all. Then Swap calls flip.
//
// No read waits for any of this. Hits take no lock, so the swap is made atomic
// from the other side: first nothing new is let into a changing table's hot set,
// then all that the generations disagree on is taken out. Meanwhile misses still
// read old. What is left is true in both, so the flip changes everything at once.
func (s *Store) Swap(ctx context.Context, old, next *serving.Generation, commit func() error, compare func(table string, changed func(key, before, after []byte)) bool, flip func()) error {
	s.binding.Lock()
	defer s.binding.Unlock()
	byTable := map[string][]liveSet{}
	var errs []error
	for _, set := range s.sets {
		byTable[set.tableName()] = append(byTable[set.tableName()], set)
		errs = append(errs, set.check(ctx, next))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}

	if old != nil {
		for _, table := range next.Changed(old.Catalog) {
			if table != catalog.MapsPart {
				drain(byTable[table], func(changed func(key, before, after []byte)) bool { return compare(table, changed) })
			}
		}
	}
	flip()
	for _, set := range s.sets {
		set.follow(next)
	}
	s.Records.Tidy()
	return nil
}

func drain(sets []liveSet, compare func(changed func(key, before, after []byte)) bool) {
	var forgetters []func(key, before, after []byte)
	for _, set := range sets {
		if forget := set.drain(); forget != nil {
			forgetters = append(forgetters, forget)
		}
	}
	told := compare(func(key, before, after []byte) {
		for _, forget := range forgetters {
			forget(key, before, after)
		}
	})
	for _, set := range sets {
		if !told {
			set.forgetAll()
		}
	}
}

// Close empties the hot sets for good.
func (s *Store) Close() {
	s.binding.Lock()
	defer s.binding.Unlock()
	for _, set := range s.sets {
		set.follow(nil)
		set.forgetAll()
	}
	s.Records.Tidy()
}
