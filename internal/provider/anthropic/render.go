package anthropic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A conversation is the fields system and messages in the making.
type conversation struct {
	system []string
	// systemAsBlocks says that the system prompt came as blocks, which can carry
	// cache marks. It is a string otherwise.
	systemAsBlocks bool
	turns          []provider.Turn
}

// Layout implements [provider.Format].
func (API) Layout() provider.Layout { return provider.Layout{UserFirst: true, SystemApart: true} }

// Render implements [provider.Format].
func (API) Render(messages []events.ContextMessage, join bool) string {
	c := newConversation(messages)
	for i := range c.turns {
		c.turns[i].Parts = slices.DeleteFunc(c.turns[i].Parts, isUnsigned)
	}
	c.settle(join)
	c.limitMarks(provider.MaxMarks)
	return "{" + c.fields() + "}"
}

func newConversation(messages []events.ContextMessage) *conversation {
	c := &conversation{}
	shown := provider.ShownCalls{}
	for _, m := range messages {
		if m.Role == events.RoleSystem {
			c.addSystem(m)
			continue
		}
		next, ok := ownTurn(m, shown)
		if !ok {
			next = writtenTurn(m, shown)
		}
		c.addTurn(next, m)
	}
	MendReferences(c.turns)
	return c
}

func (c *conversation) addSystem(m events.ContextMessage) {
	raw, own := provider.Own(m.Message, events.FormatAnthropic)
	if !own || !raw.Get("content").IsArray() {
		if !provider.Blank(m.Text) {
			c.system = append(c.system, textBlock(m.Text))
		}
		return
	}
	for _, block := range rawjson.Map(rawjson.Elements(raw.Get("content")), tidyBlock) {
		if rawjson.Type(block) == "text" {
			c.system = append(c.system, block)
			c.systemAsBlocks = true
		}
	}
}

// addTurn leaves Anthropic's own turns of one role apart, since it joins them itself.
func (c *conversation) addTurn(next provider.Turn, m events.ContextMessage) {
	if len(next.Parts) == 0 && next.Stamp == "" {
		return
	}
	if len(c.turns) > 0 {
		last := &c.turns[len(c.turns)-1]
		bothWritten := !last.Own && !next.Own
		if last.Role == next.Role && (bothWritten || next.Completes(*last, m)) {
			last.Join(next)
			return
		}
	}
	c.turns = append(c.turns, next)
}

// settle mends what the removal of blocks has left: no turn is empty, none ends in
// thinking, and the user's is the first.
func (c *conversation) settle(join bool) {
	var turns []provider.Turn // the latest first
	for _, t := range slices.Backward(c.turns) {
		goesOn := len(turns) > 0 && turns[len(turns)-1].Role == t.Role
		for !goesOn && len(t.Parts) > 0 && isThinking(t.Parts[len(t.Parts)-1]) {
			t.Parts = t.Parts[:len(t.Parts)-1]
		}
		switch {
		case len(t.Parts) == 0:
		case goesOn && join:
			t.Join(turns[len(turns)-1])
			turns[len(turns)-1] = t
		default:
			turns = append(turns, t)
		}
	}
	slices.Reverse(turns)
	c.turns = provider.WithOpener(turns, textBlock(provider.Opener))
	c.trimPrefill()
}

// trimPrefill drops white space from the end of a last assistant turn, where
// Anthropic refuses it.
func (c *conversation) trimPrefill() {
	if len(c.turns) == 0 || c.turns[len(c.turns)-1].Role != events.RoleAssistant {
		return
	}
	blocks := c.turns[len(c.turns)-1].Parts
	last := blocks[len(blocks)-1]
	blocks[len(blocks)-1] = rawjson.SetText(last, "text", strings.TrimRightFunc(gjson.Get(last, "text").Str, unicode.IsSpace))
}

func (c *conversation) limitMarks(limit int) {
	blocks := make([][]string, len(c.turns))
	for i, t := range c.turns {
		blocks[i] = t.Parts
	}
	provider.LimitMarks(limit, c.system, blocks...)
}

// fields returns the JSON of the fields, without braces. Anthropic takes nothing in
// a message but its role and content.
func (c *conversation) fields() string {
	messages := make([]string, len(c.turns))
	for i, t := range c.turns {
		content := rawjson.List(t.Parts)
		if t.Bare {
			content = gjson.Get(t.Parts[0], "text").Raw
		}
		messages[i] = `{"role":"` + t.Role + `","content":` + content + "}"
	}
	return c.systemField() + `"messages":` + rawjson.List(messages)
}

// systemField returns the field and a comma, or nothing.
func (c *conversation) systemField() string {
	if len(c.system) == 0 {
		return ""
	}
	if c.systemAsBlocks {
		return `"system":` + rawjson.List(c.system) + ","
	}
	texts := rawjson.Map(c.system, func(block string) string { return gjson.Get(block, "text").Str })
	return `"system":` + rawjson.Quote(strings.Join(texts, "\n\n")) + ","
}

