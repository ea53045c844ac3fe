// Package rawjson reads and patches JSON as text. Decoding a provider's message
// and encoding it again would lose its unknown fields, their order and its large
// numbers.
package rawjson

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/echo/echo/pkg/events"
)

// Has reports whether v is there and not null.
func Has(v gjson.Result) bool { return v.Type != gjson.Null }

// Either returns the first of the fields that v has, and its name.
func Either(v gjson.Result, names ...string) (gjson.Result, string) {
	for _, name := range names {
		field := v.Get(name)
		if Has(field) {
			return field, name
		}
	}
	return gjson.Result{}, ""
}

// First returns the first of the fields that v has.
func First(v gjson.Result, names ...string) gjson.Result {
	field, _ := Either(v, names...)
	return field
}

// Type returns the field "type" of an object.
func Type(object string) string { return gjson.Get(object, "type").Str }

// Quote returns text as a JSON string.
func Quote(text string) string {
	out, _ := events.Marshal(text) // a string always encodes
	return string(out)
}

// List returns the JSON array of these JSON values.
func List(values []string) string { return "[" + strings.Join(values, ",") + "]" }

// Elements returns the JSON of each element of an array. Any other value is its
// own only element, and null has none.
func Elements(v gjson.Result) []string {
	var elements []string
	for _, element := range v.Array() {
		elements = append(elements, element.Raw)
	}
	return elements
}

// Compact returns a JSON value without white space.
func Compact(value string) string { return gjson.Get(value, "@ugly").Raw }

// Set returns object with the JSON value at path.
func Set(object, path, value string) string {
	out, err := sjson.SetRaw(object, path, value)
	if err != nil {
		return object // sjson refuses malformed paths only, and ours are fixed
	}
	return out
}

// SetText returns object with text at path, byte for byte if it is there already.
// An empty text adds no field.
func SetText(object, path, text string) string {
	if gjson.Get(object, path).Str == text {
		return object
	}
	return Set(object, path, Quote(text))
}

// Unset returns object without the value at path.
func Unset(object, path string) string {
	out, err := sjson.Delete(object, path)
	if err != nil {
		return object // as in Set
	}
	return out
}

// Filter returns object with only the fields that keep accepts. It returns any
// other value as it is.
func Filter(object string, keep func(key string, value gjson.Result) bool) string {
	v := gjson.Parse(object)
	if !v.IsObject() {
		return object
	}
	var kept [][2]string
	dropped := false
	for key, value := range v.ForEach {
		if keep(key.Str, value) {
			kept = append(kept, [2]string{key.Raw, value.Raw})
		} else {
			dropped = true
		}
	}
	if !dropped {
		return object
	}
	fields := make([]string, len(kept))
	for i, field := range kept {
		fields[i] = field[0] + ":" + field[1]
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// Tidy returns object without its null fields, and without those named.
func Tidy(object string, unwanted ...string) string {
	return Filter(object, func(key string, value gjson.Result) bool {
		return Has(value) && !slices.Contains(unwanted, key)
	})
}

// Edit returns object with the value at path changed, if there is one.
func Edit(object, path string, change func(value string) string) string {
	before := gjson.Get(object, path)
	if !Has(before) {
		return object
	}
	after := change(before.Raw)
	if after == before.Raw {
		return object
	}
	return Set(object, path, after)
}

// EditEach returns object with each element of the array at path changed, if
// there is one. An element that is changed to "" is removed.
func EditEach(object, path string, change func(element string) string) string {
	array := gjson.Get(object, path)
	if !array.IsArray() {
		return object
	}
	before := Elements(array)
	after := Map(before, change)
	if slices.Equal(before, after) {
		return object
	}
	return Set(object, path, List(after))
}

// Map returns the values changed, without those that are changed to "".
func Map(values []string, change func(value string) string) []string {
	var out []string
	for _, value := range values {
		changed := change(value)
		if changed != "" {
			out = append(out, changed)
		}
	}
	return out
}
