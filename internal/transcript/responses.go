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
func parseResponses(v value, root gjson.Result) (conversation, error) {
	c := conversation{name: root.Get("record").String()}
	add := func(at gjson.Result, raw string) {
		c.add(v, at, events.Message{Format: events.FormatResponses, Raw: json.RawMessage(raw)})
	}
	input := root.Get("input")
	switch {
	case root.IsArray():
		input = root
	case rawjson.Has(rawjson.First(root, "type", "role", "output")):
		c.loose = true
		if c.name != "" {
			c.name = provider.SafeID(c.name, formats.MaxIDBytes)
		}
		add(root, rawjson.Unset(v.text, "record"))
		return c, nil
	case !input.IsArray() && input.Type != gjson.String:
		return c, atLine(v.line, provider.Invalid(`want a request body for responses, with a list or a text as "input"`))
	}
	instructions := root.Get("instructions")
	if !provider.Blank(instructions.Str) {
		add(instructions, `{"role":"system","content":`+instructions.Raw+"}")
	}
	if input.Type == gjson.String {
		add(input, `{"role":"user","content":`+input.Raw+"}")
		return c, nil
	}
	for items := input.Array(); len(items) > 0; {
		if !items[0].IsObject() {
			return c, atLine(v.lineAt(items[0].Index), provider.Invalid("input: want a list of objects"))
		}
		var reply []string
		for _, item := range items {
			if !item.IsObject() || responses.RoleOf(item) != events.RoleAssistant {
				break
			}
			reply = append(reply, item.Raw)
		}
		if len(reply) > 0 {
			add(items[0], responses.Wrap(reply))
		} else {
			add(items[0], items[0].Raw)
		}
		items = items[max(1, len(reply)):]
	}
	return c, nil
}
