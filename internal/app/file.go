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
	var tree, extra any
	documents := yaml.NewDecoder(bytes.NewReader(data))
	if err := documents.Decode(&tree); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := documents.Decode(&extra); extra != nil || (err != nil && !errors.Is(err, io.EOF)) {
		return fmt.Errorf("%s: want one YAML document", path)
	}
	if tree, err = expand(tree); err == nil {
		data, err = json.Marshal(tree)
	}
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(config)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("%s: want keys and values, such as judge: local", path)
		}
		return fmt.Errorf("%s: %s: want %s", path, wrong.Field, shapeOf(wrong.Type))
	} else if err != nil {
		return fmt.Errorf("%s: %s", path, strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
	}
	return nil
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

// expand replaces ${NAME} and ${NAME:-default} in strings from the environment.
// It works on parsed values, so a variable's text is never read as YAML.
func expand(value any) (any, error) {
	var err error
	switch v := value.(type) {
	case string:
		value = variable.ReplaceAllStringFunc(v, func(reference string) string {
			parts := variable.FindStringSubmatch(reference)
			text, set := os.LookupEnv(parts[1])
			if text == "" && parts[2] != "" {
				return parts[2][len(":-"):]
			} else if !set {
				err = fmt.Errorf("the environment variable %s is not set", parts[1])
			}
			return text
		})
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = expand(v[i])
		}
	case map[string]any:
		for key := range v {
			if v[key], err = expand(v[key]); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return value, err
}
