package llmtest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type gemini struct {
	// chat takes what the SDK's chats send: each chunk of a streamed reply as a content, responses
	// without ids, and the path of any version.
	chat bool
}

func (gemini) name() string { return "gemini" }

type geminiContent struct {
	Role  string
	Parts []struct {
		Text, ThoughtSignature string
		Thought                bool
		FunctionCall           *struct {
			ID, Name string
			Args     json.RawMessage
		}
		FunctionResponse *struct {
			ID, Name string
			Response struct{ Output, Error string }
		}
	}
}

// messages returns the turn as one message, or as one for each response.
func (c geminiContent) messages() []Message {
	var results []Message
	turn := Message{Role: strings.Replace(c.Role, "model", "assistant", 1)}
	for _, p := range c.Parts {
		if p.Thought {
			turn.Reasoning += p.Text
			continue
		}
		turn.Text += p.Text
		if call := p.FunctionCall; call != nil {
			turn.Calls = append(turn.Calls, Call{call.ID, call.Name, cmp.Or(string(call.Args), "{}"), p.ThoughtSignature})
		}
		if r := p.FunctionResponse; r != nil {
			results = append(results, Message{Role: "tool", CallID: r.ID, Name: r.Name, Text: r.Response.Output + r.Response.Error})
		}
	}
	if results != nil {
		return results
	}
	return []Message{turn}
}

func (g gemini) read(r *Request) error {
	var body struct {
		Contents          []geminiContent
		SystemInstruction geminiContent
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
		ToolConfig        struct{ FunctionCallingConfig struct{ Mode string } }
	}
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil || (!g.chat && !strings.HasPrefix(r.URL, "/v1beta/models/")) {
		return fmt.Errorf("%s got no request to generate content", r.URL)
	}
	r.Stream = strings.Contains(r.URL, ":streamGenerateContent")
	r.System = body.SystemInstruction.messages()[0].Text
	for i, content := range body.Contents {
		if next := i + 1; g.chat && next < len(body.Contents) && content.Role == "model" && body.Contents[next].Role == "model" {
			body.Contents[next].Parts = append(content.Parts, body.Contents[next].Parts...)
			continue
		}
		r.Messages = append(r.Messages, content.messages()...)
	}
	if g.chat {
		inferCallIDs(r.Messages)
	}
	for _, tool := range body.Tools {
		for _, declaration := range tool.FunctionDeclarations {
			if body.ToolConfig.FunctionCallingConfig.Mode != "NONE" {
				r.Tools = append(r.Tools, declaration.Name)
			}
		}
	}
	return cmp.Or(checkPairs(r.Messages), checkTurns(r.Messages))
}

// inferCallIDs gives a response without an id that of the first open call of its name.
func inferCallIDs(messages []Message) {
	var open []Call
	for i, m := range messages {
		if m.Role != "tool" {
			open = slices.Clone(m.Calls)
		} else if at := slices.IndexFunc(open, func(c Call) bool { return c.Name == m.Name }); at >= 0 && m.CallID == "" {
			messages[i].CallID = open[at].ID
			open = slices.Delete(open, at, at+1)
		}
	}
}

func checkTurns(messages []Message) error {
	for i, m := range messages {
		switch {
		case m.Role == "assistant" && i == len(messages)-1:
			return errors.New("the request ends on the model's turn")
		case len(m.Calls) == 0:
		case i == 0 || messages[i-1].Role == "assistant":
			return errors.New("a call must follow the user's turn or a response")
		case m.Calls[0].Signature == "":
			return errors.New("a call is missing its thought signature")
		}
	}
	return nil
}

func (gemini) write(req Request, reply Reply) []any {
	var parts []object
	for _, piece := range pieces(reply.Reasoning) {
		parts = append(parts, object{"text": piece, "thought": true})
	}
	for _, piece := range pieces(reply.Text) {
		parts = append(parts, object{"text": piece})
	}
	for i, call := range reply.Calls {
		part := object{"functionCall": object{"id": call.ID, "name": call.Name, "args": json.RawMessage(cmp.Or(call.Arguments, "{}"))}}
		if i == 0 || call.Signature != "" {
			part["thoughtSignature"] = cmp.Or(call.Signature, base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "signature %d", req.N)))
		}
		parts = append(parts, part)
	}
	id := fmt.Sprint("response-", req.N)
	chunk := func(last bool, parts ...object) object {
		candidate := object{"content": object{"role": "model", "parts": parts}}
		if !last || reply.Cut {
			return object{"responseId": id, "candidates": []object{candidate}}
		}
		candidate["finishReason"] = reply.finish("STOP", "MAX_TOKENS")
		usage := object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens}
		return object{"responseId": id, "candidates": []object{candidate}, "usageMetadata": usage}
	}
	if !req.Stream {
		return []any{chunk(true, parts...)}
	}
	var chunks []any
	for _, part := range parts {
		chunks = append(chunks, chunk(false, part))
	}
	return append(chunks, chunk(true, object{"text": ""}))
}
