// Package anthropic is Anthropic's Messages API.
package anthropic

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// API is a [provider.API].
type API struct{}

// Name implements [provider.Format].
func (API) Name() string { return events.FormatAnthropic }

// Derive implements [provider.Format]. A whole reply is a message with more fields.
func (API) Derive(raw gjson.Result) ([]events.Message, error) {
	if err := provider.CheckShape(raw, events.FormatAnthropic); err != nil {
		return nil, err
	}
	role, content := raw.Get("role").String(), raw.Get("content")
	switch {
	case role != events.RoleUser && role != events.RoleAssistant && role != events.RoleSystem:
		return nil, provider.Invalid("role %.40q: want user, assistant or system", role)
	case content.Type == gjson.String:
		return provider.Split(raw, "content", role, []provider.Part{{Text: content.Str}})
	case !content.IsArray():
		return nil, provider.Invalid("content: want a string or a list of blocks")
	}
	var parts []provider.Part
	for i, block := range content.Array() {
		part := provider.Part{Raw: block.Raw}
		switch block.Get("type").Str {
		case "":
			return nil, provider.Invalid(`content[%d]: want an object with a "type"`, i)
		case "tool_use":
			part.Call = &events.ToolCall{ID: block.Get("id").String(), Name: block.Get("name").Str, Arguments: provider.Arguments(block.Get("input"))}
		case "tool_result":
			part.Result = &events.Message{
				Role: events.RoleTool, Text: contentText(block.Get("content")),
				ToolCallID: block.Get("tool_use_id").String(), IsError: block.Get("is_error").Bool(),
			}
		default:
			part.Text = blockText(block)
		}
		parts = append(parts, part)
	}
	return provider.Split(raw, "content", role, parts)
}

func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var texts []string
	for _, block := range content.Array() {
		texts = append(texts, blockText(block))
	}
	return provider.JoinTexts(texts)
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
		return cmp.Or(contentText(block.Get("source.content")), "[file]")
	case "search_result", "compaction":
		return contentText(block.Get("content"))
	case "tool_reference":
		return "[tool " + block.Get("tool_name").Str + "]"
	}
	return block.Get("text").String()
}
