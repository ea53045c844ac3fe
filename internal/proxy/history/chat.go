package history

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/openai"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// chatRules are those of OpenAI's Chat Completions.
type chatRules struct{}

var chatDialect = &dialect{
	rules: chatRules{}, api: openai.API{},
	listKey: "messages", blocksKey: "content", textType: "text", replyRole: "assistant",
	setupKeys: []string{"tools", "functions"},
	templated: true,
}

func (chatRules) roleOf(item outline.Value) string { return openai.Role(item.Get("role").Str()) }

func (chatRules) replies(body outline.Value) outline.Value { return body.Get("n") }

func (chatRules) user(body outline.Value) string {
	return cmp.Or(body.Get("safety_identifier").Str(), body.Get("user").Str())
}

func (chatRules) functions(r *Request) (list outline.Value, taken bool) {
	tools := r.body.Get("tools")
	for tool := range tools.Children {
		function := tool.First("function", "custom")
		if function.IsObject() {
			list = tools
		}
		taken = taken || isRecall(function)
	}
	return list, taken
}

func (chatRules) forbidCalls(body outline.Value) outline.Patch {
	return body.Set("tool_choice", `"none"`)
}

func (chatRules) plain(m events.Message) string {
	if m.Role == events.RoleTool && m.ToolCallID == "" && m.Name != "" {
		return `{"role":"function","name":` + rawjson.Quote(m.Name) + `,"content":` + rawjson.Quote(m.Text) + "}"
	}
	if m.Role == events.RoleTool {
		return `{"role":"tool","tool_call_id":` + rawjson.Quote(m.ToolCallID) + `,"content":` + rawjson.Quote(m.Text) + "}"
	}
	message := chatDialect.message(m.Role, rawjson.Quote(m.Text))
	if len(m.ToolCalls) == 0 {
		return message
	}
	return rawjson.Set(message, "tool_calls", rawjson.List(writeCalls(m, openai.CallObject)))
}

func (chatRules) stub(p Piece, s Stub) []string {
	item := p.items[0]
	calls := chatCalls(item)
	var patches []outline.Patch
	for i, arguments := range stubArguments(s, len(calls)) {
		if len(arguments) > 0 && calls[i].IsObject() {
			patches = append(patches, setArguments(calls[i], calls[i].Key() == "custom", arguments))
		}
	}
	text, content := stubText(s, len(calls)), item.Get("content")
	stubbed := stubContent(content, text, "text")
	switch {
	case text != "", content.IsArray() && stubbed != "[]":
		patches = append(patches, item.Set("content", stubbed))
	case content.Has() && content.Raw() != `""`:
		patches = append(patches, content.Replace("null"))
	}
	message := item.With(patches...)
	for _, key := range []string{"refusal", "audio"} {
		if item.Get(key).Has() {
			message = rawjson.Unset(message, key)
		}
	}
	return []string{message}
}

// chatCalls returns the object that has the name and the arguments of each call.
func chatCalls(item outline.Value) []outline.Value {
	var calls []outline.Value
	for call := range item.Get("tool_calls").Children {
		calls = append(calls, call.First("function", "custom"))
	}
	legacy := item.Get("function_call")
	if len(calls) == 0 && legacy.Has() {
		return []outline.Value{legacy}
	}
	return calls
}

// setArguments is for both of OpenAI's APIs, in which a custom tool takes any text.
func setArguments(call outline.Value, custom bool, arguments json.RawMessage) outline.Patch {
	if custom {
		return call.Set("input", rawjson.Quote(provider.ArgumentText(arguments)))
	}
	return call.Set("arguments", rawjson.Quote(provider.ArgumentObject(arguments)))
}

func (chatRules) withoutReasoning(items []string) []string {
	message := openai.API{}.WithoutReasoning(gjson.Parse(items[0]))
	if message == items[0] {
		return items
	}
	item := outline.Of(message)
	content := item.Get("content")
	isEmpty := !content.Has() || content.Raw() == "[]" || content.Raw() == `""`
	switch {
	case isEmpty && len(chatCalls(item)) == 0 && !item.First("refusal", "audio").Has():
		return nil
	case content.Raw() == "[]":
		message = item.With(content.Replace("null"))
	}
	return []string{message}
}

func (chatRules) mend(*Request, []draft) {}
