package layout

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"regexp"
	"time"
)

// clock is how SQL spells a TIME.
var clock = regexp.MustCompile(`^(-?\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)

func (t *target) duration(x value) (time.Duration, error) {
	n, isNumber := x.number()
	if !isNumber {
		text := bytes.TrimSpace(x.text)
		if bytes.IndexByte(text, ':') > 0 {
			text = clock.ReplaceAll(text, []byte("${1}h${2}m${3}s"))
		}
		d, err := time.ParseDuration(string(bytes.ToLower(bytes.ReplaceAll(text, []byte(" "), nil))))
		if err != nil {
			return 0, t.unfit(x, "is not a duration such as 90s, 1h30m or 01:30:00")
		}
		return d, nil
	}

	nanoseconds := n.float() * float64(t.unit)
	switch {
	case t.unit == 0 && n.float() != 0:
		return 0, &valueError{value: x, cause: errors.New("has no unit; write one, as in 90s, or " + unitAdvice)}
	case n.kind == Int64 && t.unit != 0 && time.Duration(n.bits)*t.unit/t.unit == time.Duration(n.bits):
		return time.Duration(n.bits) * t.unit, nil
	case math.Abs(nanoseconds) >= math.MaxInt64:
		return 0, t.unfit(x, "does not fit in time.Duration")
	}
	return time.Duration(math.Round(nanoseconds)), nil
}

// number returns v if it is a number, or the number that its text spells.
func (v value) number() (_ value, ok bool) {
	if v.kind.isNumber() {
		return v, v.kind != Bool
	}
	return parseNumber(v.text)
}

func (t *target) setTime(v reflect.Value, x value) error {
	to := v.Addr().Interface().(*time.Time)
	if n, ok := x.number(); ok && t.unit != 0 {
		d, err := t.duration(n)
		*to = time.Unix(0, int64(d)).UTC()
		return err
	} else if ok {
		return &valueError{value: x, cause: errors.New("is not a date; if it counts from 1970, " + unitAdvice)}
	}
	var ok bool
	if *to, ok = parseTime(x.text); !ok {
		return t.unfit(x, "is not a time such as 2024-12-31, 2024-12-31 23:59:00 or 2024-12-31T23:59:00Z")
	}
	return nil
}

// timeLayouts have a T before the time of day. Each takes a fraction of a second too.
var timeLayouts = []string{
	"2006-01-02T15:04:05", time.DateOnly, time.RFC3339,
	"2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05Z07:00:00",
	"2006-01-02T15:04", "2006-01-02T15:04Z07:00",
}

// parseTime reads SQL's and RFC 3339's times. One without a zone is in UTC.
func parseTime(text []byte) (_ time.Time, ok bool) {
	const day = len(time.DateOnly)
	text = bytes.ToUpper(bytes.TrimSpace(text))
	if len(text) > day && text[day] == ' ' {
		text[day] = 'T'
	}
	for _, layout := range timeLayouts {
		// Parse would give the machine's zone to a time whose offset happens to match it.
		if t, err := time.ParseInLocation(layout, string(text), time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// isZeroDate reports whether text is MySQL's way to say that there is no date.
func isZeroDate(text []byte) bool {
	rest, ok := bytes.CutPrefix(text, []byte("0000-00-00"))
	return ok && len(bytes.Trim(rest, "0:. ")) == 0
}
