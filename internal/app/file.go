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
	tree, err = expand(tree)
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
