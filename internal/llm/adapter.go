package llm

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// Split returns all of the request's system text, and its other messages. If
// several users speak, each one's text starts with the author.
func (r Request) Split() (system string, messages []events.Message) {
	var texts []string
	if r.System != "" {
		texts = append(texts, r.System)
	}
	authors := map[string]bool{}
	for _, m := range r.Messages {
		if m.Role == "" {
			m.Role = events.RoleUser
		}
		if m.Role == events.RoleSystem {
			texts = append(texts, m.Text)
			continue
		}
		if m.Role == events.RoleUser && m.Author != "" {
			authors[m.Author] = true
		}
		messages = append(messages, portable(m.Message))
	}
	for i, m := range messages {
		if len(authors) > 1 && m.Role == events.RoleUser && m.Author != "" {
			messages[i].Text = strings.Join(strings.Fields(m.Author), " ") + ": " + m.Text
		}
	}
	return strings.Join(texts, "\n\n"), messages
}

// CheckExtra refuses further fields for a request's body that would replace the
// adapter's own.
func CheckExtra(extra map[string]any, own ...string) error {
	for _, name := range own {
		if _, ok := extra[name]; ok {
			return fmt.Errorf("extra_body: Echo sets %s itself", name)
		}
	}
	return nil
}

// maxCallIDBytes is OpenAI's limit, the lowest.
const maxCallIDBytes = 40

var notInName = regexp.MustCompile(`^[^A-Za-z_]|[^A-Za-z0-9_-]|^$`)

// portable fits imported tool traffic to what all providers take. One name or
// id that is refused would fail every reply for as long as it is in the window.
func portable(m events.Message) events.Message {
	m.ToolCallID, m.ToolCalls = shortID(m.ToolCallID), slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		name := notInName.ReplaceAllString(call.Name, "_")
		m.ToolCalls[i].ID, m.ToolCalls[i].Name = shortID(call.ID), name[:min(len(name), 64)]
	}
	return m
}

func shortID(id string) string {
	if len(id) <= maxCallIDBytes {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return "call_" + hex.EncodeToString(sum[:12])
}

// Arguments returns a call's arguments as a JSON object, an empty one if they
// are none. Servers refuse a history that holds anything else.
func Arguments(call events.ToolCall) json.RawMessage {
	arguments := call.Arguments
	var text string
	if json.Unmarshal(arguments, &text) == nil {
		arguments = []byte(text)
	}
	if !isObject(arguments) {
		return json.RawMessage("{}")
	}
	return arguments
}

func isObject(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && json.Valid(data)
}

// Finish makes what a model wrote into the message of a [Reply]. The Arguments
// of calls may be any bytes. Cut says that the model hit its token limit: text
// is then kept as far as it goes, but a call may be incomplete.
func Finish(text string, calls []events.ToolCall, cut bool) (events.Message, error) {
	blank := strings.TrimSpace(text) == ""
	switch {
	case cut && (blank || len(calls) > 0):
		return events.Message{}, Failf(BadReply, "the reply was cut at the model's token limit")
	case blank && len(calls) == 0:
		return events.Message{}, Failf(Malformed, "the reply has no text and no tool call")
	}
	for i := range calls {
		call := &calls[i]
		if call.Name == "" {
			return events.Message{}, Failf(Malformed, "the reply calls a tool with no name")
		}
		if call.ID == "" || slices.ContainsFunc(calls[:i], func(c events.ToolCall) bool { return c.ID == call.ID }) {
			call.ID = "call_" + rand.Text()[:12]
		}
		if written := strings.TrimSpace(string(call.Arguments)); written == "" || written == "null" {
			call.Arguments = json.RawMessage("{}")
		} else if !isObject(call.Arguments) {
			call.Arguments, _ = json.Marshal(written) // a string always encodes
		}
	}
	return events.Message{Role: events.RoleAssistant, Text: text, ToolCalls: calls}, nil
}
