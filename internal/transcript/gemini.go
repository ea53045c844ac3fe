package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
)

const geminiModel = "model"

// foreignSignature is what Gemini takes in place of a thought signature on a
// call that it did not make: "context_engineering_is_the_way_to_go" in base64.
const foreignSignature = "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv"

var geminiRoles = map[string]string{
	"": events.RoleUser, "user": events.RoleUser, "function": events.RoleUser, "tool": events.RoleUser,
	geminiModel: events.RoleAssistant, "assistant": events.RoleAssistant, "system": events.RoleSystem,
}

// Gemini reads each field under two names, and its Python SDK writes the second.
var (
	callKeys     = []string{"functionCall", "function_call"}
	responseKeys = []string{"functionResponse", "function_response"}
)

func deriveGemini(v gjson.Result) ([]events.Message, error) {
	role, ok := geminiRoles[v.Get("role").String()]
	if !ok {
		return nil, invalid("role %.40q: want user or model", v.Get("role").String())
	}
	// Gemini leaves "parts" out of a reply that has none.
	if !has(v.Get("parts")) && (role != events.RoleAssistant || has(first(v, "content", "text"))) {
		return nil, invalid(`it needs "parts"`)
	}
	var parts []part
	for i, given := range v.Get("parts").Array() {
		if !given.IsObject() {
			return nil, invalid(`parts[%d]: want an object such as {"text":"Hello"}`, i)
		}
		p := part{raw: given.Raw}
		switch call, response := first(given, callKeys...), first(given, responseKeys...); {
		case has(call):
			p.call = &events.ToolCall{ID: call.Get("id").String(), Name: call.Get("name").Str, Arguments: arguments(call.Get("args"))}
		case has(response):
			p.result = geminiResult(response)
		default:
			p.text = geminiText(given)
		}
		parts = append(parts, p)
	}
	return split(v, "parts", role, parts)
}

// geminiResult unwraps a response that has nothing but "output" or "error".
func geminiResult(v gjson.Result) *events.Message {
	response := v.Get("response")
	m := &events.Message{
		Role: events.RoleTool, ToolCallID: v.Get("id").String(), Name: v.Get("name").Str, Text: response.String(),
	}
	if inner, key := either(response, "output", "error"); has(inner) && len(response.Map()) == 1 {
		m.Text, m.IsError = inner.String(), key == "error"
		response = inner
	}
	if response.Type == gjson.JSON {
		m.Text = response.Get("@ugly").Raw
	}
	return m
}

func geminiText(p gjson.Result) string {
	if p.Get("thought").Bool() {
		return ""
	}
	if media := first(p, "inlineData", "inline_data", "fileData", "file_data"); has(media) {
		switch kind, _, _ := strings.Cut(first(media, "mimeType", "mime_type").Str, "/"); kind {
		case "image", "audio", "video":
			return "[" + kind + "]"
		}
		return "[file]"
	}
	return first(p, "text", "executableCode.code", "executable_code.code",
		"codeExecutionResult.output", "code_execution_result.output").String()
}

func textPart(text string) string { return `{"text":` + quote(text) + "}" }

func renderGemini(messages []events.ContextMessage) string {
	var system []events.ContextMessage
	var turns []turn
	shown := shownCalls{}
	for _, m := range messages {
		if m.Role == events.RoleSystem {
			system = append(system, m)
			continue
		}
		next, ok := ownGemini(m, shown)
		if !ok {
			next = writtenGemini(m, shown)
		}
		if len(next.parts) == 0 {
			continue
		}
		// A call must follow the user's turn, so it takes in the model's before it.
		for n := len(turns) - 1; len(m.ToolCalls) > 0 && n >= 0 && turns[n].role == geminiModel; n-- {
			turns[n].join(next)
			next, turns = turns[n], turns[:n]
		}
		// The user's text stays out of a turn of results, unless it came in one.
		if n := len(turns) - 1; n >= 0 && turns[n].role == next.role &&
			(belongs(turns[n], next, m) || turns[n].raw == "" && next.raw == "" && !turns[n].results) {
			turns[n].join(next)
		} else {
			turns = append(turns, next)
		}
	}
	return geminiSystem(system) + `"contents":` + renderTurns(turns, "parts", textPart)
}

// geminiSystem returns the field "systemInstruction" and a comma, or nothing.
func geminiSystem(messages []events.ContextMessage) string {
	var parts []string
	for _, m := range messages {
		if blank(m.Text) {
			continue
		}
		if v, own := original(m, events.FormatGemini); own && len(messages) == 1 {
			return `"systemInstruction":` + v.Raw + ","
		}
		parts = append(parts, textPart(m.Text))
	}
	if len(parts) == 0 {
		return ""
	}
	return `"systemInstruction":{"parts":` + list(parts) + "},"
}

func ownGemini(m events.ContextMessage, shown shownCalls) (turn, bool) {
	v, own := original(m, events.FormatGemini)
	if !own {
		return turn{}, false
	}
	t := ownTurn(turnRole(m, geminiModel), v, "parts")
	calls := m.ToolCalls
	for i, p := range t.parts {
		if call, key := either(gjson.Parse(p), callKeys...); has(call) {
			if len(calls) == 0 {
				return turn{}, false
			}
			if id := call.Get("id").String(); id != "" {
				t.replace(i, setText(p, key+".id", shown.keep(calls[0], id).id))
			} else {
				shown[calls[0].ID] = shownCall{name: calls[0].Name}
			}
			calls = calls[1:]
		} else if response, key := either(gjson.Parse(p), responseKeys...); has(response) {
			t.replace(i, answering(p, key, shown[m.ToolCallID]))
			t.results = true
		}
	}
	return t, len(calls) == 0 && t.results == (m.Role == events.RoleTool)
}

// answering gives the response under key the name of its call, and an id only
// if the call has one.
func answering(p, key string, call shownCall) string {
	if call.id == "" && gjson.Get(p, key+".id").String() != "" {
		p = unset(p, key+".id")
	}
	return setText(setText(p, key+".id", call.id), key+".name", call.name)
}

func writtenGemini(m events.ContextMessage, shown shownCalls) turn {
	t := turn{role: turnRole(m, geminiModel), results: m.Role == events.RoleTool}
	if t.results {
		call, field := shown[m.ToolCallID], "output"
		if m.IsError {
			field = "error"
		}
		id := ""
		if call.id != "" {
			id = `"id":` + quote(call.id) + ","
		}
		t.parts = []string{fmt.Sprintf(`{"functionResponse":{%s"name":%s,"response":{%q:%s}}}`,
			id, quote(cmp.Or(call.name, m.Name)), field, quote(m.Text))}
		return t
	}
	if !blank(m.Text) {
		t.parts = []string{textPart(m.Text)}
	}
	signature := `,"thoughtSignature":"` + foreignSignature + `"`
	for _, call := range m.ToolCalls {
		c := shown.add(call)
		t.parts = append(t.parts, fmt.Sprintf(`{"functionCall":{"id":%q,"name":%q,"args":%s}%s}`,
			c.id, c.name, argumentObject(call.Arguments), signature))
		signature = "" // Gemini signs only the first call of a turn
	}
	return t
}
