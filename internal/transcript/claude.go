package transcript

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

var claudeRoles = map[string]string{"human": events.RoleUser, "user": events.RoleUser, "assistant": events.RoleAssistant}

// parseClaude reads a conversation of an export from Claude.ai.
func parseClaude(v value, root gjson.Result) (conversation, error) {
	c, all := identified(root.Get("uuid").String()), root.Get("chat_messages")
	c.heading.Title = titleOf(root.Get("name"))
	if !all.IsArray() {
		return c, atLine(v.line, provider.Invalid(`want a Claude.ai conversation, with a list of "chat_messages"`))
	}
	for _, m := range claudeBranch(all.Array(), root.Get("current_leaf_message_uuid").Str) {
		messages, err := claudeMessages(m)
		if err != nil {
			return c, atLine(v.lineAt(m.Index), err)
		}
		c.add(v, m, messages...)
	}
	return c, nil
}

// claudeBranch returns the messages that lead to the leaf, or else to the last. Older exports
// name no parents, and have that branch alone.
func claudeBranch(all []gjson.Result, leaf string) (branch []gjson.Result) {
	for _, m := range slices.Backward(all) {
		if leaf == "" || m.Get("uuid").Str == leaf {
			branch, leaf = append(branch, m), m.Get("parent_message_uuid").Str
		}
	}
	if len(branch) == 0 {
		return all
	}
	slices.Reverse(branch)
	return branch
}

func claudeMessages(m gjson.Result) (_ []events.Message, err error) {
	sender := lowered(m.Get("sender"))
	t := turn{from: events.Message{ID: m.Get("uuid").String(), Role: claudeRoles[sender]}}
	if t.from.Role == "" {
		return nil, provider.Invalid("sender %.40q: want human or assistant", sender)
	}
	if t.from.Time, err = timeOf(m.Get("created_at")); err != nil {
		return nil, err
	}
	blocks := m.Get("content").Array()
	if len(blocks) == 0 {
		t.say(m.Get("text").Str)
	}
	for _, block := range blocks {
		switch block.Get("type").Str {
		case "tool_use":
			t.call(block.Get("id").Str, block.Get("name").Str, block.Get("input"))
		case "tool_result":
			t.result(block.Get("tool_use_id").Str, block.Get("name").Str, resultText(block.Get("content")), block.Get("is_error").Bool())
			t.endStep()
		default: // thinking has no "text"
			t.say(block.Get("text").Str)
		}
	}
	for _, attachment := range m.Get("attachments").Array() {
		t.say(cmp.Or(attachment.Get("extracted_content").Str, "[file]"))
	}
	if len(t.texts)+len(t.done) == 0 && rawjson.Has(m.Get("files.0")) {
		t.say("[file]")
	}
	return t.messages(), nil
}
