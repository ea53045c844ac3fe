package transcript_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The rules by which each provider refuses a request. They share no code with
// the renderers, and read with encoding/json where those use gjson. Each check
// appends the user's next message first, as an application would.

var providers = []string{"openai", "anthropic", "gemini"}

var rules = map[string]func([]byte) error{"openai": checkOpenAI, "anthropic": checkAnthropic, "gemini": checkGemini}

type object = map[string]any

var (
	openAIName    = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	anthropicName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	geminiName    = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`)
)

type openAIMessage struct {
	Role       string
	Name       *string
	Content    any
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func checkOpenAI(body []byte) error {
	var request struct{ Messages []openAIMessage }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	var open, used []string
	for i, m := range append(request.Messages, openAIMessage{Role: "user", Content: "Next"}) {
		switch {
		case !slices.Contains([]string{"system", "developer", "user", "assistant", "tool"}, m.Role):
			return fmt.Errorf("message %d: unknown role %q", i, m.Role)
		case m.Content == nil && len(m.ToolCalls) == 0:
			return fmt.Errorf("message %d: no content", i)
		case m.Name != nil && !openAIName.MatchString(*m.Name):
			return fmt.Errorf("message %d: bad name", i)
		case m.ToolCalls != nil && (len(m.ToolCalls) == 0 || m.Role != "assistant"):
			return fmt.Errorf("message %d: misplaced or empty tool_calls", i)
		case m.Role == "tool" && !slices.Contains(open, m.ToolCallID):
			return fmt.Errorf("message %d: answers no call", i)
		case m.Role != "tool" && len(open) > 0:
			return fmt.Errorf("message %d: unanswered calls %q", i, open)
		}
		open = slices.DeleteFunc(open, func(id string) bool { return id == m.ToolCallID })
		for _, c := range m.ToolCalls {
			switch {
			case c.ID == "" || len(c.ID) > 40 || slices.Contains(used, c.ID):
				return fmt.Errorf("message %d: bad id %q", i, c.ID)
			case c.Type != "function" || !openAIName.MatchString(c.Function.Name) || !json.Valid([]byte(c.Function.Arguments)):
				return fmt.Errorf("message %d: bad function %+v", i, c)
			}
			open, used = append(open, c.ID), append(used, c.ID)
		}
	}
	return nil
}

type anthropicBlock struct {
	Type, Text, ID, Name string
	Input                object
	Content              any
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
}

type anthropicContent []anthropicBlock

func (c *anthropicContent) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = anthropicContent{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]anthropicBlock)(c))
}

type anthropicMessage struct {
	Role    string
	Content anthropicContent
}

func checkAnthropic(body []byte) error {
	var request struct {
		System   anthropicContent
		Messages []anthropicMessage
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	for _, b := range request.System {
		if b.Type != "text" || strings.TrimSpace(b.Text) == "" {
			return errors.New("system: want text")
		}
	}
	var open, used []string
	for i, m := range append(request.Messages, anthropicMessage{"user", anthropicContent{{Type: "text", Text: "Next"}}}) {
		if m.Role != "user" && (m.Role != "assistant" || i == 0) {
			return fmt.Errorf("message %d: misplaced role %q", i, m.Role)
		}
		if len(m.Content) == 0 {
			return fmt.Errorf("message %d: no content", i)
		}
		var calls []string
		for _, b := range m.Content {
			switch result := b.Type == "tool_result"; {
			case result && (m.Role != "user" || !slices.Contains(open, b.ToolUseID)):
				return fmt.Errorf("message %d: answers no call", i)
			case result && b.IsError && (b.Content == nil || b.Content == ""):
				return fmt.Errorf("message %d: empty error", i)
			case result:
				open = slices.DeleteFunc(open, func(id string) bool { return id == b.ToolUseID })
			case len(open) > 0:
				return fmt.Errorf("message %d: unanswered calls %q before other content", i, open)
			case b.Type == "text" && strings.TrimSpace(b.Text) == "":
				return fmt.Errorf("message %d: blank text", i)
			case b.Type != "tool_use":
			case !anthropicName.MatchString(b.ID) || slices.Contains(used, b.ID):
				return fmt.Errorf("message %d: bad id %q", i, b.ID)
			case m.Role != "assistant" || !anthropicName.MatchString(b.Name) || len(b.Name) > 128 || b.Input == nil:
				return fmt.Errorf("message %d: bad tool_use %+v", i, b)
			default:
				calls, used = append(calls, b.ID), append(used, b.ID)
			}
		}
		if len(open) > 0 {
			return fmt.Errorf("message %d: unanswered calls %q", i, open)
		}
		open = calls
	}
	return nil
}

type geminiContent struct {
	Role  string
	Parts []geminiPart
}

type geminiPart struct {
	Text                           *string
	ThoughtSignature               string
	FunctionCall, FunctionResponse *struct {
		ID, Name       string
		Args, Response object
	}
}

func checkGemini(body []byte) error {
	var request struct {
		SystemInstruction *geminiContent
		Contents          []geminiContent
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	if s := request.SystemInstruction; s != nil && (len(s.Parts) == 0 || s.Parts[0].Text == nil) {
		return errors.New("systemInstruction: want text")
	}
	var open []string
	before := ""
	for i, c := range append(request.Contents, geminiContent{"user", []geminiPart{{Text: new("Next")}}}) {
		var calls, responses []string
		for _, p := range c.Parts {
			if f := p.FunctionCall; f != nil {
				if c.Role != "model" || before != "user" || !geminiName.MatchString(f.Name) {
					return fmt.Errorf("content %d: misplaced or misnamed call", i)
				}
				calls = append(calls, f.Name+" "+f.ID)
			}
			if f := p.FunctionResponse; f != nil {
				if c.Role != "user" || f.Response == nil {
					return fmt.Errorf("content %d: bad response", i)
				}
				responses = append(responses, f.Name+" "+f.ID)
			}
		}
		switch {
		case c.Role != "user" && (c.Role != "model" || i == 0):
			return fmt.Errorf("content %d: misplaced role %q", i, c.Role)
		case len(c.Parts) == 0:
			return fmt.Errorf("content %d: no parts", i)
		case !slices.Equal(open, responses):
			return fmt.Errorf("content %d: responses %q to calls %q", i, responses, open)
		}
		open, before = calls, c.Role
	}
	return nil
}

// checkGeminiStrictly adds what Gemini 3 asks for. Gemini's own older turns
// break it and come back as they were, so it holds for other turns only.
func checkGeminiStrictly(body []byte) error {
	var request struct{ Contents []geminiContent }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	for i, c := range request.Contents {
		if at := slices.IndexFunc(c.Parts, func(p geminiPart) bool { return p.FunctionCall != nil }); at >= 0 {
			if signature, err := base64.StdEncoding.DecodeString(c.Parts[at].ThoughtSignature); err != nil || len(signature) == 0 {
				return fmt.Errorf("content %d: unsigned call", i)
			}
		}
		for _, p := range c.Parts {
			if p.Text != nil && (*p.Text == "" || c.Parts[0].FunctionResponse != nil) {
				return fmt.Errorf("content %d: text that is empty or among responses", i)
			}
		}
	}
	return checkGemini(body)
}

func TestRulesRefuse(t *testing.T) {
	t.Parallel()
	const (
		user     = `{"role":"user","content":"a"}`
		call     = `{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]}`
		result   = `{"role":"tool","tool_call_id":"1","content":"r"}`
		use      = `{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"f","input":{}}]}`
		block    = `{"type":"tool_result","tool_use_id":"1"}`
		asks     = `{"role":"user","parts":[{"text":"a"}]}`
		says     = `{"role":"model","parts":[{"text":"a"}]}`
		calls    = `{"role":"model","parts":[{"functionCall":{"name":"f"}}]}`
		responds = `{"role":"user","parts":[{"functionResponse":{"name":"f","response":{}}}]}`
	)
	for _, tc := range []struct {
		check    func([]byte) error
		want     string
		messages []string
	}{
		{checkOpenAI, "unanswered", []string{call, user, result}},
		{checkOpenAI, "answers no call", []string{result}},
		{checkOpenAI, "bad id", []string{call, result, call, result}},
		{checkOpenAI, "no content", []string{`{"role":"assistant"}`}},
		{checkAnthropic, "misplaced role", []string{use}},
		{checkAnthropic, "unanswered", []string{user, use}},
		{checkAnthropic, "unanswered", []string{user, use, `{"role":"user","content":[{"type":"text","text":"a"},` + block + `]}`}},
		{checkAnthropic, "answers no call", []string{`{"role":"user","content":[` + block + `]}`}},
		{checkAnthropic, "blank text", []string{`{"role":"user","content":" "}`}},
		{checkGemini, "misplaced role", []string{says}},
		{checkGemini, "misplaced or misnamed call", []string{asks, says, calls, responds}},
		{checkGemini, "responses", []string{asks, calls}},
		{checkGemini, "responses", []string{responds}},
		{checkGeminiStrictly, "unsigned", []string{asks, calls, responds}},
	} {
		body := fmt.Sprintf(`{"messages":[%s],"contents":[%[1]s]}`, strings.Join(tc.messages, ","))
		if err := tc.check([]byte(body)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.messages, err, tc.want)
		}
	}
}
