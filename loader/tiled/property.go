package tiled

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// A borrowedFile is a file property of a tileset or template. It counts from
// that file's folder, until a map inherits it.
type borrowedFile struct{ dir, name string }

// properties returns an element's properties, or nil.
func (d *document) properties(e *element) layout.Properties { return d.members(e, false) }

func (d *document) members(e *element, nested bool) (found layout.Properties) {
	for list := range e.children("properties") {
		for p := range list.children("property") {
			if found == nil {
				found = layout.Properties{}
			}
			found[d.keep(p.get("name"))] = d.propertyValue(p, nested)
		}
	}
	return found
}

// keep copies text from a tileset, which outlives its document.
func (d *document) keep(s string) string {
	if d.root.name == "tileset" {
		return strings.Clone(s)
	}
	return s
}

func (d *document) propertyValue(p *element, nested bool) any {
	value, inline := p.lookUp("value")
	if !inline || value == "" && strings.TrimSpace(p.text) != "" {
		value = p.text // Text of several lines is inside the element.
	}
	switch kind := p.get("type"); kind {
	case "int", "object", "float":
		number := cmp.Or(strings.TrimSpace(value), "0")
		n, isInt := layout.Properties{"": number}.Int("")
		// JSON does not say which members of a class are floats, so neither syntax keeps that.
		if isInt && (kind != "float" || nested) {
			return n
		}
		f, isFloat := layout.Properties{"": number}.Float("")
		if !isFloat || kind != "float" {
			d.fail(p.at, "property %s: %s is not of type %s", text.Name(p.get("name")), text.Quote(value), kind)
		}
		return f
	case "bool":
		truth, err := strconv.ParseBool(cmp.Or(strings.TrimSpace(value), "false"))
		if err != nil {
			d.fail(p.at, "property %s: %s is neither true nor false", text.Name(p.get("name")), text.Quote(value))
		}
		return truth
	case "class":
		if members := d.members(p, true); members != nil {
			return members
		}
		return layout.Properties{}
	case "list":
		list := []any{}
		for item := range p.children("item") {
			list = append(list, d.propertyValue(item, nested))
		}
		return list
	case "file":
		if d.root.name != "map" && !nested && p.name == "property" && value != "" && !strings.Contains(value, ":") && value[0] != '/' {
			return borrowedFile{filepath.Dir(d.path), d.keep(value)}
		}
	}
	return d.keep(value)
}

// seenFrom returns a property as a map in dir has it.
func seenFrom(dir string, value any) any {
	file, ok := value.(borrowedFile)
	if !ok {
		return value
	}
	path := filepath.Join(file.dir, filepath.FromSlash(file.name))
	if relative, err := filepath.Rel(dir, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

// inherit gives own each of a parent's properties that it lacks, and returns it.
func inherit(own, parent layout.Properties, dir string) layout.Properties {
	if own == nil && len(parent) > 0 {
		own = make(layout.Properties, len(parent))
	}
	for name, value := range parent {
		if _, has := own[name]; !has {
			own[name] = seenFrom(dir, value)
		}
	}
	return own
}
