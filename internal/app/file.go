package app

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// variable is ${NAME}. ${tool_context.name} has a dot, and so is left for a run.
var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

// readFile reads YAML into config by way of JSON, so that a key has one name in
// the file and on the wire. An unknown key is an error.
func readFile(path string, config *Config) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := decodeFile(data, config); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func decodeFile(data []byte, config *Config) error {
	tree, err := parseDocument(data)
	if err != nil {
		return err
	}
	tree, err = prepare(tree, reflect.TypeOf(config))
	if err != nil {
		return err
	}
	asJSON, err := json.Marshal(tree)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(asJSON))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(config); err != nil {
		return inYAMLTerms(err)
	}
	return nil
}

// parseDocument takes an empty file too.
func parseDocument(data []byte) (tree any, err error) {
	documents := yaml.NewDecoder(bytes.NewReader(data))
	err = documents.Decode(&tree)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var second any
	err = documents.Decode(&second)
	broken := err != nil && !errors.Is(err, io.EOF)
	if second != nil || broken {
		return nil, errors.New("want one YAML document")
	}
	return tree, nil
}

// inYAMLTerms rewords an error of the JSON decoder.
func inYAMLTerms(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return errors.New(strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
	}
	if wrong.Field == "" {
		return errors.New("want keys and values, such as judge: local")
	}
	return fmt.Errorf("%s: want %s", wrong.Field, shapeOf(wrong.Type))
}

// shapeOf says how a value of this type is written in YAML.
func shapeOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "keys and values"
	case reflect.Slice:
		return "a list, such as [a, b]"
	case reflect.String:
		return "text; put it in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	}
	return "a whole number"
}

// wordKeys take one of a few words, in any letter case.
var wordKeys = []string{"judge", "provider", "preset", "compaction", "off_topic", "transport", "level", "format", "name", "reasoning_effort"}

// prepare fits a parsed value to the type that it is meant for, which is nil if that is unknown.
// It expands variables here, after the parsing, so that a variable's text is never read as YAML.
func prepare(value any, t reflect.Type) (_ any, err error) {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch v := value.(type) {
	case string:
		text, err := expand(v)
		return scalarOf(text, t), err
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = prepare(v[i], nil) // no list holds numbers
		}
	case map[string]any:
		for key := range v {
			if v[key], err = prepare(v[key], typeAt(t, key)); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			if word, ok := v[key].(string); ok && t != nil && t.Kind() == reflect.Struct && slices.Contains(wordKeys, key) {
				v[key] = asWord(word)
			}
		}
	}
	return value, err
}

func asWord(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// typeAt returns the type of a key's value, or nil.
func typeAt(t reflect.Type, key string) reflect.Type {
	switch {
	case t == nil:
	case t.Kind() == reflect.Map:
		return t.Elem()
	case t.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); strings.EqualFold(name, key) {
				return field.Type
			}
		}
	}
	return nil
}

// scalarOf reads a text as the number or the truth value that its key takes, and an empty one as
// not set. What is neither stays text, for the decoder to refuse.
func scalarOf(text string, t reflect.Type) any {
	if t == nil || !slices.Contains([]reflect.Kind{reflect.Bool, reflect.Int, reflect.Int64, reflect.Float64}, t.Kind()) {
		return text
	}
	switch word := asWord(text); {
	case word == "":
		return nil
	case t != reflect.TypeFor[Duration]() && json.Valid([]byte(word)):
		return json.RawMessage(word)
	}
	return text
}

// expand replaces ${NAME} and ${NAME:-default} from the environment.
func expand(text string) (_ string, err error) {
	text = variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		value, set := os.LookupEnv(parts[1])
		if value == "" && parts[2] != "" {
			return parts[2][len(":-"):]
		} else if !set {
			err = fmt.Errorf("the environment variable %s is not set", parts[1])
		}
		return value
	})
	return text, err
}
