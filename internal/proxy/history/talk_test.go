package history_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

const (
	chat      = events.FormatOpenAI
	responses = events.FormatResponses
	anthropic = events.FormatAnthropic
	gemini    = events.FormatGemini

	// pixel is a PNG.
	pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)

var listKeys = map[string]string{chat: "messages", responses: "input", anthropic: "messages", gemini: "contents"}

// A talk writes messages as a client of its format does.
type talk string

type call struct{ id, name, arguments string }

// A reply is written with all that it has. Its id makes those of its items.
type reply struct {
	id, text string
	reasons  bool
	calls    []call
	// chunked is for Gemini's SDK, which keeps each chunk of a stream as a content.
	chunked bool
}

func (f talk) body(tools bool, items ...string) string {
	setup := map[talk]string{
		chat:      `"tools":[{"type":"function","function":{"name":"read","parameters":{"type":"object"}}}],`,
		responses: `"tools":[{"type":"function","name":"read","parameters":{"type":"object"},"strict":false}],`,
		anthropic: `"tools":[{"name":"read","input_schema":{"type":"object"}}],`,
		gemini:    `"tools":[{"functionDeclarations":[{"name":"read"}]}],`,
	}[f]
	if !tools {
		setup = ""
	}
	return "{" + setup + `"` + listKeys[string(f)] + `":` + rawjson.List(items) + "}"
}

func (f talk) text(text, mark string) string {
	kind := map[talk]string{chat: `"type":"text",`, anthropic: `"type":"text",`, responses: `"type":"input_text",`}[f]
	return "{" + kind + `"text":` + rawjson.Quote(text) + f.mark(mark) + "}"
}

// mark returns a comma and a cache mark with this lifetime, if there is one.
func (f talk) mark(ttl string) string {
	switch {
	case ttl == "" || f == gemini:
		return ""
	case f == responses:
		return `,"prompt_cache_breakpoint":{"mode":"explicit"}`
	}
	return `,"cache_control":{"type":"ephemeral","ttl":"` + ttl + `"}`
}

func (f talk) image(data string) string {
	return map[talk]string{
		chat:      `{"type":"image_url","image_url":{"url":"data:image/png;base64,` + data + `"}}`,
		responses: `{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,` + data + `"}`,
		anthropic: `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + data + `"}}`,
		gemini:    `{"inlineData":{"mimeType":"image/png","data":"` + data + `"}}`,
	}[f]
}

func (f talk) blocks(role string, blocks ...string) string {
	key := "content"
	if f == gemini {
		key = "parts"
	}
	return fmt.Sprintf(`{"role":%q,%q:%s}`, role, key, rawjson.List(blocks))
}

func (f talk) say(role, text string) string {
	if f == gemini {
		return f.blocks(strings.Replace(role, "assistant", "model", 1), f.text(text, ""))
	}
	return fmt.Sprintf(`{"role":%q,"content":%s}`, role, rawjson.Quote(text))
}

func (f talk) user(text string) string { return f.say("user", text) }

func (f talk) reply(r reply) []string {
	var parts []string
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	text := rawjson.Quote(r.text)
	switch f {
	case chat:
		for _, c := range r.calls {
			add(true, `{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}`, c.id, c.name, rawjson.Quote(c.arguments))
		}
		message := rawjson.SetText(`{"role":"assistant","content":null}`, "content", r.text)
		if r.reasons {
			message = rawjson.SetText(message, "reasoning_content", "Hmm.")
		}
		if len(parts) > 0 {
			message = rawjson.Set(message, "tool_calls", rawjson.List(parts))
		}
		return []string{message}
	case responses:
		add(r.reasons, `{"type":"reasoning","id":"rs_%s","summary":[],"encrypted_content":"Hmm."}`, r.id)
		add(r.text != "", `{"type":"message","id":"msg_%s","role":"assistant","status":"completed",`+
			`"content":[{"type":"output_text","text":%s,"annotations":[]}]}`, r.id, text)
		for _, c := range r.calls {
			add(true, `{"type":"function_call","id":"fc_%s","call_id":%[1]q,"name":%q,"arguments":%s}`, c.id, c.name, rawjson.Quote(c.arguments))
		}
		return parts
	case anthropic:
		add(r.reasons, `{"type":"thinking","thinking":"Hmm.","signature":"c2ln"}`)
		add(r.text != "", `{"type":"text","text":%s}`, text)
		for _, c := range r.calls {
			add(true, `{"type":"tool_use","id":%q,"name":%q,"input":%s}`, c.id, c.name, c.arguments)
		}
		return []string{f.blocks("assistant", parts...)}
	}
	add(r.reasons, `{"text":"Hmm.","thought":true}`)
	add(r.text != "", `{"text":%s}`, text)
	for i, c := range r.calls {
		add(i == 0, `{"functionCall":{"name":%q,"args":%s},"thoughtSignature":"c2ln"}`, c.name, c.arguments)
		add(i > 0, `{"functionCall":{"name":%q,"args":%s}}`, c.name, c.arguments)
	}
	if !r.chunked || len(r.calls) > 0 {
		return []string{f.blocks("model", parts...)}
	}
	parts = append(parts, `{"text":"","thoughtSignature":"c2ln"}`)
	return rawjson.Map(parts, func(part string) string { return f.blocks("model", part) })
}

// raw returns a reply as one message.
func (f talk) raw(r reply) string {
	r.chunked = false
	if f == responses {
		return `{"output":` + rawjson.List(f.reply(r)) + "}"
	}
	return f.reply(r)[0]
}

// results answers the calls. The last result has the mark, and then come the user's words, if any.
func (f talk) results(calls []call, text, mark, words string) []string {
	var out []string
	for i, c := range calls {
		content, own := rawjson.Quote(text), ""
		if i == len(calls)-1 && mark != "" {
			content, own = "["+f.text(text, mark)+"]", f.mark(mark)
		}
		out = append(out, map[talk]string{
			chat:      fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%s}`, c.id, content),
			responses: fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%s}`, c.id, content),
			anthropic: fmt.Sprintf(`{"type":"tool_result","tool_use_id":%q,"content":%s%s}`, c.id, rawjson.Quote(text), own),
			gemini:    fmt.Sprintf(`{"functionResponse":{"name":%q,"response":{"output":%s}}}`, c.name, rawjson.Quote(text)),
		}[f])
	}
	switch shares := f == anthropic || f == gemini; {
	case shares && words != "":
		return []string{f.blocks("user", append(out, f.text(words, ""))...)}
	case shares:
		return []string{f.blocks("user", out...)}
	case words != "":
		return append(out, f.user(words))
	}
	return out
}

func arguments(objects ...string) []json.RawMessage {
	var out []json.RawMessage
	for _, object := range objects {
		out = append(out, json.RawMessage(object))
	}
	return out
}
