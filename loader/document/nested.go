package document

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// maxDepth is far more than game data needs, and keeps every later walk over a value shallow.
const (
	maxDepth = 200
	tooDeep  = "values are nested more than 200 deep"
)

// A memberName is where the row's json has the quoted name of a nested object's member.
type memberName struct{ start, end, line int }

// copyValue appends the next value to the row's json, without its white space.
func (r *reader) copyValue(depth int) error {
	if kind := r.in.PeekKind(); kind == '[' || kind == '{' {
		return r.copyNested(byte(kind), depth+1)
	}
	value, err := r.in.ReadValue()
	if r.row.json = append(r.row.json, value...); err != nil {
		return err
	}
	return r.checkSize()
}

func (r *reader) checkSize() error {
	if len(r.row.json) > layout.MaxRecordSize {
		return fatal(r.in.place(r.row.line), "%v", layout.ErrRecordTooLarge)
	}
	return nil
}

func (r *reader) copyNested(bracket byte, depth int) error {
	if depth > maxDepth {
		return r.refuse(tooDeep)
	} else if err := r.in.enter(); err != nil {
		return err
	}
	r.row.json = append(r.row.json, bracket)
	outer := len(r.names)
	for first := true; r.in.more(); first = false {
		if !first {
			r.row.json = append(r.row.json, ',')
		}
		if bracket == '{' {
			start := len(r.row.json)
			if err := r.copyValue(depth); err != nil {
				return err
			}
			r.names = append(r.names, memberName{start, len(r.row.json), r.in.line()})
			r.row.json = append(r.row.json, ':')
		}
		if err := r.copyValue(depth); err != nil {
			return err
		}
	}
	if err := r.in.leave(); err != nil {
		return err
	}
	if bracket == '[' {
		r.row.json = append(r.row.json, ']')
		return r.checkSize()
	}
	r.row.json = append(r.row.json, '}')
	names := r.names[outer:]
	r.names = r.names[:outer]
	return cmp.Or(r.checkSize(), r.checkNames(names))
}

// checkNames reports a name that one object has twice. It reorders names.
func (r *reader) checkNames(names []memberName) error {
	spelling := func(n memberName) []byte { return unquote(r.row.json[n.start:n.end]) }
	slices.SortFunc(names, func(a, b memberName) int {
		return cmp.Or(bytes.Compare(spelling(a), spelling(b)), a.start-b.start)
	})
	for i := 1; i < len(names); i++ {
		if name := spelling(names[i]); bytes.Equal(name, spelling(names[i-1])) {
			return r.problem(names[i].line, repeated, text.Quote(string(name)), names[i-1].line)
		}
	}
	return nil
}
