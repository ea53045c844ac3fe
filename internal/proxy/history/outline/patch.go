package outline

import (
	"cmp"
	"slices"
	"strings"
)

// A Patch replaces a stretch of a parsed text.
type Patch struct {
	start, end int32
	texts      []string
}

// Replace puts JSON, given in any number of stretches, in the place of a value that is there.
func (v Value) Replace(json ...string) Patch {
	return Patch{v.node().start, v.node().end, json}
}

// Append adds an element to an array. An empty one may get only one such patch.
func (v Value) Append(json string) Patch {
	closing := v.node().end - 1
	if v.IsEmpty() {
		return Patch{closing, closing, []string{json}}
	}
	return Patch{closing, closing, []string{",", json}}
}

// Set replaces or adds a field of an object, as [Value.Append] does. The key needs no escapes.
func (v Value) Set(key, json string) Patch {
	field := v.Get(key)
	if field.document != nil {
		return field.Replace(json)
	}
	return v.Append(`"` + key + `":` + json)
}

// With returns the value's JSON with the patches, which lie within it and do not overlap.
// It allocates the result once, and without patches not at all.
func (v Value) With(patches ...Patch) string {
	if len(patches) == 0 {
		return v.Raw()
	}
	return v.document.patch(v.node().start, v.node().end, patches)
}

// TextWith is [Value.With] for the whole text, with the white space around it.
func (v Value) TextWith(patches ...Patch) string {
	if len(patches) == 0 {
		return v.document.text
	}
	return v.document.patch(0, int32(len(v.document.text)), patches)
}

func (d *document) patch(start, end int32, patches []Patch) string {
	slices.SortStableFunc(patches, func(a, b Patch) int { return cmp.Compare(a.start, b.start) })
	size := int(end - start)
	for _, p := range patches {
		size -= int(p.end - p.start)
		for _, text := range p.texts {
			size += len(text)
		}
	}
	var out strings.Builder
	out.Grow(size)
	for _, p := range patches {
		out.WriteString(d.text[start:p.start])
		for _, text := range p.texts {
			out.WriteString(text)
		}
		start = p.end
	}
	out.WriteString(d.text[start:end])
	return out.String()
}
