package events

import (
	"cmp"
	"encoding/json"
)

// Names of the tools that [Query.Tools] adds to a context. A call of one is a lookup.
const (
	ToolRecall = "echo_recall"
	ToolSearch = "echo_search"
)

// ToolDefinition offers a tool to a model.
type ToolDefinition struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is the JSON Schema of the arguments.
	Parameters json.RawMessage `json:"parameters"`
}

// IsLookup says whether a model's call is for Echo to answer. It takes what [ToolCallOf] does.
func IsLookup(call any) bool {
	c, err := ToolCallOf(call)
	return err == nil && (c.Name == ToolRecall || c.Name == ToolSearch)
}

// ToolCallOf reads one tool call in any format: a [ToolCall], an element of OpenAI's
// tool_calls, a function_call item of its Responses API, Anthropic's tool_use block, or
// Gemini's part or its functionCall. The call is JSON, as a string or as bytes, or a
// value that marshals to it, as those of the providers' SDKs do.
func ToolCallOf(call any) (ToolCall, error) {
	var shape callShape
	data, err := callJSON(call)
	if err == nil {
		err = json.Unmarshal(data, &shape)
	}
	inner := cmp.Or(shape.Function, shape.FunctionCall, shape.SnakeFunctionCall, &shape)
	if err != nil || inner.Name == "" {
		return ToolCall{}, Errorf(CodeInvalid, `call: want one tool call of a model, such as {"id":"c1","name":%q,"arguments":{"query":"sky"}}`, ToolSearch)
	}
	return ToolCall{ID: cmp.Or(shape.CallID, shape.ID, inner.ID), Name: inner.Name, Arguments: inner.arguments()}, nil
}

func callJSON(call any) ([]byte, error) {
	switch c := call.(type) {
	case string:
		return []byte(c), nil
	case []byte:
		return c, nil
	case ToolCall:
		if len(c.Arguments) > 0 && !json.Valid(c.Arguments) {
			c.Arguments, _ = Marshal(string(c.Arguments)) // the model's mistake, which it is to be told of
		}
		return Marshal(c)
	}
	return Marshal(call)
}

// callShape has the fields of a call in every format.
type callShape struct {
	ID        string          `json:"id"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Input     json.RawMessage `json:"input"`
	Args      json.RawMessage `json:"args"`

	Function          *callShape `json:"function"`
	FunctionCall      *callShape `json:"functionCall"`
	SnakeFunctionCall *callShape `json:"function_call"`
}

// arguments passes over the empty fields that an SDK's union type writes.
func (s *callShape) arguments() json.RawMessage {
	for _, value := range []json.RawMessage{s.Arguments, s.Input, s.Args} {
		if text := string(value); text != "" && text != "null" && text != `""` {
			return value
		}
	}
	return nil
}
