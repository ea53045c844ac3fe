package openai

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// legacyCall is the kind of a function_call, which the role function answers.
const legacyCall = "function_call"

// replyFields come with a reply, from a server or from an SDK, and strict servers
// refuse them in a request.
var replyFields = []string{
	"id", "object", "type", "created", "model", "usage", "index", "status", "finish_reason", "stop_reason", "stop_sequence",
	"logprobs", "annotations", "parsed", "parts", "providerOptions", provider.StampField,
}

// Layout implements [provider.Format].
func (API) Layout() provider.Layout { return provider.Layout{NoErrorFlag: true, Templated: true} }

// Render implements [provider.Format].
func (API) Render(messages []events.ContextMessage, join bool) string {
	return `{"messages":` + rawjson.List(render(messages, join)) + "}"
}

func render(messages []events.ContextMessage, join bool) []string {
	var out []string
	shown := provider.ShownCalls{}
	for _, m := range messages {
		message := renderMessage(m, shown)
		if message != "" {
			out = append(out, message)
		}
	}
	if join {
		out = alternating(out)
	}
	system := leadingSystem(out)
	provider.LimitMarks(provider.MaxMarks, out[:system], out[system:])
	return out
}

// renderMessage returns "" for a message that has nothing to send.
func renderMessage(m events.ContextMessage, shown provider.ShownCalls) string {
	raw, own := provider.Own(m.Message, events.FormatOpenAI)
	switch {
	case m.Role == events.RoleTool && own && answersAlike(raw, shown[m.ToolCallID]):
		return ownResult(raw, shown[m.ToolCallID])
	case m.Role == events.RoleTool:
		return writtenResult(m, shown[m.ToolCallID])
	case own:
		return ownMessage(m, raw, shown)
	}
	return writtenMessage(m, shown)
}

// answersAlike reports whether a result has content, and the form that its call asks for.
func answersAlike(result gjson.Result, call provider.ShownCall) bool {
	content := result.Get("content")
	isLegacy := result.Get("role").Str == "function"
	onlyText := !content.IsArray() || content.Raw != "[]" && !content.Get(`#(type!="text")`).Exists()
	return rawjson.Has(content) && onlyText && isLegacy == (call.Kind == legacyCall)
}

func ownResult(raw gjson.Result, call provider.ShownCall) string {
	if call.Kind == legacyCall {
		return rawjson.SetText(tidy(raw.Raw), "name", call.Name)
	}
	return rawjson.SetText(tidy(raw.Raw), "tool_call_id", call.ID)
}

func writtenResult(m events.ContextMessage, call provider.ShownCall) string {
	if call.Kind == legacyCall {
		return fmt.Sprintf(`{"role":"function","name":%s,"content":%s}`, rawjson.Quote(call.Name), rawjson.Quote(m.Text))
	}
	return fmt.Sprintf(`{"role":"tool","tool_call_id":%s,"content":%s}`, rawjson.Quote(call.ID), rawjson.Quote(m.Text))
}

// tidy leaves out what only a reply has.
func tidy(message string) string {
	message = rawjson.Filter(message, func(key string, value gjson.Result) bool {
		if key == "content" {
			return true
		}
		return rawjson.Has(value) && value.Raw != "[]" && !slices.Contains(replyFields, key)
	})
	message = rawjson.Edit(message, "audio", func(audio string) string {
		return rawjson.Tidy(audio, "data", "transcript", "expires_at")
	})
	return rawjson.EditEach(message, "content", func(part string) string {
		if rawjson.Type(part) == "text" && provider.Blank(gjson.Get(part, "text").String()) {
			return ""
		}
		return rawjson.Tidy(rawjson.Tidy(part, provider.LibraryFields...), "citations")
	})
}

func ownMessage(m events.ContextMessage, raw gjson.Result, shown provider.ShownCalls) string {
	message := tidy(raw.Raw)
	if gjson.Get(message, "name").Exists() {
		message = withName(message, gjson.Get(message, "name").Str)
	}
	if gjson.Get(message, "content").Raw == "[]" {
		message = rawjson.Set(message, "content", "null")
	}
	calls := rawjson.Elements(gjson.Get(message, "tool_calls"))
	hasLegacyCall := len(calls) == 0 && len(m.ToolCalls) == 1 && rawjson.Has(raw.Get(legacyCall))
	switch {
	case hasLegacyCall:
		shown[m.ToolCalls[0].ID] = provider.ShownCall{Name: m.ToolCalls[0].Name, Kind: legacyCall}
		return message
	case len(calls) != len(m.ToolCalls), len(calls) == 0 && !hasContent(message):
		return writtenMessage(m, shown)
	case len(calls) == 0:
		return message
	}
	for i, call := range m.ToolCalls {
		calls[i] = ownCall(calls[i], call, shown)
	}
	return rawjson.Set(message, "tool_calls", rawjson.List(calls))
}

func hasContent(message string) bool {
	content := gjson.Get(message, "content")
	return content.IsArray() || !provider.Blank(content.Str) || gjson.Get(message, "audio.id").Exists()
}

func ownCall(raw string, call events.ToolCall, shown provider.ShownCalls) string {
	id := gjson.Get(raw, "id").Str
	// Some gateways carry Gemini's signature in the id, and want it back.
	taken := len(id) <= provider.MaxCallIDBytes || strings.Contains(id, "__thought__")
	c := shown.Own(call, id, taken)
	raw = rawjson.SetText(rawjson.Tidy(raw, "index"), "id", c.ID)
	if !rawjson.Has(gjson.Get(raw, "function")) {
		return rawjson.SetText(raw, "type", "custom")
	}
	raw = rawjson.SetText(raw, "type", "function")
	return rawjson.Edit(raw, "function", func(function string) string {
		function = rawjson.SetText(rawjson.Tidy(function, "parsed_arguments", "index"), "name", c.Name)
		if provider.HoldsObject(gjson.Get(function, "arguments")) {
			return function
		}
		return rawjson.SetText(function, "arguments", provider.ArgumentObject(call.Arguments))
	})
}

// withName gives a message the name of its author, fitted to ^[A-Za-z0-9_-]{1,64}$.
func withName(message, author string) string {
	name := provider.Plain(author)
	if name != author {
		name = strings.Trim(name, "_")
	}
	if name == "" {
		return rawjson.Unset(message, "name")
	}
	return rawjson.SetText(message, "name", name[:min(len(name), 64)])
}

func writtenMessage(m events.ContextMessage, shown provider.ShownCalls) string {
	if provider.Blank(m.Text) && len(m.ToolCalls) == 0 {
		return ""
	}
	message := withName(`{"role":`+rawjson.Quote(m.Role)+"}", m.Author)
	content := "null"
	if m.Text != "" {
		content = rawjson.Quote(m.Text)
	}
	message = rawjson.Set(message, "content", content)
	var calls []string
	for _, call := range m.ToolCalls {
		calls = append(calls, CallObject(shown.Written(call), call))
	}
	if len(calls) == 0 {
		return message
	}
	return rawjson.Set(message, "tool_calls", rawjson.List(calls))
}

// CallObject returns the element of tool_calls for a function's call.
func CallObject(shown provider.ShownCall, call events.ToolCall) string {
	return fmt.Sprintf(`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`,
		rawjson.Quote(shown.ID), rawjson.Quote(shown.Name), rawjson.Quote(provider.ArgumentObject(call.Arguments)))
}
