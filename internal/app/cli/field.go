package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
)

// A field is one value that the user types. Its errors quote nothing that was typed.
type field struct {
	label string
	// kind is a type of JSON Schema, and item that of an array's elements.
	kind, item string
	choices    []choice
	// preset is the JSON that an empty line stands for.
	preset           string
	digits           int
	secret, required bool
}

type choice struct {
	label, details string
	value          gjson.Result
}

func fieldOf(name string, schema gjson.Result) field {
	f := field{
		label: cmp.Or(schema.Get("title").Str, name), kind: typeOf(schema), item: typeOf(schema.Get("items")), preset: schema.Get("default").Raw,
		secret: schema.Get("format").Str == "password" || schema.Get("writeOnly").Bool(),
	}
	if f.kind == "array" {
		schema = schema.Get("items")
	}
	names := schema.Get("enumNames").Array()
	for i, value := range schema.Get("enum").Array() {
		f.choices = append(f.choices, choice{label: value.String(), value: value})
		if i < len(names) {
			f.choices[i].label = names[i].String()
		}
	}
	for _, list := range []string{"oneOf", "anyOf"} {
		f.choices = append(f.choices, choicesOf(schema.Get(list), "title", "const")...)
	}
	return f
}

// typeOf takes the first of several types that is not null.
func typeOf(schema gjson.Result) string {
	for _, kind := range schema.Get("type").Array() {
		if kind.Str != "null" {
			return kind.Str
		}
	}
	return ""
}

// choicesOf reads a list of objects. Their other fields become details.
func choicesOf(list gjson.Result, labelKey, valueKey string) (choices []choice) {
	for _, item := range list.Array() {
		c := choice{label: cmp.Or(item.Get(labelKey).String(), item.Get(valueKey).String()), value: item.Get(valueKey)}
		for key, value := range item.ForEach {
			if key.Str != labelKey && key.Str != valueKey && value.String() != "" {
				c.details += " · " + key.Str + ": " + value.String()
			}
		}
		if c.value.Exists() {
			choices = append(choices, c)
		}
	}
	return choices
}

// wanted says what to type.
func (f field) wanted() string {
	switch {
	case f.choices != nil && f.kind == "array":
		return fmt.Sprintf("numbers from 1 to %d with commas between, or none", len(f.choices))
	case f.choices != nil:
		return fmt.Sprintf("a number from 1 to %d", len(f.choices))
	case f.digits > 0:
		return count(f.digits, "digit")
	}
	return map[string]string{
		"string": "a text", "boolean": "yes or no", "integer": "a whole number", "number": "a number, such as 2.5",
		"array": "values with commas between", "object": "a JSON object",
	}[f.kind]
}

func (f field) hints() (hints []string) {
	if wanted := f.wanted(); wanted != "" {
		hints = append(hints, wanted)
	}
	switch {
	case f.secret:
		hints = append(hints, "hidden as you type")
	case f.preset != "":
		hints = append(hints, "Enter for "+f.preset)
	case !f.required && f.kind != "":
		hints = append(hints, "Enter to skip")
	}
	return hints
}

func (f field) parse(line string) (json.RawMessage, error) {
	switch {
	case line == "" && f.preset != "":
		return json.RawMessage(f.preset), nil
	case line == "" && !f.required:
		return nil, nil
	}
	value, ok := f.one(f.kind, line)
	if f.kind == "array" {
		value, ok = f.several(line)
	}
	if !ok {
		return nil, errors.New("want " + f.wanted())
	}
	return json.RawMessage(value), nil
}

// one returns a value's JSON. A number among choices is a place in their list.
func (f field) one(kind, text string) (string, bool) {
	if f.choices != nil {
		at := position(text) - 1
		if at < 0 || at >= len(f.choices) {
			at = slices.IndexFunc(f.choices, func(c choice) bool { return strings.EqualFold(c.label, text) || c.value.String() == text })
		}
		if at < 0 {
			return "", false
		}
		return f.choices[at].value.Raw, true
	}
	if f.digits > 0 {
		text = strings.NewReplacer(" ", "", "-", "").Replace(text)
		return `"` + text + `"`, len(text) == f.digits && strings.Trim(text, "0123456789") == ""
	}
	valid, value := json.Valid([]byte(text)), gjson.Parse(text)
	switch kind {
	case "boolean":
		yes := slices.Contains([]string{"y", "yes", "true"}, strings.ToLower(text))
		return fmt.Sprint(yes), yes || slices.Contains([]string{"n", "no", "false"}, strings.ToLower(text))
	case "integer", "number":
		return text, valid && value.Type == gjson.Number && (kind == "number" || !strings.ContainsAny(text, ".eE"))
	case "object":
		return text, valid && value.IsObject()
	case "":
		if valid {
			return text, true
		}
	}
	quoted, _ := events.Marshal(text) // a string always encodes
	return string(quoted), text != ""
}

func (f field) several(line string) (string, bool) {
	if f.choices == nil && json.Valid([]byte(line)) && line[0] == '[' {
		return line, true
	}
	parts := strings.FieldsFunc(line, func(r rune) bool { return r == ',' })
	if f.choices != nil {
		onlyNumbers := strings.Trim(line, "0123456789, ") == ""
		_, oneChoice := f.one(f.item, line)
		switch {
		case onlyNumbers:
			parts = strings.Fields(strings.ReplaceAll(line, ",", " "))
		case oneChoice:
			parts = []string{line}
		case strings.EqualFold(line, "none"):
			parts = nil
		}
	}
	var values []string
	for _, part := range parts {
		value, ok := f.one(f.item, strings.TrimSpace(part))
		if !ok {
			return "", false
		}
		if f.choices == nil || !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return "[" + strings.Join(values, ",") + "]", true
}