func textBlock(text string) string { return `{"type":"text","text":` + rawjson.Quote(text) + "}" }

// ownTurn reports false if the message has no Raw that fits its calls or its role.
func ownTurn(m events.ContextMessage, shown provider.ShownCalls) (provider.Turn, bool) {
	raw, own := provider.Own(m.Message, events.FormatAnthropic)
	t := provider.NewTurn(m)
	if !own {
		return t, false
	}
	content := raw.Get("content")
	t.Own, t.Bare, t.Stamp = true, content.Type == gjson.String, raw.Get(provider.StampField).Str
	blocks := rawjson.Elements(content)
	if t.Bare {
		blocks = []string{textBlock(content.Str)}
	}
	calls, hasResult := m.ToolCalls, false
	for _, block := range rawjson.Map(blocks, tidyBlock) {
		switch rawjson.Type(block) {
		case "tool_use":
			if len(calls) == 0 {
				return t, false
			}
			block = ownCall(block, calls[0], shown)
			calls = calls[1:]
		case "tool_result":
			block = ownResult(block, shown[m.ToolCallID])
			hasResult = true
		}
		t.Parts = append(t.Parts, block)
	}
	return t, len(calls) == 0 && hasResult == t.Results
}

// tidyBlock leaves out what replies and SDKs' objects have and requests cannot. It
// returns "" for blank text.
func tidyBlock(block string) string {
	switch rawjson.Type(block) {
	case "text":
		if provider.Blank(gjson.Get(block, "text").Str) {
			return ""
		}
		block = rawjson.EditEach(block, "citations", func(citation string) string { return rawjson.Unset(citation, "file_id") })
	case "refusal":
		return tidyBlock(textBlock(gjson.Get(block, "refusal").Str))
	case "thinking", "redacted_thinking":
		block = rawjson.Unset(block, markField)
	case "tool_result":
		block = rawjson.EditEach(block, "content", tidyBlock)
	}
	return rawjson.Tidy(rawjson.Tidy(block, provider.LibraryFields...), "parsed_output", "partial_json", "index")
}

func ownCall(block string, call events.ToolCall, shown provider.ShownCalls) string {
	id := gjson.Get(block, "id").Str
	c := shown.Own(call, id, provider.Plain(id) == id)
	block = rawjson.SetText(rawjson.SetText(block, "id", c.ID), "name", c.Name)
	if gjson.Get(block, "input").IsObject() {
		return block
	}
	return rawjson.Set(block, "input", provider.ArgumentObject(call.Arguments))
}

func ownResult(block string, call provider.ShownCall) string {
	block = rawjson.SetText(block, "tool_use_id", call.ID)
	content := gjson.Get(block, "content")
	isEmpty := content.Raw == "[]" || provider.Blank(content.String())
	switch {
	case isEmpty && gjson.Get(block, "is_error").Bool():
		return rawjson.SetText(block, "content", emptyError)
	case !isEmpty && !content.IsArray(): // such as an object
		return rawjson.SetText(block, "content", content.String())
	case content.IsArray() && !holdsBlocks(block):
		return rawjson.SetText(block, "content", cmp.Or(contentText(content), unreadable))
	}
	return block
}

// holdsBlocks reports whether each element of a result's content is a block of
// Anthropic's. A tool's own list, or an image as MCP writes it, is none.
func holdsBlocks(result string) bool {
	v := gjson.Parse(result)
	allTyped := len(v.Get("content.#.type").Array()) == len(v.Get("content").Array())
	return allTyped && provider.CheckShape(v, events.FormatAnthropic) == nil
}

// unreadable stands for content that has neither Anthropic's form nor any text.
const unreadable = "[unreadable content]"

// emptyError is the content of an error that has none, which Anthropic refuses.
const emptyError = "error"

func writtenTurn(m events.ContextMessage, shown provider.ShownCalls) provider.Turn {
	t := provider.NewTurn(m)
	if t.Results {
		t.Parts = []string{ResultBlock(m.Message, shown[m.ToolCallID])}
		return t
	}
	if !provider.Blank(m.Text) {
		t.Parts = []string{textBlock(m.Text)}
	}
	for _, call := range m.ToolCalls {
		t.Parts = append(t.Parts, CallBlock(shown.Written(call), call))
	}
	return t
}

// CallBlock returns the block for a call.
func CallBlock(shown provider.ShownCall, call events.ToolCall) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`,
		rawjson.Quote(shown.ID), rawjson.Quote(shown.Name), provider.ArgumentObject(call.Arguments))
}

// ResultBlock returns the block for a tool's message.
func ResultBlock(m events.Message, call provider.ShownCall) string {
	block := `{"type":"tool_result","tool_use_id":` + rawjson.Quote(call.ID)
	switch {
	case !provider.Blank(m.Text):
		block += `,"content":` + rawjson.Quote(m.Text)
	case m.IsError:
		block += `,"content":` + rawjson.Quote(emptyError)
	}
	if m.IsError {
		block += `,"is_error":true`
	}
	return block + "}"
}
