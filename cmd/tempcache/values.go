package main

import (
	"strings"

	"github.com/tempcache/tempcache/internal/jsonread"
)

// lineWidth is how long a line may grow by joining values.
const lineWidth = 100

// A child is a member of a JSON object, or an element of an array, which has no name.
type child struct {
	name  string
	value []byte
}

// children returns what is directly inside a JSON value, in the order in which it was written.
func children(value []byte) (all []child) {
	r := jsonread.New(value)
	if !jsonread.Nested(value) || !r.Enter() {
		return nil
	}
	for r.More() {
		var name []byte
		if value[0] == '{' {
			name, _ = jsonread.Unquote(r.Next())
		}
		all = append(all, child{string(name), r.Next()})
	}
	return all
}

// linesOf spells a JSON value for people. Text is bare, and keeps its line breaks.
func linesOf(value []byte) []string {
	if value[0] == '"' {
		text, _ := jsonread.Unquote(value)
		return strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	}
	return nestedLines(value, 0)
}

// nestedLines puts plain values side by side while they fit, and others below each other, as YAML does.
func nestedLines(value []byte, depth int) (lines []string) {
	const deepest = 16
	if !jsonread.Nested(value) || depth == deepest {
		return []string{plainValue(value)}
	}
	inside := children(value)
	if line, ok := oneLine(inside); ok {
		return []string{line}
	}
	each, tall := make([][]string, len(inside)), false
	for i, c := range inside {
		each[i] = nestedLines(c.value, depth+1)
		tall = tall || len(each[i]) > 1
	}
	for i, c := range inside {
		switch {
		case value[0] == '[' && (tall || depth > 0):
			lines = append(lines, indent("- ", "  ", each[i])...)
		case value[0] == '[':
			lines = append(lines, each[i]...)
		case len(each[i]) == 1 && !strings.HasPrefix(each[i][0], "- "):
			lines = append(lines, c.name+": "+each[i][0])
		default:
			lines = append(append(lines, c.name+":"), indent("  ", "  ", each[i])...)
		}
	}
	return lines
}

// oneLine returns "object 7, amount 2" or "fire, ice", unless something is nested or that is too long.
func oneLine(inside []child) (_ string, ok bool) {
	if len(inside) == 0 {
		return "none", true
	}
	parts := make([]string, len(inside))
	for i, c := range inside {
		if jsonread.Nested(c.value) {
			return "", false
		}
		parts[i] = strings.TrimPrefix(c.name+" "+plainValue(c.value), " ")
	}
	line := strings.Join(parts, ", ")
	return line, len(line) <= lineWidth
}

// plainValue leaves text in quotes only if it would not stand out from its neighbours without them.
func plainValue(value []byte) string {
	if string(value) == "null" {
		return "NULL"
	}
	if value[0] == '"' {
		if text, _ := jsonread.Unquote(value); len(text) > 0 && !strings.ContainsAny(string(text), ", \n") {
			return string(text)
		}
	}
	return string(value)
}

// indent starts the first line with first, and the others with rest.
func indent(first, rest string, lines []string) []string {
	for i := range lines {
		lines[i], first = first+lines[i], rest
	}
	return lines
}
