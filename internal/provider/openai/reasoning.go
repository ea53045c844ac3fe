package openai

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// The API has no place for reasoning, so each server has made its own: a field of
// the message (reasoning_content, reasoning_details), a field of a call (Gemini's
// extra_content), or a part of the content (Mistral's thinking).
const thinkingPart = "thinking"

func isReasoning(field string) bool {
	return field == "extra_content" || field == "provider_specific_fields" ||
		provider.ContainsAny(strings.ToLower(field), "reasoning", "thinking", "thought", "signature", "encrypted")
}

// Weigh implements [provider.Format].
func (API) Weigh(raw gjson.Result) provider.Weight {
	var w provider.Weight
	message := gjson.Parse(tidy(raw.Raw))
	addFields(&w, message, "role", "content", "refusal", "tool_calls", "tool_call_id", legacyCall, "audio")
	for _, call := range message.Get("tool_calls").Array() {
		addFields(&w, call, "id", "index", "function", "custom")
	}
	if message.Get("audio").Exists() { // the server hears its reply again
		w.Attached += provider.OpenAIRates.Value(gjson.Parse(`{"type":"input_audio"}`))
	}
	for _, part := range message.Get("content").Array() {
		switch part.Get("type").Str {
		case "": // the content is a string
		case "text", "refusal":
			w.Attached += provider.OpenAIRates.Rest(part, "text", "refusal")
		case thinkingPart:
			w.Reasoning += provider.OpenAIRates.Value(part)
		default:
			w.Attached += provider.OpenAIRates.Value(part)
		}
	}
	return w
}

// addFields weighs the fields of an object, apart from those that are counted already.
func addFields(w *provider.Weight, object gjson.Result, counted ...string) {
	for key, value := range object.ForEach {
		if isReasoning(key.Str) {
			w.Reasoning += provider.OpenAIRates.Field(key.Str, value)
			counted = append(counted, key.Str)
		}
	}
	w.Attached += provider.OpenAIRates.Rest(object, counted...)
}

// WithoutReasoning implements [provider.Format].
func (API) WithoutReasoning(raw gjson.Result) string {
	without := func(object string) string {
		return rawjson.Filter(object, func(key string, _ gjson.Result) bool { return !isReasoning(key) })
	}
	message := rawjson.EditEach(without(raw.Raw), "tool_calls", without)
	return rawjson.EditEach(message, "content", func(part string) string {
		if rawjson.Type(part) == thinkingPart {
			return ""
		}
		return part
	})
}

// Rewrite implements [provider.Format].
func (API) Rewrite(raw gjson.Result, m events.Message) string {
	var thoughts []string
	for _, part := range raw.Get("content").Array() {
		if part.Get("type").Str == thinkingPart {
			thoughts = append(thoughts, part.Raw)
		}
	}
	message, found := withReasoning(`{"role":"assistant","content":`+contentJSON(thoughts, m.Text)+"}", raw)
	var calls []string
	for i, call := range m.ToolCalls {
		old := raw.Get(fmt.Sprint("tool_calls.", i))
		written, signed := withReasoning(CallObject(provider.ShownCall{ID: call.ID, Name: call.Name}, call), old)
		calls = append(calls, written)
		found = found || signed
	}
	if !found && len(thoughts) == 0 {
		return ""
	}
	if len(calls) > 0 {
		message = rawjson.Set(message, "tool_calls", rawjson.List(calls))
	}
	return rawjson.SetText(message, provider.StampField, raw.Get(provider.StampField).Str)
}

// withReasoning returns object with the fields of reasoning that source has.
func withReasoning(object string, source gjson.Result) (_ string, found bool) {
	for key, value := range source.ForEach {
		if isReasoning(key.Str) && rawjson.Has(value) {
			object = rawjson.Set(object, gjson.Escape(key.Str), value.Raw)
			found = true
		}
	}
	return object, found
}

// contentJSON returns the content of a reply: its parts of thinking, and its text.
func contentJSON(thoughts []string, text string) string {
	switch {
	case len(thoughts) > 0 && text != "":
		return rawjson.List(append(thoughts, `{"type":"text","text":`+rawjson.Quote(text)+"}"))
	case len(thoughts) > 0:
		return rawjson.List(thoughts)
	case text == "":
		return "null"
	}
	return rawjson.Quote(text)
}
