package outline

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A Value is a place in a parsed text. The zero Value is absent, and so is all within it.
type Value struct {
	document *document
	index    int32
}

func (v Value) node() *node { return &v.document.nodes[v.index] }

// Raw returns the value's JSON, a slice of the text.
func (v Value) Raw() string {
	if v.document == nil {
		return ""
	}
	n := v.node()
	return v.document.text[n.start:n.end]
}

func (v Value) first() byte {
	if v.document == nil {
		return 0
	}
	return v.document.text[v.node().start]
}

// Has reports whether the value is there and not null.
func (v Value) Has() bool { return v.document != nil && v.first() != 'n' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.first() == '"' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsEmpty reports whether the value has no fields and no elements.
func (v Value) IsEmpty() bool { return v.document == nil || v.node().next == v.index+1 }

// Str returns the text of a string, and "" for any other value.
func (v Value) Str() string {
	if !v.IsString() {
		return ""
	}
	return unquote(v.Raw())
}

func unquote(quoted string) string {
	if strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	return gjson.Parse(quoted).Str
}

// Key returns the name that the value has in its object.
func (v Value) Key() string {
	if v.document == nil {
		return ""
	}
	n := v.node()
	if n.escapedKey {
		return unquote(v.document.text[n.keyStart-1 : n.keyEnd+1])
	}
	return v.document.text[n.keyStart:n.keyEnd]
}

// Children yields the fields of an object, or the elements of an array.
func (v Value) Children(yield func(Value) bool) {
	if v.document == nil {
		return
	}
	nodes := v.document.nodes
	for i := v.index + 1; i < nodes[v.index].next; i = nodes[i].next {
		if !yield(Value{v.document, i}) {
			return
		}
	}
}

// Get returns the first field of this name, even if it is null.
func (v Value) Get(key string) Value {
	for field := range v.Children {
		if field.Key() == key {
			return field
		}
	}
	return Value{}
}

// First returns the first of the named fields that is there and not null.
func (v Value) First(keys ...string) Value {
	for _, key := range keys {
		field := v.Get(key)
		if field.Has() {
			return field
		}
	}
	return Value{}
}

// Type returns the text of the field "type".
func (v Value) Type() string { return v.Get("type").Str() }

// Len counts the fields or the elements.
func (v Value) Len() int {
	count := 0
	for range v.Children {
		count++
	}
	return count
}

// List returns the elements of an array. An object is its own only element, as Gemini
// reads it, and any other value has none.
func (v Value) List() []Value {
	if v.IsObject() {
		return []Value{v}
	}
	elements := make([]Value, 0, v.Len())
	for element := range v.Children {
		elements = append(elements, element)
	}
	return elements
}

// Depth returns how deep the value's brackets nest.
func (v Value) Depth() int {
	if !v.IsObject() && !v.IsArray() {
		return 0
	}
	deepest := 0
	for child := range v.Children {
		deepest = max(deepest, child.Depth())
	}
	return 1 + deepest
}

// Raws returns the JSON of each value.
func Raws(values []Value) []string {
	raws := make([]string, len(values))
	for i, v := range values {
		raws[i] = v.Raw()
	}
	return raws
}
