package document

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// A shape is how a file holds its rows.
type shape int

const (
	series  shape = iota // each value is a row, or an array of them
	single               // the one object is a row
	keyed                // each member is a row, and its name is the key
	wrapped              // one member holds the rows
)

func (s shape) String() string {
	return [...]string{"a series of rows", "one row", "rows by key", "rows inside a member"}[s]
}

// A fileShape is a file's shape and, if it is wrapped, the member with the rows.
type fileShape struct {
	shape
	member string
}

func (r *reader) readFile() error {
	file, err := r.shapeOfFile()
	if err != nil {
		return err
	}
	for r.in.rewind(); ; {
		if end, err := r.in.atEnd(); end {
			return err
		}
		switch {
		case file.shape == wrapped:
			err = r.readMember(file.member)
		case file.shape == keyed:
			err = r.readKeyed()
		case file.shape == single && r.columns.idIsKey:
			name := filepath.Base(r.in.path)
			err = r.readRow(rowName{text: []byte(strings.TrimSuffix(name, filepath.Ext(name))), given: true})
		case r.in.PeekKind() == '[':
			err = r.readArray()
		default:
			err = r.readRow(rowName{})
		}
		if err != nil {
			return err
		}
	}
}

// shapeOfFile returns the open file's shape. The objects of a folder must all have
// one, so that an edit cannot quietly turn a row into a table.
func (r *reader) shapeOfFile() (file fileShape, err error) {
	file, known := r.shapes[r.in.path]
	if known {
		return file, nil
	} else if file.shape, file.member, err = r.findShape(); err != nil {
		return file, err
	}
	if r.shapes[r.in.path] = file; file.shape == series {
		return file, nil
	}
	r.model = cmp.Or(r.model, r.in.path)
	if model := r.shapes[r.model]; file.shape != model.shape {
		return file, fatal(r.in.path, "it reads as %v, but %s reads as %v; an object that has the field %s is always one row",
			file.shape, r.model, model.shape, text.Quote(r.columns.idName))
	}
	return file, nil
}

func (r *reader) findShape() (_ shape, member string, err error) {
	if r.request.From != "" {
		return wrapped, r.request.From, nil
	} else if isJSONLines(r.in.path) {
		return series, "", nil
	}
	r.in.rewind()
	if end, err := r.in.atEnd(); end && err == nil && !isYAML(r.in.path) {
		return 0, "", fatal(r.in.path, "the file is empty; a table without rows is []")
	} else if end || r.in.PeekKind() != '{' {
		return series, "", err
	}
	o, err := r.readOutline()
	if err != nil {
		return 0, "", err
	}
	if end, err := r.in.atEnd(); !end || err != nil {
		return series, "", err
	}

	inFolder := r.request.Folder || len(r.request.Paths) > 1
	switch {
	case o.hasKey:
		return single, "", nil
	case o.members == 1 && o.objects+len(o.arrays) == 1 && layout.Fold(o.first) == layout.Fold(r.request.Name):
		return wrapped, o.first, nil
	case o.objects == o.members && (o.members > 0 || !inFolder):
		return keyed, "", nil
	case inFolder || len(o.arrays) == 0 && o.objects == 0:
		return single, "", nil
	case len(o.arrays) == 1:
		return wrapped, o.arrays[0], nil
	case len(o.arrays) > 1:
		return 0, "", fatal(r.in.path, "both %s and %s could hold the rows; name one, as in from=%s#%s",
			text.Quote(o.arrays[0]), text.Quote(o.arrays[1]), filepath.Base(r.in.path), text.Name(o.arrays[0]))
	}
	return 0, "", fatal(o.strayPlace, "this is not an object, so the file is not rows by key; "+
		"if the rows are in a member, add #MEMBER to from=, and if the file is one row, give it the field %s", text.Quote(r.columns.idName))
}

// An outline is what an object's members say about its shape.
type outline struct {
	members    int
	objects    int      // how many of them are objects
	arrays     []string // those that are arrays of objects, or empty
	first      string
	hasKey     bool   // one is a key field
	strayPlace string // of the first that is not an object
}

// schemaMember tells editors what a file should hold. It is not a row.
const schemaMember = "$schema"

