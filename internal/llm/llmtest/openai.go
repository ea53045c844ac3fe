package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/echo/echo/internal/provider/providertest"
)

type openAI struct{ strict bool }

func (openAI) name() string { return "openai" }

func (o openAI) read(r *Request) error {
	type function struct{ Name, Arguments string }
	var body struct {
		Stream   bool
		Messages []struct {
			Role       string
			Content    any
			Reasoning  string `json:"reasoning_content"`
			ToolCallID string `json:"tool_call_id"`
			ToolCalls  []struct {
				ID       string
				Function function
			} `json:"tool_calls"`
		}
		Tools      []struct{ Function function }
		ToolChoice any `json:"tool_choice"`
	}
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil || r.URL != "/v1/chat/completions" {
		return fmt.Errorf("%s got no chat completion request", r.URL)
	}
	r.Stream = body.Stream
	names := map[string]string{}
	for _, m := range body.Messages {
		message := Message{Role: m.Role, CallID: m.ToolCallID, Name: names[m.ToolCallID], Reasoning: m.Reasoning}
		if m.Content != nil {
			message.Text = encode(m.Content)
		}
		for _, call := range m.ToolCalls {
			names[call.ID] = call.Function.Name
			message.Calls = append(message.Calls, Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		if m.Role == "system" {
			r.System += message.Text
		} else {
			r.Messages = append(r.Messages, message)
		}
	}
	for _, tool := range body.Tools {
		if body.ToolChoice != "none" {
			r.Tools = append(r.Tools, tool.Function.Name)
		}
	}
	if o.strict {
		return cmp.Or(checkPairs(r.Messages), providertest.CheckTemplate([]byte(r.Body)))
	}
	return checkPairs(r.Messages)
}

func (openAI) write(req Request, reply Reply) []any {
	usage := object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens}
	finish := "stop"
	var whole, heads, tails []object
	for i, call := range reply.Calls {
		finish = "tool_calls"
		with := func(arguments string) object {
			return object{"index": i, "id": call.id(req, i), "type": "function", "function": object{"name": call.Name, "arguments": arguments}}
		}
		head, tail := call.halves()
		whole, heads = append(whole, with(head+tail)), append(heads, with(head))
		tails = append(tails, object{"index": i, "function": object{"arguments": tail}})
	}
	finish = reply.finish(finish, "length")
	id := fmt.Sprint("chatcmpl-", req.N)
	chunk := func(choices ...object) object {
		return object{"id": id, "object": "chat.completion.chunk", "choices": append([]object{}, choices...)}
	}
	choice := func(fields object) object {
		fields["index"] = 0
		return chunk(fields)
	}
	if !req.Stream {
		message := object{"role": "assistant", "content": reply.Text, "tool_calls": whole, "reasoning_content": reply.Reasoning}
		if reply.Cut {
			finish = ""
		}
		return []any{object{"id": id, "object": "chat.completion", "choices": []object{{"index": 0, "message": message, "finish_reason": finish}}, "usage": usage}}
	}
	chunks := []any{choice(object{"delta": object{"role": "assistant", "content": ""}})}
	for _, piece := range pieces(reply.Reasoning) {
		chunks = append(chunks, choice(object{"delta": object{"content": nil, "reasoning_content": piece}}))
	}
	for _, piece := range pieces(reply.Text) {
		chunks = append(chunks, choice(object{"delta": object{"content": piece}}))
	}
	for _, call := range append(heads, tails...) {
		chunks = append(chunks, choice(object{"delta": object{"tool_calls": []object{call}}}))
	}
	if reply.Cut {
		return chunks
	}
	counts := chunk()
	counts["usage"] = usage
	return append(chunks, choice(object{"delta": object{}, "finish_reason": finish}), counts, "[DONE]")
}
