package backend

import "bytes"

// A Damage is a fault that a backend has found in its own storage.
type Damage struct {
	// Text says where it is, and what it cost.
	Text string `json:"text"`

	// Gap means that commits were lost, and that nothing says which rows they
	// wrote. Any row may be missing or out of date.
	Gap bool `json:"gap"`
}

// DamageFound lists what b has found since it was opened, oldest first. A backend
// that checks its own storage has a method of the same name.
func DamageFound(b Backend) []Damage {
	if b, ok := b.(interface{ DamageFound() []Damage }); ok {
		return b.DamageFound()
	}
	return nil
}

const damagedPrefix = "damaged:"

// MarkDamaged returns what a backend gives in place of a value that fails its
// checksum. Nothing parses it, so the row is refused until it is replaced, and
// what is left of it can still be exported.
func MarkDamaged(value []byte) []byte { return append([]byte(damagedPrefix), value...) }

// IsDamaged reports whether a value comes from [MarkDamaged].
func IsDamaged(value []byte) bool { return bytes.HasPrefix(value, []byte(damagedPrefix)) }
