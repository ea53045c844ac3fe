package responses

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

var rates = provider.OpenAIRates

// storedReasoningTokens is a guess at reasoning that the server looks up by its id.
const storedReasoningTokens = 256

func isReasoning(item gjson.Result) bool { return typeOf(item) == typeReasoning }

// Weigh implements [provider.Format].
func (API) Weigh(raw gjson.Result) provider.Weight {
	var w provider.Weight
	items, _ := itemsOf(raw)
	for _, item := range items {
		switch {
		case isReasoning(item):
			w.Reasoning += 1 + rates.Rest(item, "id", "status")
			if !IsReadable(item) {
				w.Reasoning += storedReasoningTokens
			}
		case isCall(item):
			w.Attached += rates.Rest(item, append([]string{"id", "status", "call_id", "name", "parsed_arguments"}, argumentKeys...)...)
		case isResult(item):
			w.Attached += rates.Rest(item, "id", "status", "call_id", "name", "output") + attached(item.Get("output"))
		case typeOf(item) == typeMessage:
			w.Attached += attached(item.Get("content"))
		default:
			w.Attached += rates.Rest(item, "id", "status")
		}
	}
	return w
}

// IsReadable reports whether reasoning carries its content, for a server that has
// stored none.
func IsReadable(reasoning gjson.Result) bool {
	return rawjson.First(reasoning, "encrypted_content", "content.0").String() != ""
}

// attached weighs what [contentText] leaves out of a content.
func attached(content gjson.Result) int {
	total := 0
	for _, part := range content.Array() {
		switch {
		case rawjson.First(part, "text", "refusal").Exists():
			total += rates.Rest(part, "text", "refusal", "parsed")
		case mediaTexts[part.Get("type").Str] != "":
			total += rates.Value(part)
		}
	}
	return total
}

// WithoutReasoning implements [provider.Format]. The other items lose the ids that
// tie them to it. The calls of the server's own tools cannot, and go with it.
func (API) WithoutReasoning(raw gjson.Result) string {
	items, _ := itemsOf(raw)
	if !slices.ContainsFunc(items, isReasoning) {
		return raw.Raw
	}
	kept := rawjson.Map(rawsOf(slices.DeleteFunc(items, isReasoning)), WithoutID)
	if len(kept) == 0 {
		return ""
	}
	return wrapLike(raw, kept)
}

// Rewrite implements [provider.Format]. The text goes into the first message, and the
// items keep their ids. Reasoning goes if the item that it led to does.
func (API) Rewrite(raw gjson.Result, m events.Message) string {
	old, _ := itemsOf(raw)
	var items, reasoning []string
	text, calls := m.Text, m.ToolCalls
	found, tied := false, true
	for _, item := range old {
		rewritten := ""
		switch {
		case isReasoning(item):
			reasoning = append(reasoning, item.Raw)
			continue
		case typeOf(item) == typeMessage && !provider.Blank(text):
			rewritten = rawjson.Set(item.Raw, "content", `[{"type":"output_text","text":`+rawjson.Quote(text)+`,"annotations":[]}]`)
			text = ""
		case isCall(item) && len(calls) > 0:
			rewritten = rewriteCall(item, calls[0])
			calls = calls[1:]
		}
		if len(reasoning) > 0 {
			tied = rewritten != ""
		}
		if tied {
			found = found || len(reasoning) > 0
			items = append(items, reasoning...)
		} else {
			rewritten = WithoutID(rewritten)
		}
		if rewritten != "" {
			items = append(items, rewritten)
		}
		reasoning = nil
	}
	if !provider.Blank(text) {
		items = slices.Insert(items, 0, messageItem(events.RoleAssistant, text))
	}
	if !found && len(reasoning) == 0 {
		return ""
	}
	return wrapLike(raw, append(items, reasoning...)) // the last may lead to the next message
}

func rewriteCall(item gjson.Result, call events.ToolCall) string {
	switch typeOf(item) {
	case typeFunctionCall:
		return rawjson.SetText(item.Raw, "arguments", provider.ArgumentObject(call.Arguments))
	case typeCustomCall:
		return rawjson.SetText(item.Raw, "input", provider.ArgumentText(call.Arguments))
	}
	if string(deriveCall(item).Arguments) == string(call.Arguments) {
		return item.Raw
	}
	return CallItem(provider.ShownCall{ID: call.ID, Name: call.Name}, call) // cut arguments fit no other type
}
