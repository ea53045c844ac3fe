package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
)

func deriveAnthropic(v gjson.Result) ([]events.Message, error) {
	role, content := v.Get("role").String(), v.Get("content")
	switch {
	case role != events.RoleUser && role != events.RoleAssistant && role != events.RoleSystem:
		return nil, invalid("role %.40q: want user, assistant or system", role)
	case has(v.Get("tool_calls")):
		return nil, invalid("tool_calls belongs to the format openai")
	case content.Type == gjson.String:
		return split(v, "content", role, []part{{text: content.Str}})
	case !content.IsArray():
		return nil, invalid("content: want a string or a list of blocks")
	}
	var parts []part
	for i, block := range content.Array() {
		p := part{raw: block.Raw}
		switch block.Get("type").Str {
		case "":
			return nil, invalid(`content[%d]: want an object with a "type"`, i)
		case "tool_use":
			p.call = &events.ToolCall{ID: block.Get("id").String(), Name: block.Get("name").Str, Arguments: arguments(block.Get("input"))}
		case "tool_result":
			p.result = &events.Message{
				Role: events.RoleTool, Text: anthropicText(block.Get("content")),
				ToolCallID: block.Get("tool_use_id").String(), IsError: block.Get("is_error").Bool(),
			}
		default:
			p.text = blockText(block)
		}
		parts = append(parts, p)
	}
	return split(v, "content", role, parts)
}

func anthropicText(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var texts []string
	for _, block := range content.Array() {
		texts = append(texts, blockText(block))
	}
	return joinTexts(texts)
}

// blockText is empty for thinking and for the tools that Anthropic runs itself,
// which mean nothing to another provider.
func blockText(block gjson.Result) string {
	switch block.Get("type").Str {
	case "image":
		return "[image]"
	case "document":
		if block.Get("source.type").Str == "text" {
			return block.Get("source.data").Str
		}
		return cmp.Or(anthropicText(block.Get("source.content")), "[file]")
	case "search_result", "compaction":
		return anthropicText(block.Get("content"))
	case "tool_reference":
		return "[tool " + block.Get("tool_name").Str + "]"
	}
	return block.Get("text").String()
}

func textBlock(text string) string { return `{"type":"text","text":` + quote(text) + "}" }

func renderAnthropic(messages []events.ContextMessage) string {
	var system []events.ContextMessage
	var turns []turn
	shown := shownCalls{}
	for _, m := range messages {
		if m.Role == events.RoleSystem {
			system = append(system, m)
			continue
		}
		next, ok := ownAnthropic(m, shown)
		if !ok {
			next = writtenAnthropic(m, shown)
		}
		if len(next.parts) == 0 {
			continue
		}
		// Anthropic joins turns of one role itself, so its own stay apart.
		if n := len(turns) - 1; n >= 0 && turns[n].role == next.role &&
			(belongs(turns[n], next, m) || turns[n].raw == "" && next.raw == "") {
			turns[n].join(next)
		} else {
			turns = append(turns, next)
		}
	}
	trimPrefill(turns)
	return anthropicSystem(system) + `"messages":` + renderTurns(turns, "content", textBlock)
}

// trimPrefill drops white space from the end of a last assistant turn that Echo
// wrote, where Anthropic refuses it.
func trimPrefill(turns []turn) {
	if n := len(turns) - 1; n >= 0 && turns[n].role == events.RoleAssistant && turns[n].raw == "" {
		last := &turns[n].parts[len(turns[n].parts)-1]
		*last = setText(*last, "text", strings.TrimRightFunc(gjson.Get(*last, "text").Str, unicode.IsSpace))
	}
}

// anthropicSystem returns the field "system" and a comma, or nothing. It is a
// string unless it came as blocks, which can carry cache_control.
func anthropicSystem(messages []events.ContextMessage) string {
	var texts, blocks []string
	asBlocks := false
	for _, m := range messages {
		if v, own := original(m, events.FormatAnthropic); own && v.Get("content").IsArray() {
			for _, block := range v.Get("content").Array() {
				if block.Get("type").Str == "text" && !blankBlock(block.Raw) {
					blocks, asBlocks = append(blocks, block.Raw), true
				}
			}
		} else if !blank(m.Text) {
			texts, blocks = append(texts, m.Text), append(blocks, textBlock(m.Text))
		}
	}
	switch {
	case asBlocks:
		return `"system":` + list(blocks) + ","
	case len(texts) > 0:
		return `"system":` + quote(strings.Join(texts, "\n\n")) + ","
	}
	return ""
}

func blankBlock(block string) bool {
	return gjson.Get(block, "type").Str == "text" && blank(gjson.Get(block, "text").Str)
}

// ownAnthropic leaves out blank text, which Anthropic's replies can have and
// its requests cannot.
func ownAnthropic(m events.ContextMessage, shown shownCalls) (turn, bool) {
	v, own := original(m, events.FormatAnthropic)
	if !own {
		return turn{}, false
	}
	t := ownTurn(turnRole(m, events.RoleAssistant), v, "content")
	if content := v.Get("content"); content.Type == gjson.String {
		t.parts = []string{textBlock(content.Str)}
	}
	calls := m.ToolCalls
	for i, block := range t.parts {
		switch gjson.Get(block, "type").Str {
		case "tool_use":
			if len(calls) == 0 {
				return turn{}, false
			}
			t.replace(i, setText(block, "id", shown.keep(calls[0], gjson.Get(block, "id").Str).id))
			calls = calls[1:]
		case "tool_result":
			t.replace(i, setText(block, "tool_use_id", shown[m.ToolCallID].id))
			t.results = true
		}
	}
	before := len(t.parts)
	t.parts = slices.DeleteFunc(t.parts, blankBlock)
	t.edited = t.edited || len(t.parts) < before
	return t, len(calls) == 0 && t.results == (m.Role == events.RoleTool)
}

func writtenAnthropic(m events.ContextMessage, shown shownCalls) turn {
	t := turn{role: turnRole(m, events.RoleAssistant), results: m.Role == events.RoleTool}
	if t.results {
		block := `{"type":"tool_result","tool_use_id":` + quote(shown[m.ToolCallID].id)
		switch {
		case !blank(m.Text):
			block += `,"content":` + quote(m.Text)
		case m.IsError: // an error may not be empty
			block += `,"content":"error"`
		}
		if m.IsError {
			block += `,"is_error":true`
		}
		t.parts = []string{block + "}"}
		return t
	}
	if !blank(m.Text) {
		t.parts = []string{textBlock(m.Text)}
	}
	for _, call := range m.ToolCalls {
		c := shown.add(call)
		t.parts = append(t.parts, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":%s}`,
			c.id, c.name, argumentObject(call.Arguments)))
	}
	return t
}
