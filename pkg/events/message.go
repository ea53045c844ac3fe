package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"time"
)

// Roles of a message.
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleSystem    = "system"
	RoleTool      = "tool"
)

// Formats of a context and of [Message.Raw].
const (
	FormatEcho      = "echo"
	FormatOpenAI    = "openai"
	FormatAnthropic = "anthropic"
	FormatGemini    = "gemini"
	FormatResponses = "responses" // OpenAI's Responses API; FormatOpenAI is its Chat Completions
)

// Message is one message of a conversation, as an application sends it.
type Message struct {
	// ID makes sending twice harmless. Echo makes one up if it is empty.
	ID string `json:"id,omitempty"`
	// Role is RoleUser if empty.
	Role   string `json:"role,omitempty"`
	Author string `json:"author,omitempty"`
	// Text may be empty only in tool traffic, or when Raw is set.
	Text string `json:"text"`
	// Time is the time of arrival if zero.
	Time Time `json:"time,omitzero"`
	// Pinned keeps the message in every context, whole.
	Pinned bool `json:"pinned,omitempty"`
	// Metadata is a JSON object that Echo stores and never reads.
	Metadata json.RawMessage `json:"metadata,omitempty"`

	// ToolCalls are the calls that an assistant message makes.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// ToolCallID, or without it Name, says which call a tool message answers.
	ToolCallID string `json:"tool_call_id,omitempty"`
	Name       string `json:"name,omitempty"`
	IsError    bool   `json:"is_error,omitempty"`

	// Reply asks the record's agent to answer.
	Reply bool `json:"reply,omitempty"`
	// ToolContext reaches the run's tools and nothing else.
	ToolContext map[string]any `json:"tool_context,omitempty"`

	// Raw is a provider's own message in Format. Echo derives the role, the
	// text and the tool traffic from it.
	Format string          `json:"format,omitempty"`
	Raw    json.RawMessage `json:"raw,omitempty"`
	// Continues marks a later piece of a provider's message that Echo keeps as
	// several, such as one that holds two tool results.
	Continues bool `json:"continues,omitempty"`
}

// ToolCall is an assistant's request to run a tool.
type ToolCall struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Arguments is a JSON object, or a string that holds one.
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Time is written as RFC 3339, and read from that or from epoch seconds.
type Time struct{ time.Time }

// lastEpochSecond ends the year 9999, the last that RFC 3339 can write.
const lastEpochSecond = 253402300799

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Time) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var seconds float64
	if !bytes.HasPrefix(data, []byte(`"`)) && json.Unmarshal(data, &seconds) == nil && seconds >= 0 && seconds <= lastEpochSecond {
		t.Time = time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC()
		return nil
	}
	if t.Time.UnmarshalJSON(data) == nil {
		if _, err := t.MarshalJSON(); err == nil {
			return nil
		}
	}
	return errors.New("time: want RFC 3339, such as 2026-01-02T15:04:05Z, or epoch seconds")
}
