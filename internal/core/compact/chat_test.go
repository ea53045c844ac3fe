package compact_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/echo/echo/internal/core/compact"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// A chat builds the messages that Thin is shown. Its methods return positions.
type chat struct{ messages []compact.Message }

func (c *chat) at(n int) *compact.Message { return &c.messages[n-1] }

func (c *chat) add(original events.Message) int {
	n := len(c.messages) + 1
	m := compact.Message{N: n, Original: original, ArchiveID: fmt.Sprint("a", n)}
	m.Tokens = tokensOf(m)
	c.messages = append(c.messages, m)
	return n
}

func (c *chat) user(text string) int {
	return c.add(events.Message{Role: events.RoleUser, Text: text})
}

func (c *chat) reply(text string) int {
	return c.add(events.Message{Role: events.RoleAssistant, Text: text})
}

// step adds a call and its result, and returns the position of the result.
func (c *chat) step(arguments, result string) int {
	call := events.ToolCall{Name: "tool", Arguments: json.RawMessage(arguments)}
	unit := c.add(events.Message{Role: events.RoleAssistant, ToolCalls: []events.ToolCall{call}})
	n := c.add(events.Message{Role: events.RoleTool, Text: result})
	c.at(unit).Unit, c.at(n).Unit = unit, unit
	return n
}

// idle adds steps that are about nothing.
func (c *chat) idle(steps int) {
	for range steps {
		c.step(`{}`, "ok")
	}
}

// ballast adds a result that makes a compaction worthwhile once it is quiet.
func (c *chat) ballast() int { return c.step(`{}`, prose("ballast", 300)) }

// stray adds a turn of small talk, and returns the position of its first message.
func (c *chat) stray(question, answer string) int {
	first, second := c.user(question), c.reply(answer)
	for _, m := range []*compact.Message{c.at(first), c.at(second)} {
		m.Stray, m.Droppable = true, true
	}
	return first
}

// thin returns the stubs by position. That of a dropped message is nil.
func (c *chat) thin(o compact.Occasion) map[int]*compact.Stub {
	stubs := map[int]*compact.Stub{}
	for _, edit := range compact.Thin(c.messages, o) {
		stubs[edit.N] = edit.Stub
	}
	return stubs
}

var lapsed = compact.Occasion{Read: 0.1, Write: 1.25, Lapsed: true}

// shown returns all that a model reads of a message.
func shown(m compact.Message) string {
	text := m.Original.Text
	if m.Stub != nil {
		text = m.Stub.Text
	}
	for i, call := range m.Original.ToolCalls {
		if m.Stub != nil && m.Stub.Arguments != nil {
			call.Arguments = m.Stub.Arguments[i]
		}
		text += "\n" + string(call.Arguments)
	}
	return text
}

func tokensOf(m compact.Message) int {
	return 4 + 4*len(m.Original.ToolCalls) + tokenizer.Count(shown(m))
}

// prose returns lines that differ, and have no names.
func prose(subject string, lines int) string {
	return each(lines, "the "+subject+" goes on as before in part %d of the whole\n")
}

// each returns a format filled in with each number from 1 to n.
func each(n int, format string) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// function returns one with a comment and a body of so many lines.
func function(name string, lines int) string {
	return "// " + name + " does its job.\nfunc " + name + "() {\n" + each(lines, "\tsum = add(sum, "+strings.ToLower(name)+", %d)\n") + "}\n\n"
}

func numbered(text string) string {
	var listing strings.Builder
	n := 0
	for line := range strings.Lines(text) {
		n++
		fmt.Fprintf(&listing, "%6d\t%s", n, line)
	}
	return listing.String()
}

// object returns the JSON of keys and values in turn.
func object(pairs ...string) string {
	members := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		members[pairs[i]] = pairs[i+1]
	}
	text, _ := events.Marshal(members)
	return string(text)
}
