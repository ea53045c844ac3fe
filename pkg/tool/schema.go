package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// compiled spares each call the compiling of its schema. New fails only for a
// size below 1.
var compiled, _ = lru.New[string, *jsonschema.Schema](1024)

// compile reads a schema. Schemas come from other people's servers, so a $ref
// never reaches a file or the network.
func compile(raw json.RawMessage) (*jsonschema.Schema, error) {
	if len(raw) == 0 {
		raw = json.RawMessage(`{}`)
	}
	if schema, ok := compiled.Get(string(raw)); ok {
		return schema, nil
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	const location = "tool:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, fmt.Errorf("invalid schema: %w", err)
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return nil, fmt.Errorf("invalid schema: %w", err)
	}
	compiled.Add(string(raw), schema)
	return schema, nil
}

// compilePattern leaves a pattern that Go cannot run, such as one with a
// lookahead, to the tool: refusing it would make the whole tool unusable.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	return uncheckedPattern(pattern), nil
}

type uncheckedPattern string

func (p uncheckedPattern) String() string        { return string(p) }
func (uncheckedPattern) MatchString(string) bool { return true }

func allowsObject(schema *jsonschema.Schema) bool {
	return schema.Types == nil || slices.Contains(schema.Types.ToStrings(), "object")
}

// prepare applies defaults to arguments and validates them. Numbers keep their
// digits.
func prepare(rawSchema, arguments json.RawMessage) (json.RawMessage, error) {
	schema, err := compile(rawSchema)
	if err != nil {
		return nil, err
	}
	var value any
	if len(bytes.TrimSpace(arguments)) > 0 {
		if value, err = jsonschema.UnmarshalJSON(bytes.NewReader(arguments)); err != nil {
			return nil, fmt.Errorf("not JSON: %w", err)
		}
	}
	if value == nil {
		value = map[string]any{}
	}
	if _, ok := value.(map[string]any); !ok {
		return nil, errors.New("want a JSON object")
	}
	applyDefaults(schema, value)
	if err := schema.Validate(value); err != nil {
		return nil, describe(err)
	}
	return marshal(value)
}

// applyDefaults fills in missing properties. Models often write null for one
// that they mean to leave out, so an optional property that cannot be null
// counts as missing then.
func applyDefaults(schema *jsonschema.Schema, value any) {
	if schema = resolve(schema); schema == nil {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for name, property := range schema.Properties {
			given, ok := value[name]
			if ok && given == nil && !slices.Contains(schema.Required, name) && property.Validate(nil) != nil {
				delete(value, name)
				ok = false
			}
			if ok {
				applyDefaults(property, given)
			} else if property.Default != nil && property.Validate(*property.Default) == nil {
				value[name] = *property.Default
			}
		}
	case []any:
		items, ok := schema.Items.(*jsonschema.Schema)
		if !ok {
			items = schema.Items2020
		}
		for _, item := range value {
			applyDefaults(items, item)
		}
	}
}

// resolve follows references, which may form a ring.
func resolve(schema *jsonschema.Schema) *jsonschema.Schema {
	for hops := 0; hops < 8 && schema != nil && schema.Ref != nil && schema.Properties == nil; hops++ {
		schema = schema.Ref
	}
	return schema
}

// describe puts a validation error on one short line, without its heading.
func describe(err error) error {
	lines := strings.Split(err.Error(), "\n")
	if len(lines) > 1 {
		lines = lines[1:min(len(lines), 9)]
	}
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.300s", strings.TrimPrefix(strings.TrimLeft(line, " -"), "at '': "))
	}
	return errors.New(strings.Join(lines, "; "))
}

// marshal leaves <, > and & as they are, for the model's sake.
func marshal(v any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(out.Bytes()), nil
}
