package history

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/anthropic"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

type anthropicRules struct{}

var anthropicDialect = &dialect{
	rules: anthropicRules{}, api: anthropic.API{},
	listKey: "messages", blocksKey: "content", textType: "text", replyRole: "assistant",
	setupKeys:        []string{"tools", "system"},
	unseenKeys:       []string{"thread"},
	resultsAreBlocks: true,
}

func (anthropicRules) roleOf(item outline.Value) string {
	role := item.Get("role").Str()
	if role == events.RoleUser || role == events.RoleAssistant || role == events.RoleSystem {
		return role
	}
	return ""
}

// holdsOnlyCompaction is true of Anthropic's own summary. It stands for all that the
// client has left out, and must stay the first message.
func holdsOnlyCompaction(item outline.Value) bool {
	content := item.Get("content")
	return content.Len() == 1 && isCompaction(content.List()[0])
}

func (anthropicRules) replies(outline.Value) outline.Value { return outline.Value{} }

// user leaves out the session that Claude Code writes into its user's id: as a field of
// JSON, or in its earlier releases as a suffix.
func (anthropicRules) user(body outline.Value) string {
	id := body.Get("metadata").Get("user_id").Str()
	switch {
	case id == "":
		return body.Get("user_profile_id").Str()
	case outline.Of(id).IsObject():
		return rawjson.Filter(id, func(key string, _ gjson.Result) bool { return !strings.HasSuffix(key, "session_id") })
	case strings.HasPrefix(id, "user_") && strings.Contains(id, "_account_"):
		id, _, _ = strings.Cut(id, "_session_")
	}
	return id
}

func (anthropicRules) functions(r *Request) (list outline.Value, taken bool) {
	tools := r.body.Get("tools")
	for tool := range tools.Children {
		if isClientTool(tool) {
			list = tools
		}
		taken = taken || isRecall(tool)
	}
	return list, taken
}

// isClientTool is also true of the tools that Anthropic defines and the client runs.
func isClientTool(tool outline.Value) bool {
	family, _, _ := strings.Cut(tool.Type(), "_20") // a date follows
	return slices.Contains([]string{"", "custom", "bash", "text_editor", "computer", "memory"}, family)
}

func (anthropicRules) forbidCalls(body outline.Value) outline.Patch {
	return body.Set("tool_choice", `{"type":"none"}`)
}

func (anthropicRules) plain(m events.Message) string {
	if m.Role == events.RoleTool {
		result := anthropic.ResultBlock(m, provider.ShownCall{ID: m.ToolCallID})
		return anthropicDialect.message(m.Role, "["+result+"]")
	}
	return anthropicDialect.plainBlocks(m, anthropic.CallBlock)
}

func (anthropicRules) stub(p Piece, s Stub) []string {
	return []string{anthropicDialect.stubMessage(p, s, stubToolResult)}
}

// stubToolResult leaves a result that declares tools whole, since later calls need them.
func stubToolResult(block outline.Value, text string) string {
	content := block.Get("content")
	for inner := range content.Children {
		if inner.Type() == "tool_reference" {
			return block.Raw()
		}
	}
	return block.With(block.Set("content", stubContent(content, text, "text")))
}

func (anthropicRules) withoutReasoning(items []string) []string {
	item := outline.Of(items[0])
	content := item.Get("content")
	blocks := content.List()
	kept := slices.DeleteFunc(slices.Clone(blocks), isReasoning)
	switch len(kept) {
	case len(blocks):
		return items
	case 0:
		return nil
	}
	return []string{item.With(content.Replace(rawjson.List(outline.Raws(kept))))}
}

func isReasoning(block outline.Value) bool { return kindOf(block) == reasoningKind }

// mend keeps the calls of Anthropic's own tools with their results, and citations with
// their sources. That reads all that is sent, so it is done only if there are any.
func (anthropicRules) mend(r *Request, drafts []draft) {
	if !slices.ContainsFunc(r.Pieces, hasReferences) {
		return
	}
	var sent []*turn
	var turns []provider.Turn
	for t := range turnsOf(drafts) {
		blocks := anthropicDialect.blocksOf(outline.Of(t.items[0]))
		if t.role != events.RoleSystem && len(blocks) > 0 {
			sent = append(sent, t)
			turns = append(turns, provider.Turn{Role: t.role, Parts: blocks, Own: true, Results: t.role == events.RoleTool})
		}
	}
	before := slices.Clone(turns)
	anthropic.MendReferences(turns)
	for i, t := range sent {
		blocks := turns[i].Parts
		if slices.Equal(blocks, before[i].Parts) {
			continue
		}
		for len(blocks) > 0 && isReasoning(outline.Of(blocks[len(blocks)-1])) {
			blocks = blocks[:len(blocks)-1]
		}
		if len(blocks) == 0 {
			t.change(nil)
			continue
		}
		t.change([]string{rawjson.Set(t.items[0], "content", rawjson.List(blocks))})
	}
}

func hasReferences(p Piece) bool {
	if p.Role != events.RoleAssistant {
		return false
	}
	for block := range p.items[0].Get("content").Children {
		if isServerTraffic(block.Type()) || !block.Get("citations").IsEmpty() {
			return true
		}
	}
	return false
}
