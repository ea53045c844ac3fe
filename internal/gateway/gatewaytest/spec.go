package gatewaytest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

const base = "file:///api/"

// files are the documents in api/, by name.
var files = sync.OnceValue(func() map[string]any {
	_, here, _, _ := runtime.Caller(0)
	all := map[string]any{}
	for _, name := range []string{"schemas.yaml", "openapi.yaml", "asyncapi.yaml"} {
		data, err := os.ReadFile(filepath.Join(here, "..", "..", "..", "..", "api", name))
		var tree any
		if err == nil {
			err = yaml.Unmarshal(data, &tree)
		}
		if err != nil {
			panic(fmt.Errorf("api/%s: %w", name, err))
		}
		all[name] = tree
	}
	return all
})

// A Place is a place in a file of api/, such as "schemas.yaml#/Event".
type Place string

// At goes down by keys, and through each $ref on the way.
func (p Place) At(keys ...string) Place {
	for _, key := range keys {
		p = p.resolved() + Place("/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(key))
	}
	return p.resolved()
}

func (p Place) resolved() Place {
	ref, ok := p.Object()["$ref"].(string)
	if !ok {
		return p
	}
	if strings.HasPrefix(ref, "#") {
		file, _, _ := strings.Cut(string(p), "#")
		ref = file + ref
	}
	return Place(ref).resolved()
}

// Value returns what is there, or nil.
func (p Place) Value() any {
	file, pointer, _ := strings.Cut(string(p), "#")
	value := files()[file]
	for _, key := range strings.Split(pointer, "/")[1:] {
		var i int
		if list, ok := value.([]any); ok {
			_, _ = fmt.Sscan(key, &i)
			value = list[i]
		} else {
			object, _ := value.(map[string]any)
			value = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)]
		}
	}
	return value
}

// Object returns the object that is there, or nil.
func (p Place) Object() map[string]any {
	object, _ := p.Value().(map[string]any)
	return object
}

// Items returns the places of a list's items.
func (p Place) Items() (items []Place) {
	list, _ := p.Value().([]any)
	for i := range list {
		items = append(items, p.At(fmt.Sprint(i)))
	}
	return items
}

// Strings returns a list's items, or the one value that is there, as text.
func (p Place) Strings() (all []string) {
	if text, ok := p.Value().(string); ok {
		return []string{text}
	}
	for _, item := range p.Items() {
		all = append(all, fmt.Sprint(item.Value()))
	}
	return all
}

var (
	compiling sync.Mutex
	compiler  = sync.OnceValue(func() *jsonschema.Compiler {
		c := jsonschema.NewCompiler()
		c.AssertFormat()
		for name, tree := range files() {
			if err := c.AddResource(base+name, tree); err != nil {
				panic(err)
			}
		}
		return c
	})
)

// Validate holds JSON to the schema that is there.
func (p Place) Validate(data []byte) error {
	compiling.Lock()
	schema, err := compiler().Compile(base + string(p))
	compiling.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// Event returns the schema that api/asyncapi.yaml has for a type of event.
func Event(kind string) Place {
	return Place("asyncapi.yaml#").At("channels", "events", "messages", kind, "payload")
}
