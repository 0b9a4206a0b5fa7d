package files

import (
	"iter"
	"slices"
	"sort"

	"github.com/tempcache/tempcache/persist/backend"
)

// A place says where in the journal a row's value is. Values stay on disk, so
// an absent player costs only the keys.
type place struct {
	key      string
	revision backend.Revision
	offset   int64
	length   uint32
	checksum uint32
}

func (p place) recordSize() int64 { return rowSize(p.key, int64(p.length)) }

// An index holds places in key order. It is one sorted list cut into pages, so
// that an insertion moves only a page.
type index struct {
	pages [][]place // none is empty
	live  int64     // the bytes of the records that it points to
}

const maxPage = 128

// search returns where key is, or would go. There must be a page.
func (x *index) search(key string) (page, i int, found bool) {
	page = sort.Search(len(x.pages)-1, func(p int) bool { return x.pages[p+1][0].key > key })
	places := x.pages[page]
	i = sort.Search(len(places), func(i int) bool { return places[i].key >= key })
	return page, i, i < len(places) && places[i].key == key
}

// get returns the zero place for a key that is not there.
func (x *index) get(key string) place {
	if len(x.pages) > 0 {
		if page, i, found := x.search(key); found {
			return x.pages[page][i]
		}
	}
	return place{}
}

// apply takes in an entry's rows.
func (x *index) apply(places []place) {
	for _, p := range places {
		if p.revision == 0 {
			x.delete(p.key)
		} else {
			x.put(p)
		}
	}
}

func (x *index) put(p place) {
	x.live += p.recordSize()
	if len(x.pages) == 0 {
		x.pages = [][]place{{p}}
		return
	}
	page, i, found := x.search(p.key)
	if found {
		x.live -= x.pages[page][i].recordSize()
		x.pages[page][i] = p
		return
	}
	places := slices.Insert(x.pages[page], i, p)
	x.pages[page] = places
	if len(places) == maxPage {
		x.pages = slices.Replace(x.pages, page, page+1, slices.Clone(places[:maxPage/2]), slices.Clone(places[maxPage/2:]))
	}
}

func (x *index) delete(key string) {
	if len(x.pages) == 0 {
		return
	}
	page, i, found := x.search(key)
	if !found {
		return
	}
	x.live -= x.pages[page][i].recordSize()
	if x.pages[page] = slices.Delete(x.pages[page], i, i+1); len(x.pages[page]) == 0 {
		x.pages = slices.Delete(x.pages, page, page+1)
	}
}

func (x *index) withPrefix(prefix string) iter.Seq[place] {
	return func(yield func(place) bool) {
		if len(x.pages) == 0 {
			return
		}
		end := backend.PrefixEnd(prefix)
		for page, i, _ := x.search(prefix); page < len(x.pages); page, i = page+1, 0 {
			for _, p := range x.pages[page][i:] {
				if p.key >= end || !yield(p) {
					return
				}
			}
		}
	}
}
