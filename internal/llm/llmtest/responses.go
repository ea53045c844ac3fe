package llmtest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
)

type responses struct {
	// reasoningOf has, for the id of each item that followed reasoning, that reasoning's id.
	reasoningOf sync.Map
}

func (*responses) name() string { return "responses" }

type responsesItem struct {
	Type, ID, Role, Name, Arguments string
	CallID                          string `json:"call_id"`
	Encrypted                       []byte `json:"encrypted_content"`
	Content, Output                 any
}

func (s *responses) read(r *Request) error {
	var body struct {
		Stream       bool
		Store        *bool
		Instructions string
		Input        []responsesItem
		Tools        []struct{ Name string }
		ToolChoice   any `json:"tool_choice"`
	}
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil || r.URL != "/v1/responses" {
		return fmt.Errorf("%s got no request for a response", r.URL)
	}
	r.Stream, r.System = body.Stream, body.Instructions
	names := map[string]string{}
	for _, item := range body.Input {
		if item.Type == "function_call_output" {
			r.Messages = append(r.Messages, Message{Role: "tool", CallID: item.CallID, Name: names[item.CallID], Text: encode(item.Output)})
			continue
		}
		role := cmp.Or(item.Role, "assistant")
		if role != "assistant" || len(r.Messages) == 0 || r.Last().Role != role {
			r.Messages = append(r.Messages, Message{Role: role})
		}
		m := &r.Messages[len(r.Messages)-1]
		m.Reasoning += strings.TrimPrefix(string(item.Encrypted), item.ID)
		for _, part := range blocksOf(item.Content) {
			m.Text += textOf(part["text"])
		}
		if item.Type == "function_call" {
			names[item.CallID] = item.Name
			m.Calls = append(m.Calls, Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		}
	}
	for _, tool := range body.Tools {
		if body.ToolChoice != "none" {
			r.Tools = append(r.Tools, tool.Name)
		}
	}
	if body.Store == nil || *body.Store {
		return errors.New("this server stores nothing")
	}
	return cmp.Or(s.checkReasoning(body.Input), checkPairs(r.Messages))
}

// checkReasoning demands that reasoning has its own content, and that an item with an
// id has the reasoning that it followed.
func (s *responses) checkReasoning(items []responsesItem) error {
	latest := ""
	for _, item := range items {
		if item.Type == "reasoning" && !strings.HasPrefix(string(item.Encrypted), item.ID) {
			return fmt.Errorf("the content of %s cannot be verified", item.ID)
		}
		if item.Type == "reasoning" {
			latest = item.ID
		}
		if wanted, tied := s.reasoningOf.Load(item.ID); tied && wanted != latest {
			return fmt.Errorf("%s comes without its reasoning", item.ID)
		}
	}
	return nil
}

func (s *responses) write(req Request, reply Reply) []any {
	var output []object
	var stream []any
	emit := func(kind string, event object) {
		event["type"], event["sequence_number"] = kind, len(stream)
		stream = append(stream, event)
	}
	var body struct{ Tools []any }
	_ = json.Unmarshal([]byte(req.Body), &body) // read has taken it
	response := object{
		"id": fmt.Sprint("resp_", req.N), "object": "response", "status": "in_progress", "error": nil,
		"output": []any{}, "tools": append([]any{}, body.Tools...),
	}
	emit("response.created", object{"response": maps.Clone(response)})
	reasoning := fmt.Sprint("rs_", req.N)
	add := func(item object, deltaType string, deltas ...string) {
		index := len(output)
		output = append(output, item)
		emit("response.output_item.added", object{"output_index": index, "item": begun(item)})
		if item["type"] == "message" {
			part := object{"type": "output_text", "text": "", "annotations": []any{}}
			emit("response.content_part.added", object{"output_index": index, "item_id": item["id"], "content_index": 0, "part": part})
		}
		for _, delta := range deltas {
			emit(deltaType, object{"output_index": index, "item_id": item["id"], "content_index": 0, "delta": delta})
		}
		emit("response.output_item.done", object{"output_index": index, "item": item})
		if reply.Reasoning != "" && index > 0 {
			s.reasoningOf.Store(item["id"], reasoning)
		}
	}
	if reply.Reasoning != "" {
		item := object{"type": "reasoning", "id": reasoning, "summary": []any{}}
		if strings.Contains(req.Body, "reasoning.encrypted_content") {
			item["encrypted_content"] = base64.StdEncoding.EncodeToString([]byte(reasoning + reply.Reasoning))
		}
		add(item, "response.reasoning_summary_text.delta", pieces(reply.Reasoning)...)
	}
	if reply.Text != "" {
		content := []object{{"type": "output_text", "text": reply.Text, "annotations": []any{}}}
		add(object{"type": "message", "id": fmt.Sprint("msg_", req.N), "role": "assistant", "status": "completed", "content": content},
			"response.output_text.delta", pieces(reply.Text)...)
	}
	for i, call := range reply.Calls {
		head, tail := call.halves()
		add(object{"type": "function_call", "id": fmt.Sprintf("fc_%d_%d", req.N, i), "call_id": call.id(req, i), "name": call.Name, "arguments": head + tail, "status": "completed"},
			"response.function_call_arguments.delta", head, tail)
	}
	response["status"], response["output"] = "completed", output
	response["usage"] = object{"input_tokens": InputTokens, "output_tokens": OutputTokens}
	if reason := reply.finish("", "max_output_tokens"); reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	switch {
	case !req.Stream:
		return []any{response}
	case reply.Cut:
		return stream
	}
	emit(fmt.Sprint("response.", response["status"]), object{"response": response})
	return stream
}

// begun returns an item as it is before its deltas.
func begun(item object) object {
	item = maps.Clone(item)
	delete(item, "encrypted_content")
	switch item["type"] {
	case "message":
		item["content"], item["status"] = []any{}, "in_progress"
	case "function_call":
		item["arguments"], item["status"] = "", "in_progress"
	}
	return item
}
