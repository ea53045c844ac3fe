package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
)

var openAIRoles = map[string]string{
	"user": events.RoleUser, "assistant": events.RoleAssistant,
	"system": events.RoleSystem, "developer": events.RoleSystem,
	"tool": events.RoleTool, "function": events.RoleTool,
}

// openAIMedia is what stands in the text for a part that has none.
var openAIMedia = map[string]string{"image_url": "[image]", "input_audio": "[audio]", "file": "[file]"}

func deriveOpenAI(v gjson.Result) (m events.Message, err error) {
	role := v.Get("role").String()
	m = events.Message{Role: openAIRoles[role], Raw: json.RawMessage(v.Raw)}
	if m.Role == "" {
		return m, invalid("role %.40q: want user, assistant, system, developer or tool", role)
	}
	if m.Text, err = openAIText(v.Get("content")); err != nil {
		return m, err
	}
	if m.ToolCalls, err = openAICalls(v); err != nil {
		return m, err
	}
	m.Text = cmp.Or(m.Text, v.Get("refusal").Str, v.Get("audio.transcript").Str)
	if m.Role == events.RoleTool {
		m.ToolCallID, m.Name = v.Get("tool_call_id").String(), v.Get("name").Str
		return m, nil
	}
	m.Author = v.Get("name").Str
	if content := v.Get("content"); !has(content) && m.Role != events.RoleAssistant || !content.Exists() && has(v.Get("text")) {
		return m, invalid(`it needs "content"`)
	}
	return m, nil
}

func openAIText(content gjson.Result) (string, error) {
	if !has(content) || content.Type == gjson.String {
		return content.Str, nil
	}
	if !content.IsArray() {
		return "", invalid("content: want a string or a list of parts")
	}
	var texts []string
	for i, p := range content.Array() {
		switch kind := p.Get("type").Str; kind {
		case "":
			return "", invalid(`content[%d]: want an object with a "type"`, i)
		case "tool_use", "tool_result":
			return "", invalid("content[%d]: %s belongs to the format anthropic", i, kind)
		default:
			texts = append(texts, cmp.Or(first(p, "text", "refusal").String(), openAIMedia[kind]))
		}
	}
	return joinTexts(texts), nil
}

func openAICalls(v gjson.Result) ([]events.ToolCall, error) {
	given := v.Get("tool_calls")
	if has(given) && !given.IsArray() {
		return nil, invalid("tool_calls: want a list")
	}
	var calls []events.ToolCall
	for _, c := range given.Array() {
		function := first(c, "function", "custom")
		calls = append(calls, events.ToolCall{
			ID: c.Get("id").String(), Name: function.Get("name").Str, Arguments: arguments(first(function, "arguments", "input")),
		})
	}
	if legacy := v.Get("function_call"); has(legacy) && len(calls) == 0 {
		calls = append(calls, events.ToolCall{Name: legacy.Get("name").Str, Arguments: arguments(legacy.Get("arguments"))})
	}
	return calls, nil
}

func renderOpenAI(messages []events.ContextMessage) string {
	var out []string
	shown := shownCalls{}
	for _, m := range messages {
		var message string
		switch v, own := original(m, events.FormatOpenAI); {
		case m.Role == events.RoleTool:
			message = openAIResult(m, shown[m.ToolCallID])
		case own:
			message = ownOpenAI(m, v, shown)
		default:
			message = writtenOpenAI(m, shown)
		}
		if message != "" {
			out = append(out, message)
		}
	}
	return `"messages":` + list(out)
}

func openAIResult(m events.ContextMessage, call shownCall) string {
	v, own := original(m, events.FormatOpenAI)
	own = own && has(v.Get("content")) && call.legacy == (v.Get("role").Str == "function")
	switch {
	case own && call.legacy:
		return v.Raw
	case own:
		return setText(v.Raw, "tool_call_id", call.id)
	case call.legacy:
		return fmt.Sprintf(`{"role":"function","name":%s,"content":%s}`, quote(call.name), quote(m.Text))
	}
	return fmt.Sprintf(`{"role":"tool","tool_call_id":%s,"content":%s}`, quote(call.id), quote(m.Text))
}

// ownOpenAI mends the two things that OpenAI's replies can have and its
// requests cannot: an empty list of calls, and no content at all.
func ownOpenAI(m events.ContextMessage, v gjson.Result, shown shownCalls) string {
	raw, calls := v.Raw, v.Get("tool_calls").Array()
	if len(calls) == 0 && v.Get("tool_calls").IsArray() {
		raw = unset(raw, "tool_calls")
	}
	content := v.Get("content")
	empty := !has(content) || content.IsArray() && len(content.Array()) == 0
	switch {
	case len(calls) == 0 && len(m.ToolCalls) == 1 && has(v.Get("function_call")):
		shown[m.ToolCalls[0].ID] = shownCall{name: m.ToolCalls[0].Name, legacy: true}
		return raw
	case len(calls) != len(m.ToolCalls), len(calls) == 0 && empty && !has(v.Get("audio")):
		return writtenOpenAI(m, shown)
	}
	for i, call := range m.ToolCalls {
		raw = setText(raw, fmt.Sprintf("tool_calls.%d.id", i), shown.keep(call, calls[i].Get("id").Str).id)
	}
	return raw
}

func writtenOpenAI(m events.ContextMessage, shown shownCalls) string {
	if blank(m.Text) && len(m.ToolCalls) == 0 {
		return ""
	}
	message := `{"role":` + quote(cmp.Or(m.Role, events.RoleUser))
	if name := strings.Trim(plain(m.Author), "_"); name != "" {
		message += `,"name":` + quote(name[:min(len(name), 64)])
	}
	if m.Text == "" {
		message += `,"content":null`
	} else {
		message += `,"content":` + quote(m.Text)
	}
	var calls []string
	for _, call := range m.ToolCalls {
		c := shown.add(call)
		calls = append(calls, fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}`,
			c.id, c.name, quote(argumentObject(call.Arguments))))
	}
	if len(calls) > 0 {
		message += `,"tool_calls":` + list(calls)
	}
	return message + "}"
}
