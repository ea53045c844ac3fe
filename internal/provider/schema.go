package provider

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxSchemaNodes bounds a schema with its references inlined, which can grow
// exponentially.
const maxSchemaNodes = 5000

var toolName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

type object = map[string]any

// CheckTool says why a tool cannot be offered to a model, or returns nil.
func CheckTool(t Tool) error {
	_, err := t.parameters()
	return err
}

// parameters returns the tool's schema in the subset that all providers take.
// References are inlined, and a recursive one keeps only its type where it
// recurs. What is dropped only loosens the schema, so the caller must validate
// arguments against the original.
func (t Tool) parameters() (map[string]any, error) {
	if !toolName.MatchString(t.Name) {
		return nil, fmt.Errorf("tool %.80q: want a name that matches %s", t.Name, toolName)
	}
	root := object{}
	if len(t.Schema) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(t.Schema))
		decoder.UseNumber()
		if err := decoder.Decode(&root); err != nil {
			return nil, fmt.Errorf("tool %s: schema: %w", t.Name, err)
		}
	}
	c := converter{root: root, inside: []string{"#"}}
	schema := c.convert(root)
	if kind, ok := schema["type"]; ok && kind != "object" {
		c.err = fmt.Errorf("the arguments have type %v; want object", kind)
	}
	if c.err != nil {
		return nil, fmt.Errorf("tool %s: schema: %w", t.Name, c.err)
	}
	// No provider takes a choice at the top, so offer the properties of all.
	choices, _ := schema["anyOf"].([]any)
	delete(schema, "anyOf")
	for _, choice := range choices {
		merge(schema, object{"properties": choice.(object)["properties"]})
	}
	merge(schema, object{"type": "object", "properties": object{}})
	return schema, nil
}

// plainKeywords hold no schema, and are copied as they are.
var plainKeywords = []string{
	"type", "title", "description", "enum", "default", "format", "pattern", "required",
	"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems",
}

type converter struct {
	root   object
	inside []string // the references being inlined
	nodes  int
	err    error
}

// convert walks keywords, never all keys: a property may be named "title" or
// "$ref". A schema that is not an object, such as true, allows anything.
func (c *converter) convert(value any) object {
	in, _ := value.(object)
	out := object{}
	c.nodes++
	if c.nodes > maxSchemaNodes {
		c.err = fmt.Errorf("more than %d parts once references are inlined", maxSchemaNodes)
		return out
	}
	for _, key := range plainKeywords {
		if v := in[key]; v != nil {
			out[key] = v
		}
	}
	if _, ok := out["required"].([]any); !ok {
		delete(out, "required") // draft 3 has a boolean here
	}
	if v, ok := in["const"]; ok {
		out["enum"] = []any{v}
	}
	c.convertChildren(in, out)
	if ref, ok := in["$ref"].(string); ok {
		merge(out, c.inline(ref))
	}
	all, _ := in["allOf"].([]any)
	for _, part := range all {
		merge(out, c.convert(part))
	}
	if kinds, _ := out["type"].([]any); out["type"] == "array" || slices.Contains(kinds, any("array")) {
		merge(out, object{"items": object{}})
	}
	return out
}

func (c *converter) convertChildren(in, out object) {
	if properties, ok := in["properties"].(object); ok {
		converted := object{}
		for name, property := range properties {
			converted[name] = c.convert(property)
		}
		out["properties"] = converted
	}
	switch extra := in["additionalProperties"].(type) {
	case bool:
		if in["patternProperties"] == nil {
			out["additionalProperties"] = extra
		}
	case object:
		out["additionalProperties"] = c.convert(extra)
	}
	if items, ok := in["items"].(object); ok && in["prefixItems"] == nil {
		out["items"] = c.convert(items)
	}
	for _, key := range []string{"oneOf", "anyOf"} {
		choices, _ := in[key].([]any)
		var converted []any
		for _, choice := range choices {
			converted = append(converted, c.convert(choice))
		}
		if converted != nil {
			out["anyOf"] = converted
		}
	}
}

func (c *converter) inline(ref string) object {
	target, err := c.resolve(ref)
	if err != nil {
		c.err = fmt.Errorf("$ref %.80q: %w", ref, err)
		return nil
	}
	if slices.Contains(c.inside, ref) {
		schema, _ := target.(object)
		return c.convert(object{"type": schema["type"], "description": "The same form as the enclosing value."})
	}
	c.inside = append(c.inside, ref)
	defer func() { c.inside = c.inside[:len(c.inside)-1] }()
	return c.convert(target)
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a JSON pointer. It fetches nothing.
func (c *converter) resolve(ref string) (any, error) {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil, errors.New("want a pointer into the same schema, such as #/$defs/name")
	}
	var at any = c.root
	for _, step := range steps[1:] {
		list, _ := at.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			at = list[i]
			continue
		}
		fields, _ := at.(object)
		at = fields[unescapePointer.Replace(step)]
		if at == nil {
			return nil, errors.New("it points to nothing")
		}
	}
	return at, nil
}

// merge adds to dst what it lacks, and joins properties and requirements.
func merge(dst, src object) {
	for key, value := range src {
		have, ok := dst[key]
		switch {
		case value == nil:
		case !ok:
			dst[key] = value
		case key == "properties":
			joined := maps.Clone(value.(object))
			maps.Copy(joined, have.(object))
			dst[key] = joined
		case key == "required":
			names := slices.Clone(have.([]any))
			for _, name := range value.([]any) {
				if s, ok := name.(string); ok && !slices.Contains(names, any(s)) {
					names = append(names, s)
				}
			}
			dst[key] = names
		}
	}
}
