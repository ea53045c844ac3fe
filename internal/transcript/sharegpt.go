package transcript

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

const shareGPTCall = "function_call"

var shareGPTRoles = map[string]string{
	"human": events.RoleUser, "user": events.RoleUser, "system": events.RoleSystem,
	"gpt": events.RoleAssistant, "chatgpt": events.RoleAssistant, "assistant": events.RoleAssistant,
	"model": events.RoleAssistant, "bard": events.RoleAssistant, "bing": events.RoleAssistant,
	shareGPTCall: events.RoleAssistant, "observation": events.RoleTool, "tool": events.RoleTool,
}

func parseShareGPT(v value, root gjson.Result) (conversation, error) {
	c, turns := forRecord(root), root.Get("conversations")
	if c.name == "" {
		c = identified(root.Get("id").String())
	}
	if !turns.IsArray() {
		return c, atLine(v.line, provider.Invalid(`want a ShareGPT conversation, with a list of "conversations"`))
	}
	if system := root.Get("system"); !provider.Blank(system.Str) {
		c.add(v, system, events.Message{Role: events.RoleSystem, Text: system.Str})
	}
	var open []events.ToolCall // ShareGPT has no ids: results follow in the calls' order
	for i, t := range turns.Array() {
		m, err := shareGPTMessage(t, i)
		if err != nil {
			return c, atLine(v.lineAt(t.Index), err)
		}
		switch {
		case m.Role != events.RoleTool && m.Text == "" && len(m.ToolCalls) == 0:
			continue
		case m.Role != events.RoleTool:
			open = m.ToolCalls
		case len(open) > 0:
			m.ToolCallID, m.Name, open = open[0].ID, open[0].Name, open[1:]
		}
		c.add(v, t, m)
	}
	return c, nil
}

func shareGPTMessage(t gjson.Result, position int) (events.Message, error) {
	from, text := lowered(rawjson.First(t, "from", "role")), rawjson.First(t, "value", "content", "text")
	m := events.Message{Role: shareGPTRoles[from]}
	switch {
	case m.Role == "":
		return m, provider.Invalid("from %.40q: want human, gpt, system, function_call or observation", from)
	case !rawjson.Has(text) && !t.Get("value").Exists():
		return m, provider.Invalid(`a turn needs "value"`)
	case from != shareGPTCall:
		m.Text = text.String()
		return m, nil
	}
	if !json.Valid([]byte(text.String())) {
		return m, provider.Invalid(`function_call: want JSON such as {"name":"search","arguments":{}}`)
	}
	for i, call := range gjson.Parse(text.String()).Array() {
		m.ToolCalls = append(m.ToolCalls, events.ToolCall{
			ID: fmt.Sprintf("call_%d_%d", position, i), Name: call.Get("name").Str, Arguments: provider.Arguments(call.Get("arguments")),
		})
	}
	return m, nil
}
