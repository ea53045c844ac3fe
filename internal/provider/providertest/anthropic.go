package providertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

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
	if err := cmp.Or(checkAnthropicBlocks(body), checkMarks(body)); err != nil {
		return err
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
			case result && b.IsError && (b.Content == nil || b.Content == "" || fmt.Sprint(b.Content) == "[]"):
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

var anthropicBlocks = regexp.MustCompile(`^(text|image|document|search_result|(redacted_)?thinking|compaction|(\w+_)?tool_(use|result))$`)

// checkAnthropicBlocks holds messages to their two fields, and the server's own tools
// to their pairs. A call in the model's last turn may still await its result.
func checkAnthropicBlocks(body []byte) error {
	var request struct{ Messages []object }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	open, lastReply := map[string]int{}, -1
	for i, m := range request.Messages {
		if len(m) != 2 {
			return fmt.Errorf("message %d: extra fields", i)
		}
		blocks := objects(m["content"])
		if m["role"] == "assistant" {
			lastReply = i
		} else if len(blocks) == 0 || blocks[len(blocks)-1]["type"] != "tool_result" {
			lastReply = -1
		}
		goesOn := i+1 < len(request.Messages) && request.Messages[i+1]["role"] == m["role"]
		for j, b := range blocks {
			kind := text(b["type"])
			_, called := open[text(b["tool_use_id"])]
			switch {
			case !anthropicBlocks.MatchString(kind):
				return fmt.Errorf("message %d: unknown block %s", i, kind)
			case kind == "thinking" && text(b["signature"]) == "":
				return fmt.Errorf("message %d: unsigned thinking", i)
			case strings.HasSuffix(kind, "thinking") && j == len(blocks)-1 && !goesOn:
				return fmt.Errorf("message %d: it ends in thinking", i)
			case strings.HasSuffix(kind, "_tool_use"):
				open[text(b["id"])] = i
			case strings.HasSuffix(kind, "_tool_result") && !called:
				return fmt.Errorf("message %d: %s answers no call", i, kind)
			case strings.HasSuffix(kind, "_tool_result"):
				delete(open, text(b["tool_use_id"]))
			}
		}
	}
	for id, at := range open {
		if at != lastReply {
			return fmt.Errorf("message %d: the server's call %s has no result", at, id)
		}
	}
	return nil
}

var cacheMark = regexp.MustCompile(`"cache_control":\{[^}]*\}`)

// checkMarks reads cache marks in the order of the body's text.
func checkMarks(body []byte) error {
	marks := cacheMark.FindAllString(string(body), -1)
	if len(marks) > 4 {
		return fmt.Errorf("%d cache marks", len(marks))
	}
	for i := 1; i < len(marks); i++ {
		if strings.Contains(marks[i], "1h") && !strings.Contains(marks[i-1], "1h") {
			return errors.New("a cache mark of an hour follows a shorter one")
		}
	}
	return nil
}
