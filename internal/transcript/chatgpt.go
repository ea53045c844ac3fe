package transcript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

func parseChatGPT(v value, root gjson.Result) (conversation, error) {
	c := identified(rawjson.First(root, "conversation_id", "id").String())
	c.heading.Title = titleOf(root.Get("title"))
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
		if m.Time, err = timeOf(node.Get("create_time")); err != nil {
			return c, atLine(v.lineAt(node.Index), err)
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
	m := events.Message{ID: safeID(node.Get("id").String()), Role: lowered(node.Get("author.role")), Text: chatGPTText(content)}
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
	return withoutMarkers(provider.JoinTexts(texts))
}

// ChatGPT's page draws a citation or a card in place of a marker: a kind and its fields, set off
// by characters for private use. Two more of those bracket a cited passage.
var (
	marker      = regexp.MustCompile(` ?\x{e200}[^\x{e200}\x{e201}]*\x{e201}`)
	looseMarker = regexp.MustCompile(`[\x{e203}\x{e204}\x{e206}]`)
)

// withoutMarkers leaves of each marker the words that it stands for in its sentence.
func withoutMarkers(text string) string {
	if !strings.Contains(text, "\ue200") {
		return text
	}
	return marker.ReplaceAllStringFunc(looseMarker.ReplaceAllString(text, ""), func(match string) string {
		space, inner, _ := strings.Cut(strings.TrimSuffix(match, "\ue201"), "\ue200")
		fields := append(strings.Split(inner, "\ue202"), "")
		switch kind := fields[0]; {
		case strings.HasSuffix(kind, "entity"):
			return space + gjson.Get(fields[1], "1").String()
		case kind == "url", kind == "link_title", kind == "video":
			return space + fields[1]
		}
		return ""
	})
}
