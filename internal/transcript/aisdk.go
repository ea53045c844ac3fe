package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// isAISDK is false of plain text, which reads the same as OpenAI's.
func isAISDK(m gjson.Result) bool {
	isMore := func(kind gjson.Result) bool { return kind.Str != "text" }
	return m.Get("role").Exists() && (slices.ContainsFunc(m.Get("parts.#.type").Array(), isMore) ||
		slices.ContainsFunc(provider.Clues(m), func(c provider.Clue) bool { return c.Shape == provider.ShapeAISDK }))
}

// aiSDKMessages converts a UIMessage or a ModelMessage of Vercel's AI SDK, or their forms of version 4.
func aiSDKMessages(m gjson.Result) (_ []events.Message, err error) {
	t := turn{from: events.Message{ID: m.Get("id").String(), Role: lowered(m.Get("role"))}}
	if !slices.Contains([]string{events.RoleUser, events.RoleAssistant, events.RoleSystem, events.RoleTool}, t.from.Role) {
		return nil, provider.Invalid("role %.40q: want user, assistant, system or tool", t.from.Role)
	}
	if t.from.Time, err = timeOf(rawjson.First(m, "createdAt", "metadata.createdAt")); err != nil {
		return nil, err
	}
	parts := rawjson.First(m, "parts", "content")
	if !parts.IsArray() {
		for _, invocation := range m.Get("toolInvocations").Array() {
			t.invoke(invocation)
		}
		t.say(parts.String())
		return t.messages(), nil
	}
	for _, part := range parts.Array() {
		if err := t.takeAISDKPart(part); err != nil {
			return nil, err
		}
	}
	return t.messages(), nil
}

func (t *turn) takeAISDKPart(part gjson.Result) error {
	id, name := part.Get("toolCallId").String(), part.Get("toolName").Str
	switch kind := part.Get("type").Str; {
	case kind == "text":
		t.say(part.Get("text").Str)
	case kind == "image", kind == "file":
		t.say(mediaText(cmp.Or(rawjson.First(part, "mediaType", "mimeType").Str, kind)))
	case kind == "step-start":
		t.endStep()
	case kind == "tool-invocation":
		t.invoke(part.Get("toolInvocation"))
	case kind == "dynamic-tool", strings.HasPrefix(kind, "tool-") && part.Get("state").Exists():
		t.takeAISDKTool(id, cmp.Or(name, strings.TrimPrefix(kind, "tool-")), part)
	case kind == "tool-call":
		t.call(id, name, rawjson.First(part, "input", "args"))
	case kind == "tool-result":
		outcome := part.Get("output.type").Str
		text := resultText(rawjson.First(part, "output.value", "output.reason", "result", "output"))
		t.result(id, name, text, strings.HasPrefix(outcome, "error") || outcome == "execution-denied" || part.Get("isError").Bool())
	case provider.ContainsAny(kind, "reasoning", "source", "data-", "tool-approval", "custom"): // no part of what was said
	default:
		return unknown("a part of the AI SDK's with the type " + rawjson.Quote(kind))
	}
	return nil
}

// takeAISDKTool takes a part that is both a call and, once it has one, its result.
func (t *turn) takeAISDKTool(id, name string, part gjson.Result) {
	state := part.Get("state").Str
	if state == "input-streaming" {
		return
	}
	t.call(id, name, rawjson.First(part, "input", "rawInput"))
	switch state {
	case "output-available":
		t.result(id, name, resultText(part.Get("output")), false)
	case "output-error":
		t.result(id, name, part.Get("errorText").Str, true)
	case "output-denied":
		t.result(id, name, cmp.Or(part.Get("approval.reason").Str, "The call was denied."), true)
	}
}

// invoke is takeAISDKTool for version 4.
func (t *turn) invoke(invocation gjson.Result) {
	id, name := invocation.Get("toolCallId").String(), invocation.Get("toolName").Str
	t.call(id, name, invocation.Get("args"))
	if result := invocation.Get("result"); result.Exists() {
		t.result(id, name, resultText(result), false)
	}
}
