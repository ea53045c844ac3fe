package provider

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// Continuation is the user's turn behind a conversation that leaves the model
	// nothing to answer, which providers refuse.
	Continuation = "Continue."
	// framingTokens is what a provider adds to a system prompt or a tool.
	framingTokens = 8

	// StampField is the field of a Raw in which an API notes the request that a
	// reply came from, so as to know later whether its reasoning may go back. No
	// format renders it.
	StampField = "echo_stamp"
)

// Request is what a model answers.
type Request struct {
	// System comes before any system message in Messages.
	System string
	// Messages are those of an [events.Context]: each call has a unique id, and
	// its result behind it.
	Messages []events.ContextMessage
	// Tools that [CheckTool] refuses are left out, and the others still offered.
	Tools []Tool
	// NoTools forbids calls. The tools are still declared, since the history
	// may name them.
	NoTools bool
	// Whole asks for the answer in one piece, and not as a stream.
	Whole bool
	// OneOff says that no later request starts as this one does, so caching it would not pay.
	OneOff bool
	// Unsteady says the same of the Messages alone.
	Unsteady bool
	// Paused is the [Reply.Paused] of the last call, which the model goes on from.
	Paused string
}

// Tool is a function that a model may call.
type Tool struct {
	// Name must match ^[A-Za-z_][A-Za-z0-9_-]{0,63}$, which all providers take.
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments. Empty means none.
	Schema json.RawMessage
}

// ToolsOf returns the tools that a context offers.
func ToolsOf(definitions []events.ToolDefinition) []Tool {
	tools := make([]Tool, len(definitions))
	for i, d := range definitions {
		tools[i] = Tool{Name: d.Name, Description: d.Description, Schema: d.Parameters}
	}
	return tools
}

// Tokens estimates what the tool adds to a request.
func (t Tool) Tokens() int {
	schema, _ := t.schemaText() // a tool that has none is not sent
	return tokenizer.Count(t.Name) + tokenizer.Count(t.Description) + tokenizer.Count(schema) + framingTokens
}

func (t Tool) schemaText() (string, error) {
	parameters, err := t.parameters()
	if err != nil {
		return "", err
	}
	schema, err := events.Marshal(parameters)
	return string(schema), err
}

// PromptTokens estimates what a request with this system prompt has beside its
// tools and messages: the prompt, and the [Continuation] that it may need.
func PromptTokens(system string) int {
	return tokenizer.Count(system) + tokenizer.Count(Continuation) + 2*framingTokens
}

// Declarations returns the JSON of each tool that can be offered: an object of
// its name, its description and, under schemaKey, its schema.
func Declarations(tools []Tool, schemaKey string) []string {
	var declared []string
	for _, tool := range tools {
		schema, err := tool.schemaText()
		if err != nil {
			continue
		}
		declared = append(declared, `{"name":`+rawjson.Quote(tool.Name)+`,"description":`+rawjson.Quote(tool.Description)+
			`,"`+schemaKey+`":`+schema+"}")
	}
	return declared
}

// Conversation returns what a [Format] renders for the request, and the tokens
// that [Arrange] has added. All system text is in the first message, if there is
// any, and the last message is the user's or a tool's.
func (r Request) Conversation(layout Layout) ([]events.ContextMessage, int) {
	var prompts []string
	if r.System != "" {
		prompts = append(prompts, r.System)
	}
	var messages []events.ContextMessage
	for _, m := range r.Messages {
		if m.Role == events.RoleSystem {
			prompts = append(prompts, m.Text)
		} else {
			messages = append(messages, m)
		}
	}
	orderResults(messages)
	if !awaitsModel(messages) {
		messages = append(messages, written(events.RoleUser, Continuation))
	}
	if len(prompts) > 0 {
		messages = slices.Insert(messages, 0, written(events.RoleSystem, strings.Join(prompts, "\n\n")))
	}
	messages, added := Arrange(messages, layout, layout.Templated)
	a := arrangement{messages: messages, added: added}
	a.nameAuthors()
	if layout.NoErrorFlag {
		a.markErrors()
	}
	return a.messages, a.added
}

func awaitsModel(messages []events.ContextMessage) bool {
	for _, m := range slices.Backward(messages) {
		if m.Role == events.RoleAssistant {
			return false
		}
		if speaks(m) {
			return true
		}
	}
	return false
}

// orderResults puts results in the order of their calls, which may have no ids
// in Gemini's own messages.
func orderResults(messages []events.ContextMessage) {
	for i, m := range messages {
		end := i + 1
		for len(m.ToolCalls) > 0 && end < len(messages) && messages[end].Role == events.RoleTool {
			end++
		}
		place := func(result events.ContextMessage) int {
			return slices.IndexFunc(m.ToolCalls, func(call events.ToolCall) bool { return call.ID == result.ToolCallID })
		}
		slices.SortStableFunc(messages[i+1:end], func(a, b events.ContextMessage) int { return place(a) - place(b) })
	}
}

// DropOthersRaw takes the Raw from each message that bears another stamp than
// this one. One server's reasoning state is an unknown field to the next.
func DropOthersRaw(messages []events.ContextMessage, stamp string) {
	for i, m := range messages {
		found := gjson.GetBytes(m.Raw, StampField)
		if found.Exists() && found.Str != stamp {
			messages[i].Format, messages[i].Raw = "", nil
		}
	}
}

// WithExtra returns a request's body with the fields of extra, which replace its own.
func WithExtra(body, extra string) string {
	for key, value := range gjson.Parse(extra).ForEach {
		body = rawjson.Set(body, gjson.Escape(key.Str), value.Raw)
	}
	return body
}

// Bearer returns the header that carries a key, or none for a server that needs none.
func Bearer(key string) map[string]string {
	if key == "" {
		return nil
	}
	return map[string]string{"Authorization": "Bearer " + key}
}
