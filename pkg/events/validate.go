package events

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on a command.
const (
	MaxCommandBytes  = 1 << 20
	MaxTextBytes     = 512 << 10
	MaxMetadataBytes = 16 << 10
	MaxNameBytes     = 1024 // an author, a tool's name, a call's id
	MaxDepth         = 64
	MaxBatch         = 500
	MaxToolCalls     = 256    // in one message
	MaxPinned        = 100    // pinned and system messages in one record
	MaxRewound       = 10_000 // messages that one rewind takes
)

// InvalidRecord receives the rejections of commands that name no valid record.
const InvalidRecord = "_invalid"

func alienToID(r rune) bool {
	return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// CheckID returns an [*Error] unless id can name a record or a message. The
// error calls the id what.
func CheckID(what, id string) error {
	if id == "" || len(id) > 128 || strings.ContainsFunc(id, alienToID) {
		return Errorf(CodeInvalid, "%s %.140q: want 1 to 128 of A-Z, a-z, 0-9, _ and -", what, id)
	}
	return nil
}

// Validate returns an [*Error] that names the first thing wrong with c.
func (c Command) Validate() error {
	if c.Kind() == CommandMessage {
		return c.validate()
	}
	if c.ID != "" {
		if err := CheckID("id", c.ID); err != nil {
			return err
		}
	}
	switch c.Type {
	case CommandBatch:
		return validateBatch(c.Messages)
	case CommandConfigure:
		if c.Options == nil {
			return Errorf(CodeInvalid, `configure needs "options", such as {"capacity":30}`)
		}
		return c.Options.Validate()
	case CommandPin, CommandUnpin, CommandRestore, CommandRemove, CommandRewind, CommandRetry:
		return CheckID("message", c.Target)
	case CommandAnswer:
		if !slices.Contains([]string{"", ActionAccept, ActionDecline, ActionCancel}, c.Action) {
			return Errorf(CodeInvalid, "action: want accept, decline or cancel")
		}
		return CheckID("elicitation", c.Elicitation)
	case CommandExchange:
		return c.validateExchange()
	case CommandDelete:
		return CheckID("owner", cmp.Or(c.Owner, "none"))
	case CommandCancel:
		return nil
	}
	return unknownType(c.Type)
}

func tooManyMessages(n int) error {
	return Errorf(CodeLimit, "the batch has %d messages; the limit is %d", n, MaxBatch)
}

func tooManyCalls(n int) error {
	return Errorf(CodeLimit, "the message has %d tool calls; the limit is %d", n, MaxToolCalls)
}

func validateBatch(messages []Message) error {
	switch {
	case len(messages) == 0:
		return Errorf(CodeInvalid, `batch needs "messages"`)
	case len(messages) > MaxBatch:
		return tooManyMessages(len(messages))
	}
	for i, m := range messages {
		if e, ok := errors.AsType[*Error](m.validate()); ok {
			return Errorf(e.Code, "messages[%d]: %s", i, e.Message)
		}
	}
	return nil
}

func (m Message) validate() error {
	if m.ID != "" {
		if err := CheckID("id", m.ID); err != nil {
			return err
		}
	}
	switch {
	case len(m.Text) > MaxTextBytes:
		return Errorf(CodeLimit, "the text has %d bytes; the limit is 512 KiB", len(m.Text))
	case len(m.Metadata) > MaxMetadataBytes:
		return Errorf(CodeLimit, "the metadata has %d bytes; the limit is 16 KiB", len(m.Metadata))
	case max(len(m.Author), len(m.Name), len(m.ToolCallID)) > MaxNameBytes:
		return Errorf(CodeLimit, "author, name and tool_call_id may have %d bytes each", MaxNameBytes)
	case !utf8.ValidString(m.Text) || !utf8.ValidString(m.Author):
		return Errorf(CodeInvalid, "the text or the author is not valid UTF-8")
	case present(m.Metadata) && !isObject(m.Metadata):
		return Errorf(CodeInvalid, "metadata: want an object")
	case !slices.Contains([]string{"", RoleUser, RoleAssistant, RoleSystem, RoleTool}, m.Role):
		return Errorf(CodeInvalid, "role %.40q: want user, assistant, system or tool", m.Role)
	case m.Format != "" || present(m.Raw):
		return m.validateRaw()
	case m.Text == "" && m.Role != RoleTool && len(m.ToolCalls) == 0:
		return Errorf(CodeInvalid, `a message needs "text", unless it is a tool call or a tool's result`)
	}
	return m.validateTools()
}

func (m Message) validateRaw() error {
	if !slices.Contains([]string{FormatOpenAI, FormatResponses, FormatAnthropic, FormatGemini}, m.Format) {
		return Errorf(CodeInvalid, "format %.40q: raw needs openai, responses, anthropic or gemini", m.Format)
	}
	if !isObject(m.Raw) {
		return Errorf(CodeInvalid, "raw: want one %s message, as an object", m.Format)
	}
	return nil
}

func (m Message) validateTools() error {
	switch {
	case len(m.ToolCalls) > 0 && m.Role != RoleAssistant:
		return Errorf(CodeInvalid, "tool_calls need the role assistant")
	case (m.ToolCallID != "" || m.IsError) && m.Role != RoleTool:
		return Errorf(CodeInvalid, "tool_call_id and is_error need the role tool")
	case len(m.ToolCalls) > MaxToolCalls:
		return tooManyCalls(len(m.ToolCalls))
	}
	for i, call := range m.ToolCalls {
		switch {
		case call.Name == "":
			return Errorf(CodeInvalid, "tool_calls[%d] needs a name", i)
		case max(len(call.ID), len(call.Name)) > MaxNameBytes:
			return Errorf(CodeLimit, "tool_calls[%d]: id and name may have %d bytes each", i, MaxNameBytes)
		case len(call.Arguments) > 0 && !json.Valid(call.Arguments):
			return Errorf(CodeInvalid, "tool_calls[%d]: arguments are not JSON", i)
		}
	}
	return nil
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

func isObject(raw json.RawMessage) bool {
	return bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) && json.Valid(raw)
}
