package row

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/persist/backend"
)

func TestTheLongestKeysFitEveryBackend(t *testing.T) {
	for kind, limit := range limits {
		var segments []string
		for _, n := range limit {
			segments = append(segments, strings.Repeat("/", n))
		}
		if key := kind.Key(segments...); len(key) > backend.MaxKey {
			t.Errorf("a key of kind %s can have %d bytes", kind, len(key))
		}
	}
}

func FuzzKey(f *testing.F) {
	for _, key := range []string{"global/a", "keyed/a/", "owner/勇者/a%2Fb", "inbox/a/b/c", "owner/%zz/a", "lease/a"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		p, err := ParseKey(key)
		if err != nil {
			return
		}
		again, err := ParseKey(p.String())
		if err != nil || !slices.Equal(again.Segments, p.Segments) {
			t.Fatalf("%q became %q: %v", key, again, err)
		}
		if strings.ContainsFunc(p.String(), func(c rune) bool { return c <= ' ' || c > '~' }) {
			t.Fatalf("%q is not printable ASCII", p)
		}
	})
}

func FuzzValue(f *testing.F) {
	for _, data := range []string{`{"version":1,"value":null}`, `{"version":2,"value":{"a":[1]}}`, `{"value":1}`, `{`} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := ParseValue(data)
		if err != nil {
			return
		}
		if again, err := ParseValue(v.Bytes()); err != nil || again.Version != v.Version || !bytes.Equal(again.JSON, v.JSON) {
			t.Fatalf("%s became %s: %v", data, v.Bytes(), err)
		}
	})
}
