package document

import (
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/tempcache/tempcache/internal/text"
)

const (
	// Aliases may expand a file to freeExpansion plus expansionFactor times its
	// size, but not beyond maxExpansion.
	freeExpansion   = 1 << 20
	expansionFactor = 100
	maxExpansion    = 64 << 20

	// mergeCost is how many bytes of expansion a merged member counts for, since
	// one that is overridden takes time but writes nothing.
	mergeCost = 8
)

// A rewriter turns YAML nodes into JSON.
type rewriter struct {
	path   string
	json   []byte
	line   int // that json has reached
	merged int // the cost of merges so far
	limit  int
}

func (w *rewriter) fail(n *yaml.Node, format string, args ...any) error {
	return fatal(linePlace(w.path, n.Line), format, args...)
}

// checkBounds stops aliases that multiply, or that contain themselves.
func (w *rewriter) checkBounds(depth int) error {
	const aboveCells = 3 // a wrapper, its table and the row
	switch {
	case depth > maxDepth+aboveCells:
		return fatal(linePlace(w.path, w.line), "%s, or an anchor contains an alias of itself", tooDeep)
	case len(w.json)+w.merged > w.limit:
		return fatal(linePlace(w.path, w.line), "aliases expand the file beyond %s, the limit for one of its size", humanize.IBytes(uint64(w.limit)))
	}
	return nil
}

// reach goes on to a node's line. What an alias stands for is on earlier lines,
// and so it stays on the alias's.
func (w *rewriter) reach(n *yaml.Node) {
	for ; w.line < n.Line; w.line++ {
		w.json = append(w.json, '\n')
	}
}

func resolveAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (w *rewriter) write(n *yaml.Node, depth int) error {
	if n.Kind != yaml.ScalarNode || n.Value != "" { // The parser puts a missing value on the next token's line.
		w.reach(n)
	}
	if err := w.checkBounds(depth); err != nil {
		return err
	}
	switch n = resolveAlias(n); {
	case n.Kind == yaml.ScalarNode:
		return w.writeScalar(n)
	case n.Kind == yaml.SequenceNode && n.Tag == "!!seq":
		return w.writeSequence(n, depth+1)
	case n.Kind == yaml.MappingNode && n.Tag == "!!map":
		return w.writeMapping(n, depth+1)
	}
	return w.fail(n, "%v", unknownTag(n.Tag))
}

func (w *rewriter) writeScalar(n *yaml.Node) error {
	literal, err := resolveScalar(n)
	switch {
	case err != nil:
		return w.fail(n, "%v", err)
	case literal == "":
		return w.writeText(n, n.Value)
	}
	w.json = append(w.json, literal...)
	return nil
}

func (w *rewriter) writeText(n *yaml.Node, s string) (err error) {
	if w.json, err = jsontext.AppendQuote(w.json, s); err != nil {
		return w.fail(n, "%s is not valid text", text.Quote(s))
	}
	return nil
}

func (w *rewriter) writeSequence(n *yaml.Node, depth int) error {
	w.json = append(w.json, '[')
	for i, item := range n.Content {
		if i > 0 {
			w.json = append(w.json, ',')
		}
		if err := w.write(item, depth); err != nil {
			return err
		}
	}
	w.json = append(w.json, ']')
	return nil
}

func (w *rewriter) writeMapping(n *yaml.Node, depth int) error {
	members, err := w.members(n, depth)
	if err != nil {
		return err
	}
	w.json = append(w.json, '{')
	for i, m := range members {
		if i > 0 {
			w.json = append(w.json, ',')
		}
		w.reach(m.at)
		if err := w.writeText(m.at, m.name); err != nil {
			return err
		}
		w.json = append(w.json, ':')
		if err := w.write(m.value, depth); err != nil {
			return err
		}
	}
	w.json = append(w.json, '}')
	return nil
}

// A member is a key of a mapping and its value.
type member struct {
	name      string
	at, value *yaml.Node
}

// members returns a mapping's members, with those that it merges in the place of
// its << key. Repeated keys are left for the JSON reader to report.
func (w *rewriter) members(n *yaml.Node, depth int) ([]member, error) {
	members := make([]member, 0, len(n.Content)/2)
	var merge member
	mergeAt := 0
	for i := 0; i < len(n.Content); i += 2 {
		m := member{at: n.Content[i], value: n.Content[i+1]}
		switch key := resolveAlias(m.at); {
		case key.Kind != yaml.ScalarNode:
			return nil, w.fail(m.at, "a key must be text or a number")
		case key.Tag != "!!merge":
			m.name = keyName(key)
			members = append(members, m)
		case merge.at != nil:
			return nil, w.fail(m.at, repeated+"; merge several with <<: [*a, *b]", "<<", merge.at.Line)
		default:
			merge, mergeAt = m, len(members)
		}
	}
	if merge.at == nil {
		return members, nil
	}
	inherited, err := w.inherit(merge, members, depth+1)
	return slices.Insert(members, mergeAt, inherited...), err
}

// inherit returns the members that a merge adds to a mapping's own. Of several
// merged mappings, the earlier wins.
func (w *rewriter) inherit(merge member, own []member, depth int) (inherited []member, err error) {
	parents := []*yaml.Node{merge.value}
	if list := resolveAlias(merge.value); list.Kind == yaml.SequenceNode {
		parents = list.Content
	}
	const ownRank = 0
	rank := map[string]int{} // of the mapping that gave each name
	for _, m := range own {
		rank[m.name] = ownRank
	}
	for i, parent := range parents {
		if parent = resolveAlias(parent); parent.Kind != yaml.MappingNode {
			return nil, w.fail(merge.at, "<< merges a mapping or a list of mappings, as in <<: *base")
		} else if err := w.checkBounds(depth); err != nil {
			return nil, err
		}
		members, err := w.members(parent, depth)
		if err != nil {
			return nil, err
		}
		w.merged += mergeCost * (1 + len(members))
		for _, m := range members {
			if winner, taken := rank[m.name]; !taken || winner == i+1 {
				rank[m.name] = i + 1
				if parent.Line < merge.at.Line { // Messages point to the <<, not to the anchor.
					m.at = merge.at
				}
				inherited = append(inherited, m)
			}
		}
	}
	return inherited, nil
}
