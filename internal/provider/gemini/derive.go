// Package gemini is Google's Gemini API.
package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// API is a [provider.API].
type API struct{}

// Name implements [provider.Format].
func (API) Name() string { return events.FormatGemini }

const roleModel = "model"

var roles = map[string]string{
	"": events.RoleUser, "user": events.RoleUser, "function": events.RoleUser, "tool": events.RoleUser,
	roleModel: events.RoleAssistant, "assistant": events.RoleAssistant, "system": events.RoleSystem,
}

// Role returns Echo's role for one of the API's, or "" for an unknown one.
func Role(name string) string { return roles[name] }

// Gemini reads each field under two names, and its Python SDK writes the second.
var (
	callKeys      = []string{"functionCall", "function_call"}
	responseKeys  = []string{"functionResponse", "function_response"}
	signatureKeys = []string{"thoughtSignature", "thought_signature"}
	mediaKeys     = []string{"inlineData", "inline_data", "fileData", "file_data"}
	codeKeys      = []string{"executableCode", "executable_code", "codeExecutionResult", "code_execution_result"}
)

// Derive implements [provider.Format]. Of a whole response, or of a candidate, it
// takes the content.
func (API) Derive(raw gjson.Result) ([]events.Message, error) {
	inner := rawjson.First(raw, "candidates.0.content", "content")
	if inner.IsObject() && !raw.Get("role").Exists() && !raw.Get("parts").Exists() {
		raw = gjson.Parse(rawjson.SetText(inner.Raw, "role", roleModel))
	}
	if err := provider.CheckShape(raw, events.FormatGemini); err != nil {
		return nil, err
	}
	role, known := roles[raw.Get("role").String()]
	if !known {
		return nil, provider.Invalid("role %.40q: want user or model", raw.Get("role").String())
	}
	// Gemini leaves "parts" out of a reply that has none.
	switch {
	case rawjson.Has(raw.Get("parts")):
	case rawjson.Has(raw.Get("content")):
		return nil, provider.Invalid(`it needs "parts": content belongs to the formats openai, responses and anthropic`)
	case role != events.RoleAssistant || rawjson.Has(raw.Get("text")):
		return nil, provider.Invalid(`it needs "parts"`)
	}
	var parts []provider.Part
	for i, part := range raw.Get("parts").Array() {
		if !part.IsObject() {
			return nil, provider.Invalid(`parts[%d]: want an object such as {"text":"Hello"}`, i)
		}
		parts = append(parts, derivePart(part))
	}
	return provider.Split(raw, "parts", role, parts)
}

func derivePart(part gjson.Result) provider.Part {
	call, response := rawjson.First(part, callKeys...), rawjson.First(part, responseKeys...)
	switch {
	case rawjson.Has(call):
		return provider.Part{Raw: part.Raw, Call: &events.ToolCall{
			ID: call.Get("id").String(), Name: call.Get("name").Str, Arguments: provider.Arguments(call.Get("args")),
		}}
	case rawjson.Has(response):
		return provider.Part{Raw: part.Raw, Result: deriveResult(response)}
	}
	return provider.Part{Raw: part.Raw, Text: partText(part)}
}

// deriveResult unwraps a response that has nothing but "output" or "error".
func deriveResult(v gjson.Result) *events.Message {
	m := &events.Message{Role: events.RoleTool, ToolCallID: v.Get("id").String(), Name: v.Get("name").Str}
	response := v.Get("response")
	inner, key := rawjson.Either(response, "output", "error")
	if rawjson.Has(inner) && len(response.Map()) == 1 {
		response, m.IsError = inner, key == "error"
	}
	m.Text = response.String()
	if response.Type == gjson.JSON {
		m.Text = rawjson.Compact(response.Raw)
	}
	return m
}

func partText(part gjson.Result) string {
	if isThought(part) {
		return ""
	}
	media := rawjson.First(part, mediaKeys...)
	if !rawjson.Has(media) {
		return rawjson.First(part, "text", "executableCode.code", "executable_code.code",
			"codeExecutionResult.output", "code_execution_result.output").String()
	}
	kind, _, _ := strings.Cut(rawjson.First(media, "mimeType", "mime_type").Str, "/")
	if kind == "image" || kind == "audio" || kind == "video" {
		return "[" + kind + "]"
	}
	return "[file]"
}
