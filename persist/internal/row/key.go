// Package row spells the keys and values of a game's rows, as
// docs/persistence-format.md describes them.
package row

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits in bytes, before escaping, which together keep a key within
// backend.MaxKey.
const (
	MaxName = 64  // a variable's or message's name
	MaxID   = 255 // an owner's id, or a keyed value's key
)

// A Kind is the first segment of a key.
type Kind string

// The kinds of a game's rows.
const (
	Global Kind = "global" // global/NAME
	Inbox  Kind = "inbox"  // inbox/OWNER/NAME/STAMP
	Keyed  Kind = "keyed"  // keyed/NAME/KEY
	Owned  Kind = "owner"  // owner/OWNER/NAME
)

// Listing is the kind of the row keys/NAME, which changes when a trade adds or
// deletes keys of a keyed variable. It only coordinates servers.
const Listing Kind = "keys"

// Kinds lists the kinds of a game's rows in key order.
var Kinds = []Kind{Global, Inbox, Keyed, Owned}

// limits holds the longest length of each segment after the first.
var limits = map[Kind][]int{
	Global: {MaxName},
	Inbox:  {MaxID, MaxName, MaxName},
	Keyed:  {MaxName, MaxID},
	Owned:  {MaxID, MaxName},
}

// Key joins segments, each escaped as in a URL's path. That leaves every
// database only printable ASCII to store and compare.
func (k Kind) Key(segments ...string) string {
	var b strings.Builder
	b.WriteString(string(k))
	for _, s := range segments {
		b.WriteByte('/')
		b.WriteString(url.PathEscape(s))
	}
	return b.String()
}

// Prefix returns what the keys below these segments begin with.
func (k Kind) Prefix(segments ...string) string { return k.Key(segments...) + "/" }

// Holds reports whether key is of this kind.
func (k Kind) Holds(key string) bool { return strings.HasPrefix(key, k.Prefix()) }

// CheckSegment says why s cannot be a name, id or key.
func CheckSegment(s string, limit int) error {
	if len(s) > limit {
		return fmt.Errorf("%.20q... is longer than %d bytes", s, limit)
	}
	if !utf8.ValidString(s) {
		return fmt.Errorf("%q is not valid UTF-8", s)
	}
	return nil
}

// A Path is a parsed key, or the first segments of one.
type Path struct {
	Kind     Kind
	Segments []string
}

// ParsePath reads a path. Only "%" and "/" need to be escaped in it. A final
// slash is ignored, except where it stands before a keyed value's empty key.
func ParsePath(path string) (Path, error) {
	parts := strings.Split(path, "/")
	p := Path{Kind(parts[0]), parts[1:]}
	limit, ok := limits[p.Kind]
	switch empty := slices.Index(p.Segments, ""); {
	case !ok || len(p.Segments) > len(limit) || empty >= 0 && empty < len(p.Segments)-1:
		return Path{}, errNotAKey
	case empty >= 0 && (p.Kind != Keyed || empty == 0):
		p.Segments = p.Segments[:empty]
	}
	for i, escaped := range p.Segments {
		s, err := url.PathUnescape(escaped)
		if err != nil {
			return Path{}, fmt.Errorf("%w; write %% as %%25", err)
		}
		if err := CheckSegment(s, limit[i]); err != nil {
			return Path{}, err
		}
		p.Segments[i] = s
	}
	return p, nil
}

// ParseKey is [ParsePath] for the key of one row.
func ParseKey(key string) (Path, error) {
	p, err := ParsePath(key)
	if err == nil && !p.Complete() {
		return Path{}, errNotAKey
	}
	return p, err
}

var errNotAKey = errors.New("a key is global/NAME, keyed/NAME/KEY, owner/ID/NAME or inbox/ID/NAME/STAMP")

// Complete reports whether p names one row.
func (p Path) Complete() bool { return len(p.Segments) == len(limits[p.Kind]) }

// Owner returns the id of the owner whose row p names, if it has one.
func (p Path) Owner() (id string, ok bool) {
	if p.Kind == Owned || p.Kind == Inbox {
		return p.Segments[0], true
	}
	return "", false
}

func (p Path) String() string { return p.Kind.Key(p.Segments...) }
