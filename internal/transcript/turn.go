package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A turn gathers the parts of another program's message, which may hold several steps of a
// tool loop, into Echo's messages: a text with its calls, their results, and so on.
type turn struct {
	// from has the id, role, author and time of the whole.
	from    events.Message
	texts   []string
	calls   []events.ToolCall
	results []events.Message
	done    []events.Message
}

func (t *turn) say(text string) {
	if provider.Blank(text) {
		return
	}
	if len(t.results) > 0 {
		t.endStep()
	}
	t.texts = append(t.texts, text)
}

func (t *turn) call(id, name string, arguments gjson.Result) {
	t.calls = append(t.calls, events.ToolCall{ID: id, Name: name, Arguments: provider.Arguments(arguments)})
}

func (t *turn) result(id, name, text string, failed bool) {
	t.results = append(t.results, events.Message{Role: events.RoleTool, ToolCallID: id, Name: name, Text: text, IsError: failed})
}

func (t *turn) endStep() {
	if len(t.texts)+len(t.calls) > 0 {
		t.done = append(t.done, events.Message{Role: t.from.Role, Author: t.from.Author, Text: provider.JoinTexts(t.texts), ToolCalls: t.calls})
	}
	t.done = append(t.done, t.results...)
	t.texts, t.calls, t.results = nil, nil, nil
}

// messages names the pieces as those of a provider's message are named.
func (t *turn) messages() []events.Message {
	t.endStep()
	for i := range t.done {
		m := &t.done[i]
		m.ID, m.Time = safeID(t.from.ID), t.from.Time
		if i > 0 && t.from.ID != "" {
			m.ID = safeID(fmt.Sprintf("%s_part%d", t.from.ID, i+1))
		}
	}
	return t.done
}

// mediaText stands for an attachment, by its media type or the type of its part.
func mediaText(kind string) string {
	for _, medium := range []string{"image", "audio", "video"} {
		if strings.Contains(kind, medium) {
			return "[" + medium + "]"
		}
	}
	return "[file]"
}

// resultText returns what a tool gave: a text, the texts of a list of parts, or else its JSON.
func resultText(output gjson.Result) string {
	if !output.IsArray() || !output.Get("0.type").Exists() {
		return plainJSON(output)
	}
	var texts []string
	for _, part := range output.Array() {
		kind := part.Get("type").Str
		switch {
		case part.Get("text").Type == gjson.String:
			texts = append(texts, part.Get("text").Str)
		case provider.ContainsAny(kind, "image", "file", "media", "audio", "video"):
			texts = append(texts, mediaText(cmp.Or(part.Get("mediaType").Str, kind)))
		default:
			texts = append(texts, plainJSON(part))
		}
	}
	return provider.JoinTexts(texts)
}

func plainJSON(v gjson.Result) string {
	if v.Type == gjson.JSON {
		return rawjson.Compact(v.Raw)
	}
	return v.String()
}

// parseSaved reads a library's messages: one, a list, or an object that has them as "messages".
func parseSaved(v value, root gjson.Result, convert func(gjson.Result) ([]events.Message, error)) (conversation, error) {
	c, saved := forRecord(root), root.Get("messages")
	switch {
	case root.IsArray():
		saved = root
	case !saved.IsArray():
		c.loose, c.name, saved = true, safeID(c.name), root
	case c.name == "":
		c = identified(rawjson.First(root, "id", "thread_id", "chatId").String())
	}
	c.heading.Title = titleOf(root.Get("title"))
	if system := root.Get("system"); !provider.Blank(system.Str) {
		c.add(v, system, events.Message{Role: events.RoleSystem, Text: system.Str})
	}
	for _, m := range saved.Array() {
		messages, err := convert(m)
		if err != nil {
			return c, atLine(v.lineAt(m.Index), err)
		}
		c.add(v, m, messages...)
	}
	return c, nil
}
