// Package openai is OpenAI's Chat Completions API, which many other servers have
// too, each with additions of its own.
package openai

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// API is a [provider.API].
type API struct{}

// Name implements [provider.Format].
func (API) Name() string { return events.FormatOpenAI }

var roles = map[string]string{
	"user": events.RoleUser, "assistant": events.RoleAssistant,
	"system": events.RoleSystem, "developer": events.RoleSystem,
	"tool": events.RoleTool, "function": events.RoleTool,
}

// Role returns Echo's role for one of the API's, or "" for an unknown one.
func Role(name string) string { return roles[name] }

// mediaTexts stand in the text for the parts that have none.
var mediaTexts = map[string]string{"image_url": "[image]", "input_audio": "[audio]", "file": "[file]"}

// Derive implements [provider.Format]. Of a whole completion, or of a choice, it
// takes the message.
func (API) Derive(raw gjson.Result) ([]events.Message, error) {
	inner := rawjson.First(raw, "choices.0.message", "message")
	if inner.IsObject() && !raw.Get("role").Exists() {
		raw = gjson.Parse(rawjson.SetText(inner.Raw, "role", events.RoleAssistant))
	}
	if err := provider.CheckShape(raw, events.FormatOpenAI); err != nil {
		return nil, err
	}
	m, err := derive(raw)
	return []events.Message{m}, err
}

func derive(raw gjson.Result) (events.Message, error) {
	role, content := raw.Get("role").String(), raw.Get("content")
	m := events.Message{Role: roles[role], Raw: json.RawMessage(raw.Raw)}
	if m.Role == "" {
		return m, provider.Invalid("role %.40q: want user, assistant, system, developer or tool", role)
	}
	text, err := deriveText(content)
	if err != nil {
		return m, err
	}
	m.Text = cmp.Or(text, raw.Get("refusal").Str, raw.Get("audio.transcript").Str)
	m.ToolCalls, err = deriveCalls(raw)
	if err != nil {
		return m, err
	}
	if m.Role == events.RoleTool {
		m.ToolCallID, m.Name = raw.Get("tool_call_id").String(), raw.Get("name").Str
		return m, nil
	}
	m.Author = raw.Get("name").Str
	lacksContent := !rawjson.Has(content) && m.Role != events.RoleAssistant
	isEchos := !content.Exists() && rawjson.Has(raw.Get("text"))
	if lacksContent || isEchos {
		return m, provider.Invalid(`it needs "content"`)
	}
	return m, nil
}

func deriveText(content gjson.Result) (string, error) {
	if !rawjson.Has(content) || content.Type == gjson.String {
		return content.Str, nil
	}
	if !content.IsArray() {
		return "", provider.Invalid("content: want a string or a list of parts")
	}
	var texts []string
	for i, part := range content.Array() {
		kind := part.Get("type").Str
		if kind == "" {
			return "", provider.Invalid(`content[%d]: want an object with a "type"`, i)
		}
		texts = append(texts, cmp.Or(rawjson.First(part, "text", "refusal").String(), mediaTexts[kind]))
	}
	return provider.JoinTexts(texts), nil
}

func deriveCalls(raw gjson.Result) ([]events.ToolCall, error) {
	given := raw.Get("tool_calls")
	if rawjson.Has(given) && !given.IsArray() {
		return nil, provider.Invalid("tool_calls: want a list")
	}
	var calls []events.ToolCall
	for _, call := range given.Array() {
		function := rawjson.First(call, "function", "custom")
		calls = append(calls, events.ToolCall{
			ID: call.Get("id").String(), Name: function.Get("name").Str,
			Arguments: provider.Arguments(rawjson.First(function, "arguments", "input")),
		})
	}
	legacy := raw.Get("function_call")
	if rawjson.Has(legacy) && len(calls) == 0 {
		calls = append(calls, events.ToolCall{Name: legacy.Get("name").Str, Arguments: provider.Arguments(legacy.Get("arguments"))})
	}
	return calls, nil
}
