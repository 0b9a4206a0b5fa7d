package layout

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// A ring parses itself into a circle.
type ring struct{ Next *ring }

func (r *ring) UnmarshalText([]byte) error {
	r.Next = new(ring)
	r.Next.Next = r.Next
	return nil
}

func TestUnshareCopiesNestedValues(t *testing.T) {
	type all struct {
		Spells [1][]spell
		Gold   big.Int
		Gems   *big.Int
		Host   netip.Addr
		Ring   ring
	}
	read := func() all {
		columns := []Column{col("spells", JSON), col("gold", Text), col("gems", Text), col("host", Text), col("ring", Text)}
		return must(decode[all](t, columns, "[["+spellJSON+"]]", "100", "200", "fe80::1%eth0", "o"))(t)
	}
	original, want := read(), read()
	own := original
	NewCloner[all]().Unshare(&own)
	if diff := cmp.Diff(want.Spells, own.Spells, cmp.AllowUnexported(spell{})); diff != "" || own.Host != original.Host || own.Gold.Int64() != 100 {
		t.Fatal("the copy differs:", diff, own.Host, &own.Gold)
	}

	s := &own.Spells[0][0]
	s.Name, s.Extra[0], s.Resists["ice"][0], s.Resists["new"], s.Next.ManaCost = "changed", 0, 9, nil, 9
	s.Data.(map[string]any)["k"].([]any)[0] = 9
	own.Gold.SetInt64(1)
	own.Gems.SetInt64(1)
	if diff := cmp.Diff(want.Spells, original.Spells, cmp.AllowUnexported(spell{})); diff != "" || original.Gold.Int64() != 100 || original.Gems.Int64() != 200 {
		t.Error("the original changed:", diff, &original.Gold, original.Gems)
	}
}

func TestOnlySharedMemoryNeedsACloner(t *testing.T) {
	type plain struct {
		Name  string
		At    time.Time
		Cache *int `temp:"-"`
	}
	if NewCloner[plain]() != nil || NewCloner[json.RawMessage]() == nil {
		t.Error("plain values need no cloner, and JSON does")
	}
}
