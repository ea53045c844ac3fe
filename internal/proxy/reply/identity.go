package reply

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// An identity has the fields by which the client knows its reply, as the first round
// gave them. Later rounds must repeat them.
type identity map[string]string

// identityOf returns the field id of an object and these others, or nil if it has no id.
func identityOf(object gjson.Result, id string, others ...string) identity {
	if object.Get(id).Str == "" {
		return nil
	}
	fields := identity{}
	for _, name := range append(others, id) {
		if value := object.Get(name); value.Exists() {
			fields[name] = strings.Clone(value.Raw) // or the whole event would be kept
		}
	}
	return fields
}

// onto replaces those of the fields that object has.
func (i identity) onto(object string) string {
	for name, value := range i {
		object = rawjson.Edit(object, name, func(string) string { return value })
	}
	return object
}
