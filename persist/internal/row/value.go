package row

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/tempcache/tempcache/persist/backend"
)

// A Value is what a row holds: JSON, and the schema version that wrote it.
type Value struct {
	Version int             `json:"version"`
	JSON    json.RawMessage `json:"value"`
}

// Bytes returns v as it is stored.
func (v Value) Bytes() []byte {
	b := make([]byte, 0, len(v.JSON)+len(`{"version":99,"value":}`))
	b = strconv.AppendInt(append(b, `{"version":`...), int64(v.Version), 10)
	return append(append(append(b, `,"value":`...), v.JSON...), '}')
}

// ParseValue reads stored bytes.
func ParseValue(data []byte) (v Value, err error) {
	if backend.IsDamaged(data) {
		return v, errors.New("it was damaged on disk")
	}
	if !utf8.Valid(data) {
		return v, errors.New("not valid UTF-8")
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fmt.Errorf("not valid JSON: %w", err)
	}
	return v, v.Check()
}

// Check says what v lacks.
func (v Value) Check() error {
	if v.Version < 1 {
		return errors.New(`"version" is missing or less than 1`)
	}
	if v.JSON == nil {
		return errors.New(`"value" is missing`)
	}
	return nil
}
