package provider

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

const (
	// MaxCallIDBytes is the limit of Chat Completions, the lowest.
	MaxCallIDBytes = 40
	maxNameBytes   = 64
	// argumentDepth leaves room for the command around a call's arguments.
	argumentDepth = events.MaxDepth - 8
)

// A ShownCall is a tool call as it was rendered. Its result must repeat it.
type ShownCall struct {
	ID, Name string
	// Kind is the provider's type of call, if it is not the usual one.
	Kind string
}

// ShownCalls is keyed by the ids that the calls have in the context.
type ShownCalls map[string]ShownCall

// Written notes a call that Echo writes, in a form that all providers take.
func (s ShownCalls) Written(call events.ToolCall) ShownCall {
	s[call.ID] = ShownCall{ID: SafeID(call.ID, MaxCallIDBytes), Name: safeName(call.Name)}
	return s[call.ID]
}

// Own notes a call in a provider's own message, which names it id. That id stays
// if the provider takes it, and the context has not changed it.
func (s ShownCalls) Own(call events.ToolCall, id string, taken bool) ShownCall {
	shown := ShownCall{ID: id, Name: call.Name}
	if id != call.ID || id == "" || !taken {
		shown.ID = SafeID(call.ID, MaxCallIDBytes)
	}
	if Plain(call.Name) != call.Name || len(call.Name) > maxNameBytes {
		shown.Name = safeName(call.Name)
	}
	s[call.ID] = shown
	return shown
}

// safeName fits a tool's name to ^[A-Za-z_][A-Za-z0-9_-]{0,63}$.
func safeName(name string) string {
	name = Plain(name)
	if name == "" || name[0] <= '9' {
		name = "_" + name
	}
	return name[:min(len(name), maxNameBytes)]
}

// Arguments returns a call's arguments as [events.ToolCall] holds them.
func Arguments(v gjson.Result) json.RawMessage {
	if !rawjson.Has(v) {
		return nil
	}
	object, _ := asObject(v)
	return json.RawMessage(rawjson.Compact(object))
}

// ArgumentObject returns a call's arguments as the object that providers need.
// Any other value goes under "input", so that the model sees what it wrote.
func ArgumentObject(arguments json.RawMessage) string {
	v := gjson.ParseBytes(arguments)
	object, ok := asObject(v)
	switch {
	case ok:
		return object
	case !rawjson.Has(v), v.Type == gjson.String && Blank(v.Str):
		return "{}"
	}
	return `{"input":` + v.Raw + "}"
}

// ArgumentText returns a call's arguments as the text that a model wrote for a
// tool that takes any text.
func ArgumentText(arguments json.RawMessage) string {
	return gjson.ParseBytes(arguments).String()
}

// HoldsObject reports whether v is a string that holds a JSON object.
func HoldsObject(v gjson.Result) bool {
	_, ok := asObject(v)
	return ok && v.Type == gjson.String
}

// asObject returns the object that v is, or that it holds as a string.
func asObject(v gjson.Result) (string, bool) {
	if v.Type == gjson.String && json.Valid([]byte(v.Str)) {
		inner := gjson.Parse(v.Str)
		if inner.IsObject() && shallow(inner, argumentDepth) {
			return strings.TrimSpace(v.Str), true
		}
	}
	return v.Raw, v.IsObject()
}

func shallow(v gjson.Result, levels int) bool {
	if v.Type != gjson.JSON {
		return true
	}
	if levels == 0 {
		return false
	}
	for _, inner := range v.ForEach {
		if !shallow(inner, levels-1) {
			return false
		}
	}
	return true
}
