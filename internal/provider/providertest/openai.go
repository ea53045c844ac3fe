package providertest

import (
	"encoding/json"
	"fmt"
	"slices"
)

type openAIMessage struct {
	Role           string
	Name           *string
	Content, Audio any
	ToolCallID     string `json:"tool_call_id"`
	ToolCalls      []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func checkOpenAI(body []byte) error {
	var request struct{ Messages []openAIMessage }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	if err := checkOpenAIFields(body); err != nil {
		return err
	}
	var open, used []string
	for i, m := range append(request.Messages, openAIMessage{Role: "user", Content: "Next"}) {
		switch {
		case !slices.Contains([]string{"system", "developer", "user", "assistant", "tool"}, m.Role):
			return fmt.Errorf("message %d: unknown role %q", i, m.Role)
		case m.Content == nil && m.Audio == nil && len(m.ToolCalls) == 0:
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
			case c.Type == "custom":
			case c.Type != "function" || !openAIName.MatchString(c.Function.Name) || !json.Valid([]byte(c.Function.Arguments)):
				return fmt.Errorf("message %d: bad function %+v", i, c)
			}
			open, used = append(open, c.ID), append(used, c.ID)
		}
	}
	return nil
}

var openAIParts = []string{"text", "refusal", "image_url", "input_audio", "file", "thinking"}

// checkOpenAIFields refuses, as Mistral and Groq do, what only a reply has.
func checkOpenAIFields(body []byte) error {
	var request struct{ Messages []object }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	for i, m := range request.Messages {
		for key, value := range m {
			replyOnly := slices.Contains([]string{"id", "model", "usage", "annotations", "type", "echo_stamp"}, key)
			if replyOnly || value == nil && key != "content" {
				return fmt.Errorf("message %d: extra field %s", i, key)
			}
		}
		for _, part := range objects(m["content"]) {
			if !slices.Contains(openAIParts, text(part["type"])) {
				return fmt.Errorf("message %d: unknown part %v", i, part["type"])
			}
		}
	}
	return checkMarks(body)
}

// CheckTemplate is what the chat templates of Mistral and Gemma demand of a Chat
// Completions request. It adds no message.
func CheckTemplate(body []byte) error {
	var request struct{ Messages []openAIMessage }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	messages := request.Messages
	if len(messages) > 0 && messages[0].Role == "system" {
		messages = messages[1:]
	}
	follows := map[string][]string{"": {"user"}, "user": {"assistant"}, "assistant": {"user", "tool"}, "tool": {"tool", "assistant"}}
	before := ""
	for i, m := range messages {
		if !slices.Contains(follows[before], m.Role) {
			return fmt.Errorf("message %d: roles must alternate, and %q follows %q", i, m.Role, before)
		}
		if m.Name != nil && m.Role != "tool" {
			return fmt.Errorf("message %d: extra field name", i)
		}
		before = m.Role
	}
	return nil
}
