package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

func parseChatGPT(v value, root gjson.Result) (conversation, error) {
	c := conversation{name: rawjson.First(root, "conversation_id", "id").String(), heading: Heading{Title: titleOf(root.Get("title"))}}
	branch, err := currentBranch(root)
	if err != nil {
		return c, atLine(v.line, err)
	}
	var open *events.ToolCall
	for _, node := range branch {
		m, ok := chatGPTMessage(node)
		if !ok {
			continue
		}
		if at := node.Get("create_time"); rawjson.Has(at) && m.Time.UnmarshalJSON([]byte(at.Raw)) != nil {
			return c, atLine(v.lineAt(at.Index), provider.Invalid("create_time %.40s: want epoch seconds, as a number", at.Raw))
		}
		switch last := len(c.items) - 1; {
		case len(m.ToolCalls) > 0:
			open = &m.ToolCalls[0]
		case m.Role != events.RoleTool:
			open = nil
		case open != nil && c.items[last].Message.Role == events.RoleTool:
			// A tool can answer in several messages, and a call has one result.
			result := &c.items[last].Message
			if len(result.Text)+len(m.Text) < events.MaxTextBytes {
				result.Text = provider.JoinTexts([]string{result.Text, m.Text})
				continue
			}
		case open != nil:
			m.ToolCallID, m.Name = open.ID, open.Name
		case m.Text == "":
			continue
		}
		c.add(v, node, m)
	}
	return c, nil
}

// currentBranch returns the messages from the root to current_node, which are
// those that the user last saw. Edits and retries hang off other branches.
func currentBranch(root gjson.Result) ([]gjson.Result, error) {
	mapping := root.Get("mapping")
	if !mapping.IsObject() {
		return nil, provider.Invalid(`want a ChatGPT conversation, with a "mapping"`)
	}
	nodes, id := mapping.Map(), root.Get("current_node").String()
	if id == "" && len(nodes) > 0 {
		return nil, provider.Invalid(`the conversation has no "current_node"`)
	}
	var branch []gjson.Result
	for steps := 0; id != ""; steps++ {
		node, ok := nodes[id]
		if !ok {
			return nil, provider.Invalid("the mapping has no node %.60q", id)
		}
		if steps == len(nodes) {
			return nil, provider.Invalid("node %.60q is its own ancestor", id)
		}
		if m := node.Get("message"); m.IsObject() {
			branch = append(branch, m)
		}
		id = node.Get("parent").String()
	}
	slices.Reverse(branch)
	return branch, nil
}

// chatGPTMessage reports false for what is empty, and for the model's thoughts.
func chatGPTMessage(node gjson.Result) (events.Message, bool) {
	content := node.Get("content")
	m := events.Message{Role: strings.ToLower(node.Get("author.role").Str), Text: chatGPTText(content)}
	if id := node.Get("id").String(); id != "" {
		m.ID = provider.SafeID(id, formats.MaxIDBytes)
	}
	switch content.Get("content_type").Str {
	case "thoughts", "reasoning_recap":
		return m, false
	case "user_editable_context": // the user's custom instructions
		m.Role = events.RoleSystem
		m.Text = provider.JoinTexts([]string{content.Get("user_profile").Str, content.Get("user_instructions").Str})
	}
	if m.Role == events.RoleTool {
		m.Name = node.Get("author.name").Str
		return m, node.Get("weight").Type != gjson.Number || node.Get("weight").Num > 0
	}
	if to := node.Get("recipient").Str; m.Role == events.RoleAssistant && to != "" && to != "all" {
		m.ToolCalls = []events.ToolCall{{ID: m.ID, Name: to, Arguments: provider.Arguments(gjson.Parse(rawjson.Quote(m.Text)))}}
		m.Text = ""
		return m, true
	}
	return m, !provider.Blank(m.Text)
}

func chatGPTText(content gjson.Result) string {
	texts := []string{rawjson.First(content, "text", "result").Str}
	for _, p := range content.Get("parts").Array() {
		text := cmp.Or(p.Str, p.Get("text").Str)
		if p.Get("content_type").Str == "image_asset_pointer" {
			text = "[image]"
		}
		texts = append(texts, text)
	}
	return provider.JoinTexts(texts)
}
