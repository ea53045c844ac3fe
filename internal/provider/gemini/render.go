package gemini

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// Placeholder is what Gemini takes in place of a thought signature on a call that
// it did not make: "context_engineering_is_the_way_to_go" in base64.
const Placeholder = "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv"

// Layout implements [provider.Format].
func (API) Layout() provider.Layout { return provider.Layout{UserFirst: true, SystemApart: true} }

// Render implements [provider.Format].
func (API) Render(messages []events.ContextMessage, join bool) string {
	return "{" + fields(messages, join) + "}"
}

// fields returns the JSON of systemInstruction and contents, without braces.
func fields(messages []events.ContextMessage, join bool) string {
	var system []events.ContextMessage
	var turns []provider.Turn
	shown := provider.ShownCalls{}
	for _, m := range messages {
		if m.Role == events.RoleSystem {
			system = append(system, m)
			continue
		}
		next, ok := ownTurn(m, shown)
		if !ok {
			next = writtenTurn(m, shown)
		}
		turns = addTurn(turns, next, m, join)
	}
	var contents []string
	for _, t := range provider.WithOpener(turns, textPart(provider.Opener)) {
		role := events.RoleUser
		if t.Role == events.RoleAssistant {
			role = roleModel
			SignFirstCall(t.Parts)
		}
		contents = append(contents, `{"role":"`+role+`","parts":`+rawjson.List(t.Parts)+"}")
	}
	return systemField(system) + `"contents":` + rawjson.List(contents)
}

func addTurn(turns []provider.Turn, next provider.Turn, m events.ContextMessage, join bool) []provider.Turn {
	if len(next.Parts) == 0 {
		return turns
	}
	// A call must follow the user's turn, so it takes in the model's before it.
	for len(m.ToolCalls) > 0 && len(turns) > 0 && turns[len(turns)-1].Role == events.RoleAssistant {
		before := turns[len(turns)-1]
		before.Join(next)
		next, turns = before, turns[:len(turns)-1]
	}
	if len(turns) == 0 || turns[len(turns)-1].Role != next.Role {
		return append(turns, next)
	}
	last := &turns[len(turns)-1]
	// The user's text stays out of a turn of results, unless it came in one.
	bothWritten := !last.Own && !next.Own && !last.Results
	if join || bothWritten || next.Completes(*last, m) {
		last.Join(next)
		return turns
	}
	return append(turns, next)
}

// SignFirstCall sees to it that the first call of a turn has a signature, as Gemini
// demands from version 3. It signs no other itself.
func SignFirstCall(parts []string) {
	first := slices.IndexFunc(parts, isCall)
	if first >= 0 && rawjson.First(gjson.Parse(parts[first]), signatureKeys...).Str == "" {
		parts[first] = rawjson.SetText(rawjson.Tidy(parts[first], signatureKeys...), "thoughtSignature", Placeholder)
	}
}

func isCall(part string) bool { return rawjson.Has(rawjson.First(gjson.Parse(part), callKeys...)) }

