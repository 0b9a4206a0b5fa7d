package blob

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func overwrite(t testing.TB, path string, data []byte) {
	t.Helper()
	check(t, os.Chmod(path, 0o644))
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	_, err = f.Write(data)
	check(t, errors.Join(err, f.Truncate(int64(len(data))), f.Close()))
}

// damaged returns data with each bit flipped, and cut to each length.
func damaged(data []byte) map[string][]byte {
	all := map[string][]byte{}
	for bit := range 8 * len(data) {
		flipped := bytes.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		all[fmt.Sprint("bit ", bit)], all[fmt.Sprint("cut at ", bit/8)] = flipped, data[:bit/8]
	}
	return all
}

func TestAnyDamageToAPageGivesTheRightRecordOrErrCorrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file be cut short")
	}
	for _, keys := range [][]string{intKeys(1, 2, 3), {"bat\x00", "bear\x00", "boar\x00"}} {
		d, file := NewDir(t.TempDir(), OS), paginate(keys, 8, testRecord)[0]
		publish(t, d, file)
		open, mapped, closed := openPage(t, d, file), openPage(t, d, file), openPage(t, d, file)
		closed.Close()
		mapped.Map()

		for damage, data := range damaged(file.data) {
			overwrite(t, d.join(file.Ref.Name()), data)
			pages := map[string]*Page{"open": open, "mapped": mapped, "closed": closed}
			if p, err := d.OpenPage(file.Ref); err == nil {
				p.Close()
				pages["opened afterwards"] = p
			} else if !errors.Is(err, ErrCorrupt) {
				t.Fatalf("%s: %v", damage, err)
			}
			for how, p := range pages {
				for _, key := range keys {
					if got, err := get(p, key); !errors.Is(err, ErrCorrupt) && (err != nil || !bytes.Equal(got, testRecord(key))) {
						t.Fatalf("%s, %s: %q gives %q, %v", damage, how, key, got, err)
					}
				}
			}
			if _, err := d.ReadFile(file.Ref, nil); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("%s: ReadFile: %v", damage, err)
			}
		}
	}
}

func TestAnyDamageToAWholeBlobOrManifestIsErrCorrupt(t *testing.T) {
	d, file := NewDir(t.TempDir(), OS), whole(1, "some tiles")
	list, manifest := listsOf(file)
	publish(t, d, file).Release()
	holdCurrent := func() error { _, err := d.HoldCurrent(); return err }
	for name, read := range map[string]func() error{
		file.Ref.Name():     func() error { _, err := d.Map(file.Ref); return err },
		list.Ref.Name():     func() error { _, err := d.ReadList(list.Ref); return err },
		manifest.Ref.Name(): holdCurrent,
		CurrentName:         holdCurrent,
	} {
		path := d.join(name)
		sound, err := os.ReadFile(path)
		check(t, err)
		variants := damaged(sound)
		variants["another blob"] = whole(1, "other tiles").data
		for damage, data := range variants {
			overwrite(t, path, data)
			if err := read(); !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), path) {
				t.Fatalf("%s: %s: got %v", name, damage, err)
			}
		}
		check(t, os.Remove(path))
		if err := read(); !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrNoGeneration) || !strings.Contains(err.Error(), name) {
			t.Fatalf("%s: missing: got %v", name, err)
		}
		check(t, os.WriteFile(path, sound, 0o666))
	}
}

// sealed gets a fuzzer's input past the checksums, as a file from another machine would be.
func sealed(prefix byte, id int, payload []byte, head int) File {
	return seal(append(make([]byte, headerSize), payload...), prefix, id, headerSize+min(head, len(payload)))
}

func FuzzPage(f *testing.F) {
	for _, file := range slices.Concat(paginate(intKeys(1, 2, 3), 8, testRecord), paginate(intKeys(1, 3, 500), 8, testRecord), paginate(intKeys(1, 3), 8, noRecord)) {
		f.Add(file.data[headerSize:], uint16(le.Uint32(file.data[20:])))
	}
	d := NewDir(f.TempDir(), OS)
	f.Fuzz(func(t *testing.T, payload []byte, head uint16) {
		file := sealed('o', 1, payload, int(head))
		check(t, os.WriteFile(d.join(file.Ref.Name()), file.data, 0o666))
		defer os.Remove(d.join(file.Ref.Name()))
		p, err := d.OpenPage(file.Ref)
		if err == nil {
			defer p.Close()
			p.Map()
		}
		var r Reader
		for i := 0; err == nil && i < p.Len(); i++ {
			key := p.AppendKey(nil, i)
			if at, found := p.Search(key); at > p.Len() || found && !bytes.Equal(p.AppendKey(nil, at), key) {
				t.Fatalf("key %d is found at %d", i, at)
			}
			if _, err = r.Record(p, i, p.Len()); cap(r.buffer) > 2*len(file.data) {
				t.Fatalf("a buffer of %d bytes", cap(r.buffer))
			}
		}
		if err != nil && !errors.Is(err, ErrCorrupt) {
			t.Error(err)
		}
	})
}

func FuzzList(f *testing.F) {
	list, manifest := listsOf(whole(1, "a"), whole(2, "b"))
	f.Add(list.data[headerSize:], byte('m'))
	f.Add(manifest.data[headerSize:], byte(0))
	f.Fuzz(func(t *testing.T, head []byte, prefix byte) {
		l, err := sealed(prefix, listID, head, len(head)).List()
		if err != nil {
			return
		}
		for e := range l.All() {
			found, ok := l.Find(e.Key)
			ref, isOurs := ParseName(e.Ref.Name())
			if !ok || found.Ref != e.Ref || !isOurs || ref != e.Ref || ref.IsList() != (prefix == 0) || ref.isManifest() {
				t.Errorf("%v is found as %v, and named %s", e, found, e.Ref.Name())
			}
		}
	})
}

func FuzzHistory(f *testing.F) {
	f.Add(History{}.With(ManifestRef(1)).With(ManifestRef(2)).Bytes()[headerSize:])
	f.Fuzz(func(t *testing.T, head []byte) {
		h, err := ParseHistory("", sealed(0, 0, head, len(head)).data)
		if err != nil {
			return
		}
		for _, h := range []History{h, h.With(ManifestRef(3))} {
			again, err := ParseHistory("", h.Bytes())
			if err != nil || again.Head().Manifest != h.Head().Manifest || !bytes.Equal(again.Bytes(), h.Bytes()) {
				t.Errorf("%+v came back as %+v, %v", h, again, err)
			}
		}
	})
}
