package transcript

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// langChainRoles are by a message's type, or its class without "Message". A chat message names its own.
var langChainRoles = map[string]string{
	"human": events.RoleUser, "user": events.RoleUser, "ai": events.RoleAssistant, "assistant": events.RoleAssistant,
	"system": events.RoleSystem, "tool": events.RoleTool, "function": events.RoleTool,
}

// langChainFields unwraps the three ways to save a message: messages_to_dict, dumpd and model_dump.
func langChainFields(m gjson.Result) (kind string, fields gjson.Result) {
	kind, fields = lowered(m.Get("type")), m
	if m.Get("lc").Exists() {
		kind, fields = lowered(m.Get("id|@reverse|0")), m.Get("kwargs")
	} else if m.Get("data").IsObject() {
		fields = m.Get("data")
	}
	return strings.TrimSuffix(strings.TrimSuffix(kind, "chunk"), "message"), fields
}

func isLangChain(m gjson.Result) bool {
	kind, fields := langChainFields(m)
	if m.Get("role").Exists() || kind == "user" || kind == "assistant" { // as many programs write
		return kind == "chat" && fields.Get("additional_kwargs").Exists()
	}
	return fields.Get("content").Exists() && (langChainRoles[kind] != "" || kind == "chat")
}

func langChainMessages(m gjson.Result) ([]events.Message, error) {
	kind, fields := langChainFields(m)
	if kind == "chat" || kind == "" {
		kind = lowered(fields.Get("role"))
	}
	t := turn{from: events.Message{ID: fields.Get("id").String(), Role: langChainRoles[kind], Author: fields.Get("name").Str}}
	content := fields.Get("content")
	switch t.from.Role {
	case "":
		return nil, unknown("a message among LangChain's with the type " + rawjson.Quote(kind))
	case events.RoleTool:
		t.result(fields.Get("tool_call_id").String(), t.from.Author, resultText(content), fields.Get("status").Str == "error")
		return t.messages(), nil
	}
	calls := append(fields.Get("tool_calls").Array(), fields.Get("invalid_tool_calls").Array()...)
	if len(calls) == 0 { // older versions kept only the provider's own
		calls = append(fields.Get("additional_kwargs.tool_calls").Array(), fields.Get("additional_kwargs.function_call").Array()...)
	}
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; {
		case !block.IsObject():
			t.say(block.String())
		case provider.ContainsAny(kind, "text", "refusal") && !strings.Contains(kind, "_"), kind == "input_text", kind == "output_text":
			t.say(rawjson.First(block, "text", "refusal").Str)
		case provider.ContainsAny(kind, "image", "audio", "video", "media", "document") || strings.HasSuffix(kind, "file"):
			t.say(mediaText(cmp.Or(block.Get("mime_type").Str, kind)))
		case (kind == "tool_call" || kind == "tool_use") && len(calls) == 0:
			t.call(block.Get("id").String(), block.Get("name").Str, rawjson.First(block, "args", "input"))
		case kind == "tool_result":
			t.result(block.Get("tool_use_id").String(), "", resultText(block.Get("content")), block.Get("is_error").Bool())
		} // the others are reasoning, a server's tools, and copies of the calls
	}
	for _, call := range calls {
		t.call(call.Get("id").String(), rawjson.First(call, "name", "function.name").Str, rawjson.First(call, "args", "arguments", "function.arguments"))
	}
	return t.messages(), nil
}