// systemField returns the field and a comma, or nothing.
func systemField(messages []events.ContextMessage) string {
	var parts []string
	role := ""
	for _, m := range messages {
		if provider.Blank(m.Text) {
			continue
		}
		raw, own := provider.Own(m.Message, events.FormatGemini)
		if own && len(messages) == 1 {
			parts, role = ownParts(raw), raw.Get("role").Str
		} else {
			parts = append(parts, textPart(m.Text))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return `"systemInstruction":` + rawjson.SetText(`{"parts":`+rawjson.List(parts)+"}", "role", role) + ","
}

func textPart(text string) string { return `{"text":` + rawjson.Quote(text) + "}" }

// ownParts leaves out the null fields of an SDK's objects, and the empty parts that
// replies can have. Gemini takes an empty text from the user.
func ownParts(content gjson.Result) []string {
	isReply := roles[content.Get("role").Str] == events.RoleAssistant
	return rawjson.Map(rawjson.Elements(content.Get("parts")), func(part string) string {
		part = rawjson.Tidy(part)
		for _, key := range slices.Concat(callKeys, responseKeys, mediaKeys, codeKeys) {
			part = rawjson.Edit(part, key, func(object string) string { return rawjson.Tidy(object) })
		}
		text := gjson.Get(part, "text")
		if isPlainText(part) && text.Str == "" && (isReply || !text.Exists()) {
			return ""
		}
		return part
	})
}

// isPlainText reports whether a part has nothing but text, which may be a thought.
func isPlainText(part string) bool {
	return rawjson.Compact(rawjson.Tidy(part, "text", "thought")) == "{}"
}

// ownTurn reports false if the message has no Raw that fits its calls or its role.
func ownTurn(m events.ContextMessage, shown provider.ShownCalls) (provider.Turn, bool) {
	raw, own := provider.Own(m.Message, events.FormatGemini)
	t := provider.NewTurn(m)
	if !own {
		return t, false
	}
	t.Own = true
	calls, hasResult := m.ToolCalls, false
	for _, part := range ownParts(raw) {
		_, callKey := rawjson.Either(gjson.Parse(part), callKeys...)
		_, responseKey := rawjson.Either(gjson.Parse(part), responseKeys...)
		switch {
		case callKey != "" && len(calls) == 0:
			return t, false
		case callKey != "":
			part = rawjson.Edit(part, callKey, func(call string) string { return ownCall(call, calls[0], shown) })
			calls = calls[1:]
		case responseKey != "":
			part = rawjson.Edit(part, responseKey, func(response string) string { return ownResponse(response, m, shown[m.ToolCallID]) })
			hasResult = true
		}
		t.Parts = append(t.Parts, part)
	}
	return t, len(calls) == 0 && hasResult == t.Results
}

// ownCall leaves a call without an id as it is.
func ownCall(raw string, call events.ToolCall, shown provider.ShownCalls) string {
	c := provider.ShownCall{Name: call.Name}
	id := gjson.Get(raw, "id").String()
	if id != "" {
		c.ID = shown.Own(call, id, true).ID
	}
	shown[call.ID] = c
	raw = rawjson.SetText(raw, "id", c.ID)
	return rawjson.Edit(raw, "args", func(args string) string { return provider.ArgumentObject([]byte(args)) })
}

// ownResponse gives a response the name of its call, and an id only if that has one.
func ownResponse(raw string, m events.ContextMessage, call provider.ShownCall) string {
	if call.ID == "" {
		raw = rawjson.Unset(raw, "id")
	}
	raw = rawjson.SetText(rawjson.SetText(raw, "id", call.ID), "name", cmp.Or(call.Name, m.Name))
	if gjson.Get(raw, "response").IsObject() {
		return raw
	}
	return rawjson.Set(raw, "response", responseObject(m.Message))
}

// ResultPart returns the part for a tool's message.
func ResultPart(m events.Message, call provider.ShownCall) string {
	response := rawjson.SetText(rawjson.SetText("{}", "id", call.ID), "name", cmp.Or(call.Name, m.Name))
	return `{"functionResponse":` + rawjson.Set(response, "response", responseObject(m)) + "}"
}

func responseObject(m events.Message) string {
	if m.IsError {
		return `{"error":` + rawjson.Quote(m.Text) + "}"
	}
	return `{"output":` + rawjson.Quote(m.Text) + "}"
}

func writtenTurn(m events.ContextMessage, shown provider.ShownCalls) provider.Turn {
	t := provider.NewTurn(m)
	if t.Results {
		t.Parts = []string{ResultPart(m.Message, shown[m.ToolCallID])}
		return t
	}
	if !provider.Blank(m.Text) {
		t.Parts = []string{textPart(m.Text)}
	}
	for _, call := range m.ToolCalls {
		c := shown.Written(call)
		t.Parts = append(t.Parts, fmt.Sprintf(`{"functionCall":{"id":%q,"name":%q,"args":%s}}`, c.ID, c.Name, provider.ArgumentObject(call.Arguments)))
	}
	return t
}
