package tiled

import (
	"cmp"
	"html"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
)

// An xmlParser reads the plain XML that editors write. encoding/xml looks at
// each byte of a layer and copies each name, which takes several times as long
// as all the rest of a build.
type xmlParser struct {
	*document
	at    int
	count int // of elements

	// Elements and attributes are allocated many at a time.
	spareElements   []element
	spareAttributes []attribute
}

func (d *document) parseXML() {
	p := xmlParser{document: d}
	var top element
	p.content(&top, 0)
	switch {
	case top.first == nil:
		d.fail(0, "the file has no elements")
	case top.first.next != nil:
		d.fail(top.first.next.at, "there is more after </%s>", text.Name(top.first.name))
		fallthrough
	default:
		d.root = top.first
	}
}

// content reads what is inside parent, and its end tag.
func (p *xmlParser) content(parent *element, depth int) {
	var pieces strings.Builder // of text that comments or elements have split
	addText := func(s string, at int) {
		switch {
		case parent.text == "":
			parent.text, parent.textAt = s, at
		case pieces.Len() == 0:
			pieces.WriteString(parent.text)
			fallthrough
		default:
			pieces.WriteString(s)
			parent.text = pieces.String()
		}
	}
	isData := parent.name == "data" || parent.name == "chunk"
	hasWords := parent.name == "property" || parent.name == "item" || parent.name == "text"

	for link := &parent.first; p.err == nil; {
		start := p.at
		length := strings.IndexByte(p.text[start:], '<')
		if length < 0 {
			if depth > 0 {
				p.fail(len(p.text), "the file ends inside <%s>", text.Name(parent.name))
			}
			return
		}
		p.at += length
		if between := p.text[start:p.at]; isData && skipSpace(between, 0) < length {
			addText(html.UnescapeString(between), start)
		} else if hasWords {
			addText(unescape(between, lineBreaks), start)
		}

		switch rest := p.text[p.at:]; {
		case strings.HasPrefix(rest, "</"):
			if name := strings.TrimSpace(p.between("</", ">")); name != parent.name || depth == 0 {
				p.fail(start+length, "</%s> does not close <%s>", text.Name(name), text.Name(parent.name))
			}
			return
		case strings.HasPrefix(rest, "<!--"):
			p.between("<!--", "-->")
		case strings.HasPrefix(rest, "<![CDATA["):
			addText(p.between("<![CDATA[", "]]>"), start+length)
		case strings.HasPrefix(rest, "<?"), strings.HasPrefix(rest, "<!"):
			p.between("<", ">")
		case isData && strings.HasPrefix(rest, "<tile"):
			addText(p.tileAsCSV(depth), start+length)
			addText(",", 0)
		default:
			e := p.newElement()
			*link, link = e, &e.next
			p.element(e, depth)
		}
	}
}

// tileAsCSV reads one cell of a layer that has an element for each, and keeps no element.
func (p *xmlParser) tileAsCSV(depth int) string {
	spare := p.spareAttributes
	e := p.newElement()
	p.element(e, depth)
	gid := cmp.Or(e.get("gid"), "0")
	if e.first == nil {
		*e, p.spareAttributes, p.spareElements = element{}, spare, p.spareElements[:len(p.spareElements)-1]
		p.count--
	}
	return gid
}

// between returns the text from open, which is next, to the first closing after it.
func (p *xmlParser) between(open, closing string) string {
	inside, _, closed := strings.Cut(p.text[p.at+len(open):], closing)
	if !closed {
		p.fail(p.at, "the file ends before %s", closing)
		return ""
	}
	p.at += len(open) + len(inside) + len(closing)
	return inside
}

const (
	elementBatch   = 64
	attributeBatch = 256
	maxAttributes  = 64 // of one element
)

func (p *xmlParser) newElement() *element {
	if p.count++; p.count > maxElements {
		p.fail(p.at, "the limit is %d elements in a file", maxElements)
	}
	if len(p.spareElements) == cap(p.spareElements) {
		p.spareElements = make([]element, 0, elementBatch)
	}
	p.spareElements = p.spareElements[:len(p.spareElements)+1]
	return &p.spareElements[len(p.spareElements)-1]
}

// element reads an element into e, from its "<".
func (p *xmlParser) element(e *element, depth int) {
	e.at = p.at
	p.at++
	if e.name = p.name(); e.name == "" {
		p.fail(e.at, "%s is not a tag", text.Quote(p.text[e.at:]))
	} else if depth == maxDepth {
		p.fail(e.at, "the limit is %d levels of nesting", maxDepth)
	}
	if len(p.spareAttributes) < maxAttributes {
		p.spareAttributes = make([]attribute, attributeBatch)
	}
	for count := 0; p.err == nil; count++ {
		e.attributes = p.spareAttributes[:count:count]
		p.at = skipSpace(p.text, p.at)
		switch rest := p.text[p.at:]; {
		case strings.HasPrefix(rest, "/>"):
			p.at, p.spareAttributes = p.at+len("/>"), p.spareAttributes[count:]
			return
		case strings.HasPrefix(rest, ">"):
			p.at, p.spareAttributes = p.at+len(">"), p.spareAttributes[count:]
			p.content(e, depth+1)
			return
		case count == maxAttributes:
			p.fail(e.at, "the limit is %d attributes in an element", maxAttributes)
		default:
			p.spareAttributes[count] = p.attribute(e)
		}
	}
}

var endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '=': true, '/': true, '<': true, '>': true, '"': true, '\'': true}

func (p *xmlParser) name() string {
	s, start, end := p.text, p.at, p.at
	for end < len(s) && !endsName[s[end]] {
		end++
	}
	p.at = end
	return s[start:end]
}

func (p *xmlParser) attribute(e *element) attribute {
	s, start, name := p.text, p.at, p.name()
	equals := skipSpace(s, p.at)
	quote := skipSpace(s, equals+1)
	if quote >= len(s) {
		p.fail(len(s), "the file ends inside <%s>", text.Name(e.name))
		return attribute{}
	}
	if name == "" || s[equals] != '=' || s[quote] != '"' && s[quote] != '\'' {
		p.fail(start, `<%s>: %s is not of the form name="value"`, text.Name(e.name), text.Quote(s[start:]))
		return attribute{}
	}
	plain := true
	for end := quote + 1; end < len(s) && s[end] != '<'; end++ {
		if c := s[end]; c == s[quote] {
			value := s[quote+1 : end]
			if p.at = end + 1; !plain {
				value = unescape(value, attributeSpaces)
			}
			return attribute{name, value}
		} else if c == '&' || c < ' ' {
			plain = false
		}
	}
	p.fail(start, "<%s>: the value of %s has no closing quote", text.Name(e.name), text.Name(name))
	return attribute{}
}

// XML reads all line breaks alike, and in an attribute as spaces.
var (
	lineBreaks      = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	attributeSpaces = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ", "\t", " ")
)

func unescape(s string, spaces *strings.Replacer) string {
	return html.UnescapeString(spaces.Replace(s))
}
