package tiled

import (
	"cmp"
	"strconv"
	"strings"
)

// toElement returns the element that a .tmx has in place of a JSON object. It
// takes the forms from before Tiled 1.2 too.
func toElement(name string, v *jsonValue) *element {
	e := &element{name: name, at: v.at, attributes: make([]attribute, 0, len(v.items))}
	link := &e.first
	add := func(child *element) { *link, link = child, &child.next }
	for i := range v.items {
		switch m := &v.items[i]; m.key {
		case "layers":
			for i := range m.items {
				add(toLayer(&m.items[i]))
			}
		case "tilesets", "objects", "tiles":
			for i := range m.items {
				add(toItem(strings.TrimSuffix(m.key, "s"), &m.items[i]))
			}
		case "tileproperties":
			for i := range m.items {
				tile := toItem("tile", &jsonValue{key: m.items[i].key, at: m.at})
				tile.first = toProperties(&m.items[i], v.get("tilepropertytypes").get(m.items[i].key))
				add(tile)
			}
		case "tileset", "object":
			add(toElement(m.key, m))
		case "properties":
			add(toProperties(m, v.get("propertytypes")))
		case "point", "ellipse", "capsule":
			if m.text == "true" {
				add(&element{name: m.key, at: m.at})
			}
		case "polygon", "polyline":
			if m.kind == jsonArray {
				add(toPoints(m))
			}
		case "text":
			add(&element{name: "text", at: m.at, text: m.get("text").text})
		case "image":
			add(&element{name: "image", at: m.at, attributes: []attribute{{"width", v.get("imagewidth").text}, {"height", v.get("imageheight").text}}})
		case "data", "chunks": // toLayer takes these.
		default:
			if m.kind != jsonNull && m.kind <= jsonString {
				e.attributes = append(e.attributes, attribute{m.key, m.text})
			}
		}
	}
	return e
}

// toItem is toElement for an item of an array, or of an object that has ids for keys.
func toItem(name string, v *jsonValue) *element {
	e := toElement(name, v)
	if v.key != "" {
		e.attributes = append(e.attributes, attribute{"id", v.key})
	}
	return e
}

func toLayer(v *jsonValue) *element {
	kind := v.get("type").text
	if kind != "tilelayer" {
		return toElement(kind, v)
	}
	cells, chunks := v.get("data"), v.get("chunks")
	data := &element{name: "data", at: cmp.Or(cells.at, v.at), text: cells.text, textAt: cells.at + len("["), attributes: []attribute{
		{"encoding", cmp.Or(v.get("encoding").text, "csv")}, {"compression", v.get("compression").text},
	}}
	link := &data.first
	for i := range chunks.items {
		chunk, cells := toElement("chunk", &chunks.items[i]), chunks.items[i].get("data")
		chunk.text, chunk.textAt = cells.text, cells.at+len("[")
		*link, link = chunk, &chunk.next
	}
	layer := toElement("layer", v)
	layer.first, data.next = data, layer.first
	return layer
}

func toPoints(v *jsonValue) *element {
	points := make([]string, len(v.items))
	for i := range v.items {
		points[i] = v.items[i].get("x").text + "," + v.items[i].get("y").text
	}
	return &element{name: v.key, at: v.at, attributes: []attribute{{"points", strings.Join(points, " ")}}}
}

// toProperties takes an array of names, types and values, or an object of values with their types apart.
func toProperties(v, types *jsonValue) *element {
	typeOf := make(map[string]string, len(types.items))
	for _, t := range types.items {
		typeOf[t.key] = t.text
	}
	e := &element{name: "properties", at: v.at}
	link := &e.first
	for i := range v.items {
		if item := &v.items[i]; v.kind == jsonArray {
			*link = toProperty("property", item.get("name").text, item.get("type").text, item.get("value"))
		} else {
			*link = toProperty("property", item.key, typeOf[item.key], item)
		}
		link = &(*link).next
	}
	return e
}

func toProperty(tag, name, kind string, value *jsonValue) *element {
	e := &element{name: tag, at: value.at}
	switch value.kind {
	case jsonObject:
		kind, e.first = "class", toProperties(value, &jsonValue{})
	case jsonArray:
		kind = "list"
		link := &e.first
		for i := range value.items {
			item, kind := &value.items[i], ""
			if typed := item.get("value"); typed.kind != jsonNull {
				item, kind = typed, item.get("type").text
			}
			*link = toProperty("item", "", kind, item)
			link = &(*link).next
		}
	case jsonBool:
		kind = cmp.Or(kind, "bool")
	case jsonNumber:
		if _, err := strconv.Atoi(value.text); err == nil {
			kind = cmp.Or(kind, "int")
		}
		kind = cmp.Or(kind, "float")
	}
	e.attributes = []attribute{{"name", name}, {"type", kind}, {"value", value.text}}
	return e
}
