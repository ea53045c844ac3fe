package reply

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/openai"
	"github.com/echo/echo/internal/rawjson"
)

// A chatDraft holds a message of Chat Completions as far as it has come. It keeps only
// what a request may have: strict servers refuse annotations, or a call's index.
type chatDraft struct {
	parts     []*chatPart
	refusal   strings.Builder
	reasoning openai.ReasoningState
	calls     chatCalls
	// legacyCall is the field function_call.
	legacyCall chatCall
	audioID    string
}

// A chatPart is a run of text or of Mistral's thinking, or another part as it came.
type chatPart struct {
	kind string
	text strings.Builder
	raw  string
}

// add takes all but the tool calls of a delta or a message.
func (d *chatDraft) add(delta gjson.Result) {
	hasOther := false
	for key, value := range delta.ForEach {
		switch key.Str {
		case "role", "tool_calls":
		case "content":
			d.addContent(value)
		case "refusal":
			d.refusal.WriteString(value.Str)
		case "function_call":
			d.legacyCall.addFunction(value)
		case "audio":
			d.audioID = cmp.Or(d.audioID, value.Get("id").Str)
		default:
			hasOther = true
		}
	}
	if hasOther {
		d.reasoning.Add(delta)
	}
}

func (d *chatDraft) addWhole(message gjson.Result) {
	d.add(message)
	for _, call := range message.Get("tool_calls").Array() {
		d.calls.start().add(call)
	}
}

func (d *chatDraft) addContent(content gjson.Result) {
	if content.Type == gjson.String {
		d.addText("text", content.Str)
		return
	}
	for _, part := range content.Array() {
		switch kind := part.Get("type").Str; kind {
		case "", "text", "output_text":
			d.addText("text", cmp.Or(part.Str, part.Get("text").Str))
		case "thinking":
			for _, piece := range part.Get("thinking").Array() {
				d.addText(kind, cmp.Or(piece.Str, piece.Get("text").Str))
			}
		default:
			d.parts = append(d.parts, &chatPart{kind: kind, raw: part.Raw})
		}
	}
}

func (d *chatDraft) addText(kind, text string) {
	if text == "" {
		return
	}
	if len(d.parts) == 0 || d.parts[len(d.parts)-1].kind != kind {
		d.parts = append(d.parts, &chatPart{kind: kind})
	}
	d.parts[len(d.parts)-1].text.WriteString(text)
}

func (p *chatPart) json() string {
	text := `{"type":"text","text":` + rawjson.Quote(p.text.String()) + "}"
	switch p.kind {
	case "text":
		return text
	case "thinking":
		return `{"type":"thinking","thinking":[` + text + "]}"
	}
	return p.raw
}

// content may be null only beside a call.
func (d *chatDraft) content(hasCalls bool) string {
	switch {
	case len(d.parts) == 0 && hasCalls:
		return "null"
	case len(d.parts) == 0:
		return `""`
	case len(d.parts) == 1 && d.parts[0].kind == "text":
		return rawjson.Quote(d.parts[0].text.String())
	}
	var parts []string
	for _, part := range d.parts {
		parts = append(parts, part.json())
	}
	return rawjson.List(parts)
}

// message returns the draft with these calls, or "" if it says nothing.
func (d *chatDraft) message(calls []string) string {
	hasLegacyCall := d.legacyCall.name != ""
	message := d.reasoning.Into(`{"content":` + d.content(len(calls) > 0 || hasLegacyCall) + "}")
	message = rawjson.SetText(message, "refusal", d.refusal.String())
	message = rawjson.SetText(message, "audio.id", d.audioID)
	if hasLegacyCall {
		message = rawjson.Set(message, "function_call", d.legacyCall.functionJSON())
	}
	if len(calls) > 0 {
		message = rawjson.Set(message, "tool_calls", rawjson.List(calls))
	}
	if !hasContent(gjson.Parse(message)) {
		return ""
	}
	return `{"role":"assistant",` + message[1:]
}

// joinMessages returns what a client makes of messages that come in one stream.
func joinMessages(messages []string) string {
	if len(messages) == 1 {
		return messages[0]
	}
	var joined chatDraft
	var calls []string
	for _, message := range messages {
		joined.add(gjson.Parse(message))
		calls = append(calls, rawjson.Elements(gjson.Get(message, "tool_calls"))...)
	}
	return joined.message(calls)
}
