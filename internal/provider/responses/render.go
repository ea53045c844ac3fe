package responses

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// maxCallIDBytes is the API's limit.
const maxCallIDBytes = 64

// An entry is an item of the input in the making.
type entry struct {
	item string
	// from is the place of its message among those that are rendered.
	from int
}

// Layout implements [provider.Format].
func (API) Layout() provider.Layout { return provider.Layout{NoErrorFlag: true, Templated: true} }

// Render implements [provider.Format].
func (API) Render(messages []events.ContextMessage, join bool) string {
	return `{"input":` + rawjson.List(render(messages, join, false)) + "}"
}

// render returns the items for messages. Stateless says that the server has stored
// none of them.
func render(messages []events.ContextMessage, join, stateless bool) []string {
	r := renderer{shown: provider.ShownCalls{}, resultTypes: map[string]string{}}
	for _, m := range messages {
		raw, own := provider.Own(m.Message, events.FormatResponses)
		items, _ := itemsOf(raw)
		if own && m.Role == events.RoleTool && len(items) == 1 {
			r.resultTypes[m.ToolCallID] = typeOf(items[0])
		}
	}
	sources := make([]source, len(messages))
	var entries []entry
	for i, m := range messages {
		var items []string
		items, sources[i] = r.items(m)
		for _, item := range items {
			entries = append(entries, entry{item, i})
		}
	}
	entries = gatherReplies(entries, sources)
	items := dropBrokenReferences(untieFromLostReasoning(entries, sources, stateless))
	if join {
		return alternating(items)
	}
	return items
}

type renderer struct {
	shown provider.ShownCalls
	// resultTypes has the type of each own result, by the id of its call.
	resultTypes map[string]string
}

func (r renderer) items(m events.ContextMessage) ([]string, source) {
	raw, own := provider.Own(m.Message, events.FormatResponses)
	old, listed := itemsOf(raw)
	s := source{n: m.N, role: m.Role, own: own && r.fits(old, m), listed: listed}
	if !s.own {
		return r.written(m), s
	}
	var items []string
	calls := m.ToolCalls
	for _, item := range old {
		mended := tidy(item.Raw)
		switch {
		case isCall(item):
			mended = r.ownCall(mended, calls[0])
			calls = calls[1:]
		case isResult(item):
			mended = ownResult(mended, m, r.shown[m.ToolCallID])
		case typeOf(item) == typeMessage:
			mended = ownMessage(mended)
		}
		if mended != "" {
			items = append(items, mended)
		}
	}
	return items, s
}

// fits reports whether the items have the message's calls, each with a result of its
// type, or are such a result. Echo can write only the results of plain calls.
func (r renderer) fits(items []gjson.Result, m events.ContextMessage) bool {
	if m.Role == events.RoleTool {
		return len(items) == 1 && typeOf(items[0]) == resultType(r.shown[m.ToolCallID].Kind)
	}
	calls := m.ToolCalls
	for _, item := range items {
		if isResult(item) || isCall(item) && len(calls) == 0 {
			return false
		}
		if !isCall(item) {
			continue
		}
		if !isPlainCall(item) && r.resultTypes[calls[0].ID] != resultType(typeOf(item)) {
			return false
		}
		calls = calls[1:]
	}
	return len(calls) == 0
}

func resultType(callType string) string {
	if callType == "tool_search_call" {
		return "tool_search_output"
	}
	return cmp.Or(callType, typeFunctionCall) + outputSuffix
}

// tidy leaves out what replies and SDKs' objects have and requests cannot.
func tidy(item string) string {
	if rawjson.Type(item) == "image_generation_call" || rawjson.Type(item) == "code_interpreter_call" {
		// These need their fields even when null.
		return rawjson.Filter(item, func(key string, value gjson.Result) bool {
			return rawjson.Has(value) || key == "result" || key == "code" || key == "outputs"
		})
	}
	item = rawjson.Tidy(item, "parsed_arguments", "created_by", "model", "usage", "stop_reason", "stop_sequence")
	if rawjson.Type(item) == "web_search_call" {
		item = rawjson.Edit(item, "action", func(action string) string { return rawjson.Tidy(action) })
	}
	if rawjson.Type(item) == typeReasoning && !gjson.Get(item, "summary").Exists() {
		item = rawjson.Set(item, "summary", "[]")
	}
	return item
}

// ownMessage gives the parts of text the type that the role needs. It returns "" for
// a message that has nothing.
func ownMessage(item string) string {
	item = rawjson.Filter(item, func(key string, _ gjson.Result) bool {
		return slices.Contains([]string{"type", "id", "role", "status", "phase", "content"}, key)
	})
	byModel := RoleOf(gjson.Parse(item)) == events.RoleAssistant
	item = rawjson.EditEach(item, "content", func(part string) string { return ownPart(part, byModel) })
	content := gjson.Get(item, "content")
	switch {
	case content.Raw == "[]", provider.Blank(content.String()):
		return ""
	case !byModel:
		return rawjson.Unset(item, "id")
	case !content.IsArray() || gjson.Get(item, "type").Str == "" || !isIDOf("msg", item):
		return WithoutID(item)
	case !gjson.Get(item, "status").Exists():
		return rawjson.SetText(item, "status", "completed")
	}
	return item
}