func (r *reader) readOutline() (o outline, err error) {
	if err := r.in.enter(); err != nil {
		return o, err
	}
	var name []byte
	for r.in.more() {
		if name, err = r.readName(name); err != nil {
			return o, err
		}
		kind := r.in.PeekKind()
		if kind != '{' && o.strayPlace == "" && string(name) != schemaMember {
			o.strayPlace = r.in.place(r.in.line())
		}
		holdsRows, err := r.skipValue()
		if err != nil {
			return o, err
		} else if string(name) == schemaMember {
			continue
		}
		if o.members++; o.members == 1 {
			o.first = string(name)
		}
		switch {
		case kind == '{':
			o.objects++
		case holdsRows && len(o.arrays) < 2:
			o.arrays = append(o.arrays, string(name))
		case kind != '[':
			o.hasKey = o.hasKey || r.columns.namesKey(string(name))
		}
	}
	return o, r.in.leave()
}

// skipValue also reports whether the value is an array that could hold rows:
// the first thing in it other than null, if any, is an object.
func (r *reader) skipValue() (holdsRows bool, err error) {
	if r.in.PeekKind() != '[' {
		return false, r.in.SkipValue()
	}
	first := jsontext.Kind('n')
	for err = r.in.enter(); err == nil && r.in.more(); err = r.in.SkipValue() {
		if first == 'n' {
			first = r.in.PeekKind()
		}
	}
	if err != nil {
		return false, err
	}
	return first == 'n' || first == '{', r.in.leave()
}

// readName reads a member's name into buffer.
func (r *reader) readName(buffer []byte) ([]byte, error) {
	quoted, err := r.in.ReadValue()
	if err != nil {
		return nil, err
	}
	return append(buffer[:0], unquote(quoted)...), nil
}

// readMember reads the rows in one member of an object.
func (r *reader) readMember(member string) (err error) {
	if r.in.PeekKind() != '{' {
		return r.refuse("there is no member " + text.Quote(member) + ", because this is not an object")
	}
	const mostListed = 10
	var name []byte
	var others []string
	foundAt := 0
	for err = r.in.enter(); err == nil && r.in.more(); {
		if name, err = r.readName(name); err != nil {
			break
		}
		switch line, kind := r.in.line(), r.in.PeekKind(); {
		case !strings.EqualFold(string(name), member):
			if len(others) < mostListed {
				others = append(others, text.Quote(string(name)))
			}
			err = r.in.SkipValue()
		case foundAt > 0:
			err = fatal(r.in.place(line), repeated, text.Quote(string(name)), foundAt)
		case kind == '[':
			foundAt, err = line, r.readArray()
		case kind == '{':
			foundAt, err = line, r.readKeyed()
		default:
			err = r.refuse("this is not an array or an object, so it holds no rows")
		}
	}
	if err != nil {
		return err
	} else if err := r.in.leave(); err != nil || foundAt > 0 {
		return err
	}
	return fatal(r.in.path, "there is no member %s; it has [%s]", text.Quote(member), strings.Join(others, ", "))
}

// refuse ends the reading at the next value.
func (r *reader) refuse(cause string) error {
	if _, err := r.in.ReadToken(); err != nil {
		return err
	}
	return fatal(r.in.place(r.in.line()), "%s", cause)
}

func (r *reader) readArray() (err error) {
	for err = r.in.enter(); err == nil && r.in.more(); {
		err = r.readRow(rowName{})
	}
	if err != nil {
		return err
	}
	return r.in.leave()
}

func (r *reader) readKeyed() (err error) {
	// The build finds a repeated name if names are the table's key, and needs no map to do so.
	lines := map[string]int{}
	name := rowName{given: true, binding: true}
	for err = r.in.enter(); err == nil && r.in.more(); {
		if name.text, err = r.readName(name.text); err != nil {
			break
		}
		name.line = r.in.line()
		if first, ok := lines[string(name.text)]; ok {
			return fatal(r.in.place(name.line), repeated, text.Quote(string(name.text)), first)
		} else if !r.columns.idIsKey {
			lines[string(name.text)] = name.line
		}
		if string(name.text) == schemaMember {
			err = r.in.SkipValue()
		} else {
			err = r.readRow(name)
		}
	}
	if err != nil {
		return err
	}
	return r.in.leave()
}
