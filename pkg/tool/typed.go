package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// New returns a tool whose arguments are the struct T, with the schema that
// [SchemaOf] derives. Set the tool's other fields on the result.
func New[T any](name, description string, run func(context.Context, Call, T) (Result, error)) Tool {
	return Tool{
		Name:        name,
		Description: description,
		Schema:      SchemaOf[T](),
		Run: func(ctx context.Context, call Call) (Result, error) {
			var arguments T
			if err := json.Unmarshal(call.Arguments, &arguments); err != nil {
				return Result{}, fmt.Errorf("invalid arguments: %w", err)
			}
			return run(ctx, call, arguments)
		},
	}
}

// SchemaOf derives a JSON Schema from T and these field tags:
//
//	json:"name,omitempty"   the property's name; omitempty makes it optional
//	jsonschema:"text"       its description
//	default:"5"             its default, which makes it optional
//	enum:"a,b"              its values, or for a slice those of its items
//
// Like [regexp.MustCompile] it panics on a fault in the program: a malformed
// tag, or a type that is recursive or has no JSON form.
func SchemaOf[T any]() json.RawMessage {
	schema, err := jsonschema.For[T](nil)
	if err == nil {
		err = annotate(schema, reflect.TypeFor[T]())
	}
	var raw json.RawMessage
	if err == nil {
		raw, err = marshal(schema)
	}
	if err != nil {
		panic(fmt.Sprintf("tool: schema of %v: %v", reflect.TypeFor[T](), err))
	}
	return raw
}

func annotate(schema *jsonschema.Schema, t reflect.Type) error {
	if schema == nil {
		return nil
	}
	// Go's nil is no reason to offer null to a model.
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return annotate(schema, t.Elem())
	case reflect.Slice, reflect.Array:
		return annotate(schema.Items, t.Elem())
	case reflect.Map:
		return annotate(schema.AdditionalProperties, t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if err := annotateField(schema, field); err != nil {
				return fmt.Errorf("field %s: %w", field.Name, err)
			}
		}
	}
	return nil
}

func annotateField(parent *jsonschema.Schema, field reflect.StructField) error {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	name = cmp.Or(name, field.Name)
	property := parent.Properties[name]
	if property == nil || !field.IsExported() {
		return nil
	}
	if err := annotate(property, field.Type); err != nil {
		return err
	}
	if text, ok := field.Tag.Lookup("default"); ok {
		property.Default = literal(property, text)
		if err := json.Unmarshal(property.Default, reflect.New(field.Type).Interface()); err != nil {
			return fmt.Errorf("default %q: %w", text, err)
		}
		parent.Required = slices.DeleteFunc(parent.Required, func(s string) bool { return s == name })
	}
	if list, ok := field.Tag.Lookup("enum"); ok {
		target := cmp.Or(property.Items, property)
		for text := range strings.SplitSeq(list, ",") {
			target.Enum = append(target.Enum, literal(target, text))
		}
	}
	return nil
}

// literal reads a tag's value: as it is for a string, and otherwise as JSON.
func literal(schema *jsonschema.Schema, text string) json.RawMessage {
	if schema.Type == "string" {
		return plain(text)
	}
	return json.RawMessage(text)
}