func ownPart(part string, byModel bool) string {
	part = rawjson.Tidy(part, "parsed", "citations", "cache_control", "providerOptions", "_meta")
	switch rawjson.Type(part) {
	case "input_image":
		return rawjson.SetText(part, "detail", cmp.Or(gjson.Get(part, "detail").Str, "auto"))
	case "text", "input_text", "output_text":
	default:
		return part
	}
	switch {
	case provider.Blank(gjson.Get(part, "text").Str):
		return ""
	case !byModel:
		return rawjson.SetText(rawjson.Tidy(part, "annotations", "logprobs"), "type", "input_text")
	case !gjson.Get(part, "annotations").Exists():
		part = rawjson.Set(part, "annotations", "[]")
	}
	return rawjson.SetText(part, "type", "output_text")
}

func (r renderer) ownCall(item string, call events.ToolCall) string {
	id := gjson.Get(item, "call_id").Str
	shown := r.shown.Own(call, id, len(id) <= maxCallIDBytes)
	shown.Kind = rawjson.Type(item)
	r.shown[call.ID] = shown
	item = rawjson.SetText(item, "call_id", shown.ID)
	if shown.Kind != typeFunctionCall {
		return item
	}
	item = rawjson.SetText(item, "name", shown.Name)
	if !isIDOf("fc", item) {
		item = WithoutID(item)
	}
	if provider.HoldsObject(gjson.Get(item, "arguments")) {
		return item
	}
	return rawjson.SetText(item, "arguments", provider.ArgumentObject(call.Arguments))
}

func ownResult(item string, m events.ContextMessage, call provider.ShownCall) string {
	item = rawjson.SetText(item, callIDKey(gjson.Parse(item)), call.ID)
	if call.Kind != "" && call.Kind != typeFunctionCall && call.Kind != typeCustomCall {
		return item
	}
	output := gjson.Get(item, "output")
	if output.IsArray() && !slices.ContainsFunc(output.Array(), isForeignPart) {
		return rawjson.EditEach(item, "output", func(part string) string { return ownPart(part, false) })
	}
	if output.Type == gjson.String {
		return item
	}
	return rawjson.Set(item, "output", rawjson.Quote(m.Text))
}

// isInputPart is true of what [ownPart] can make a part of input.
func isInputPart(part gjson.Result) bool {
	kind := part.Get("type").Str
	return kind == "text" || kind == "output_text" || strings.HasPrefix(kind, "input_")
}

func isForeignPart(part gjson.Result) bool { return !isInputPart(part) }

func (r renderer) written(m events.ContextMessage) []string {
	if m.Role == events.RoleTool {
		call := r.shown[m.ToolCallID]
		return []string{fmt.Sprintf(`{"type":%q,"call_id":%s,"output":%s}`, resultType(call.Kind), rawjson.Quote(call.ID), rawjson.Quote(m.Text))}
	}
	var items []string
	if !provider.Blank(m.Text) {
		items = append(items, messageItem(m.Role, m.Text))
	}
	for _, call := range m.ToolCalls {
		items = append(items, CallItem(r.shown.Written(call), call))
	}
	return items
}

func messageItem(role, text string) string {
	return `{"role":` + rawjson.Quote(role) + `,"content":` + rawjson.Quote(text) + "}"
}

// CallItem returns the item for a function's call.
func CallItem(shown provider.ShownCall, call events.ToolCall) string {
	return fmt.Sprintf(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`,
		rawjson.Quote(shown.ID), rawjson.Quote(shown.Name), rawjson.Quote(provider.ArgumentObject(call.Arguments)))
}

// alternating joins neighbouring messages of one role, and has the user speak first.
// A message that has an id stays as it is, since reasoning may be tied to it.
func alternating(items []string) []string {
	joinable := func(item string) string {
		v := gjson.Parse(item)
		if typeOf(v) != typeMessage || v.Get("id").Exists() {
			return ""
		}
		return RoleOf(v)
	}
	var out []string
	for len(items) > 0 {
		role := joinable(items[0])
		var contents []gjson.Result
		for role != "" && len(contents) < len(items) && joinable(items[len(contents)]) == role {
			contents = append(contents, gjson.Get(items[len(contents)], "content"))
		}
		item := items[0]
		if len(contents) > 1 || role == events.RoleSystem {
			item = `{"role":"` + role + `","content":` + provider.JoinContents(contents, "input_text") + "}"
		}
		out = append(out, item)
		items = items[max(1, len(contents)):]
	}
	first := slices.IndexFunc(out, func(item string) bool { return RoleOf(gjson.Parse(item)) != events.RoleSystem })
	if first >= 0 && RoleOf(gjson.Parse(out[first])) != events.RoleUser {
		out = slices.Insert(out, first, messageItem(events.RoleUser, provider.Opener))
	}
	return out
}
