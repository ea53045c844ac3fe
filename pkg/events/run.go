package events

import (
	"encoding/json"
	"time"
)

// Why a run finished.
const (
	StopEnd        = "end"
	StopLength     = "length" // the reply was cut at the model's token limit
	StopMaxSteps   = "max_steps"
	StopCancelled  = "cancelled"
	StopSuperseded = "superseded"
	StopExpired    = "expired"
	StopOffTopic   = "off_topic"
)

// Outcomes of a tool call.
const (
	OutcomeOK      = "ok"
	OutcomeError   = "error"
	OutcomeUnknown = "unknown" // the worker died during a call that is not safe to repeat
)

// Outcomes of a question.
const (
	OutcomeAccepted   = "accepted"
	OutcomeDeclined   = "declined"
	OutcomeCancelled  = "cancelled"
	OutcomeExpired    = "expired"
	OutcomeSuperseded = "superseded"
)

// Usage counts calls to a model, and their tokens.
type Usage struct {
	Calls        int `json:"calls"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
}

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Calls + v.Calls, u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens}
}

// Run names one reply of the agent, and the message that it answers.
type Run struct {
	Run     string `json:"run"`
	Message string `json:"message"`
}

// RunResult is a finished run.
type RunResult struct {
	Run     string `json:"run"`
	Message string `json:"message"`
	Text    string `json:"text"`
	// Reply is the id of the assistant message that holds Text.
	Reply     string `json:"reply,omitempty"`
	Usage     Usage  `json:"usage"`
	Stop      string `json:"stop"`
	Truncated bool   `json:"truncated,omitempty"`
}

// RunFailure is a run that could not finish.
type RunFailure struct {
	Run     string `json:"run"`
	Message string `json:"message"`
	Code    string `json:"code"`
	Error   string `json:"error"`
}

// Tool is a tool call that has started.
type Tool struct {
	Run       string          `json:"run"`
	Call      string          `json:"call"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Truncated bool            `json:"truncated,omitempty"`
}

// ToolResult is a tool call that has finished.
type ToolResult struct {
	Tool
	Result  string `json:"result"`
	Outcome string `json:"outcome"`
}

// Elicitation is a question to the user.
type Elicitation struct {
	Run       string `json:"run"`
	ID        string `json:"id"`
	Component string `json:"component"`
	// Input is what the component shows, and Schema the JSON Schema of a valid
	// answer.
	Input  json.RawMessage `json:"input"`
	Schema json.RawMessage `json:"schema"`
	// Secret says that the answer reaches tools only.
	Secret    bool      `json:"secret,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Closed says how a question ended.
type Closed struct {
	ID      string `json:"id"`
	Outcome string `json:"outcome"`
}

// Delta is a piece of a reply's text, published unstored on
// echo.stream.<record>. Text appends; a higher Attempt starts the step again.
type Delta struct {
	Run     string `json:"run"`
	Step    int    `json:"step"`
	Attempt int    `json:"attempt"`
	Text    string `json:"text"`
	// Index counts the attempt's earlier pieces of text, so a gap shows that some were missed.
	Index int `json:"index,omitempty"`
	// Retry is the code with which the attempt before has failed. Such a piece has no text.
	Retry string `json:"retry,omitempty"`
}
