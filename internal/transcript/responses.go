package transcript

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/responses"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// parseResponses reads a request body of the Responses API, a bare list of items, or
// one item. The items of one reply become one message, and so stay together.
func parseResponses(v value) (conversation, error) {
	root := gjson.Parse(v.text)
	c, input := forRecord(root), root.Get("input")
	switch {
	case root.IsArray():
		input = root
	case rawjson.Has(rawjson.First(root, "type", "role", "output")):
		c.loose, c.name = true, safeID(c.name)
		c.add(v, root, responsesMessage(rawjson.Unset(v.text, "record")))
		return c, nil
	case !input.IsArray() && input.Type != gjson.String:
		return c, atLine(v.line, provider.Invalid(`want a request body for responses, with a list or a text as "input"`))
	}
	instructions := root.Get("instructions")
	if !provider.Blank(instructions.Str) {
		c.add(v, instructions, responsesText(events.RoleSystem, instructions))
	}
	if input.Type == gjson.String {
		c.add(v, input, responsesText(events.RoleUser, input))
		return c, nil
	}
	for _, item := range input.Array() {
		if !item.IsObject() {
			return c, atLine(v.lineAt(item.Index), provider.Invalid("input: want a list of objects"))
		}
		c.add(v, item, responsesMessage(item.Raw))
	}
	c.items = joinReplies(c.items)
	return c, nil
}

func responsesMessage(raw string) events.Message {
	return events.Message{Format: events.FormatResponses, Raw: json.RawMessage(formats.LowerRole(raw))}
}

func responsesText(role string, text gjson.Result) events.Message {
	return responsesMessage(`{"role":"` + role + `","content":` + text.Raw + "}")
}

func isReplyItem(item gjson.Result) bool {
	return rawjson.Has(rawjson.First(item, "type", "role")) && responses.RoleOf(item) == events.RoleAssistant
}

// joinReplies makes one message of each run of the model's items.
func joinReplies(items []Item) (joined []Item) {
	for len(items) > 0 {
		var reply []string
		for _, item := range items {
			if !isReplyItem(gjson.ParseBytes(item.Message.Raw)) {
				break
			}
			reply = append(reply, string(item.Message.Raw))
		}
		first := items[0]
		if len(reply) > 0 {
			first.Message.Raw = json.RawMessage(responses.Wrap(reply))
		}
		joined, items = append(joined, first), items[max(1, len(reply)):]
	}
	return joined
}

// withRestOfReply joins to a single item of the model's those that follow it in the file.
func (r *Reader) withRestOfReply(v value) value {
	first := gjson.Parse(v.text)
	if !isReplyItem(first) {
		return v
	}
	record := first.Get("record").String()
	bare := func(item value) string { return formats.LowerRole(rawjson.Unset(item.text, "record")) }
	reply := []string{bare(v)}
	for size := len(v.text); size <= events.MaxCommandBytes; {
		next, err := r.scan.next()
		item := gjson.Parse(next.text)
		if err != nil || !isReplyItem(item) || item.Get("record").String() != record {
			r.scan.unread(next, err)
			break
		}
		reply, size = append(reply, bare(next)), size+len(next.text)
	}
	return value{text: rawjson.SetText(responses.Wrap(reply), "record", record), line: v.line}
}
