package llmtest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
)

type anthropic struct{}

func (anthropic) name() string { return "anthropic" }

type anthropicRequest struct {
	Stream     bool
	MaxTokens  int `json:"max_tokens"`
	System     any
	Tools      []object
	ToolChoice struct{ Type string } `json:"tool_choice"`
	Messages   []struct {
		Role    string
		Content any
	}
}

func (a anthropic) read(r *Request) error {
	var body anthropicRequest
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil || r.URL != "/v1/messages" {
		return fmt.Errorf("%s got no request for a message", r.URL)
	}
	r.Stream, r.System = body.Stream, body.system()
	names := map[string]string{}
	for _, m := range body.Messages {
		turn, hasMore := Message{Role: m.Role}, false
		for _, block := range blocksOf(m.Content) {
			id := textOf(block["id"])
			hasMore = block["type"] != "tool_result"
			switch block["type"] {
			case "tool_use":
				names[id] = textOf(block["name"])
				turn.Calls = append(turn.Calls, Call{ID: id, Name: names[id], Arguments: encode(block["input"])})
			case "tool_result":
				id = textOf(block["tool_use_id"])
				r.Messages = append(r.Messages, Message{Role: "tool", CallID: id, Name: names[id], Text: textOf(block["content"])})
			}
			turn.Text += textOf(block["text"])
			turn.Reasoning += textOf(block["thinking"])
		}
		if hasMore {
			r.Messages = append(r.Messages, turn)
		}
	}
	for _, tool := range body.Tools {
		if body.ToolChoice.Type != "none" {
			r.Tools = append(r.Tools, textOf(tool["name"]))
		}
	}
	_, _, err := body.walk()
	switch {
	case r.Header.Get("Anthropic-Version") == "" || body.MaxTokens == 0:
		return errors.New("the version and max_tokens are required")
	case len(r.Messages) > 0 && r.Last().Role == "assistant" && !strings.Contains(r.Body, "_tool_use"):
		return errors.New("only a paused turn of the assistant's may end a request")
	}
	return cmp.Or(err, checkPairs(r.Messages))
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

// blocksOf returns a string as one block of text.
func blocksOf(content any) []object {
	list, isList := content.([]any)
	if !isList {
		return []object{{"type": "text", "text": content}}
	}
	var blocks []object
	for _, element := range list {
		block, _ := element.(object)
		blocks = append(blocks, block)
	}
	return blocks
}

// walk checks the request's thinking. It returns the hash of all else, and the name of
// the last thinking. A signature is "prefix.before.name": a block may follow the one
// that it was written behind, or none.
func (r anthropicRequest) walk() (prefix, last string, err error) {
	sent := encode([]any{r.unmarkedTools(), r.system()})
	hash := func() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(sent))) }
	for i, m := range r.Messages {
		prefix = hash()
		for _, block := range blocksOf(m.Content) {
			if block["type"] != "thinking" {
				block = maps.Clone(block)
				delete(block, "cache_control")
				sent += m.Role + encode(block)
				continue
			}
			signed := strings.Split(textOf(block["signature"]), ".")
			if len(signed) != 3 || signed[0] != prefix || last != "" && signed[1] != last {
				return "", "", fmt.Errorf("messages.%d: the thinking is bound to another prefix", i)
			}
			last = signed[2]
		}
	}
	return hash(), last, nil
}

func (anthropic) write(req Request, reply Reply) []any {
	var blocks []object
	var stream []any
	add := func(whole, start object, deltas ...object) {
		index := len(blocks)
		blocks = append(blocks, whole)
		stream = append(stream, object{"type": "content_block_start", "index": index, "content_block": start})
		for _, delta := range deltas {
			stream = append(stream, object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		stream = append(stream, object{"type": "content_block_stop", "index": index}, object{"type": "ping"})
	}
	deltas := func(kind, field string, texts ...string) (all []object) {
		for _, text := range texts {
			all = append(all, object{"type": kind, field: text})
		}
		return all
	}
	if reply.Reasoning != "" {
		var body anthropicRequest
		_ = json.Unmarshal([]byte(req.Body), &body) // read has taken it
		prefix, before, _ := body.walk()
		signature := fmt.Sprintf("%s.%s.%d", prefix, before, req.N)
		add(object{"type": "thinking", "thinking": reply.Reasoning, "signature": signature}, object{"type": "thinking", "thinking": ""},
			append(deltas("thinking_delta", "thinking", pieces(reply.Reasoning)...), deltas("signature_delta", "signature", signature)...)...)
	}
	if reply.Text != "" {
		add(object{"type": "text", "text": reply.Text}, object{"type": "text", "text": "", "citations": nil}, deltas("text_delta", "text", pieces(reply.Text)...)...)
	}
	stop := "end_turn"
	for i, call := range reply.Calls {
		head, tail := call.halves()
		with := func(input string) object {
			return object{"type": "tool_use", "id": call.id(req, i), "name": call.Name, "input": json.RawMessage(input)}
		}
		add(with(head+tail), with("{}"), deltas("input_json_delta", "partial_json", "", head, tail)...)
		stop = "tool_use"
	}
	stop = reply.finish(stop, "max_tokens")
	usage := object{"input_tokens": 2, "cache_read_input_tokens": InputTokens - 2, "output_tokens": 1}
	if !req.Stream {
		usage["output_tokens"] = OutputTokens
		return []any{object{"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop, "usage": usage}}
	}
	stream = append([]any{object{"type": "message_start", "message": object{"role": "assistant", "content": []any{}, "usage": usage}}}, stream...)
	if reply.Cut {
		return stream
	}
	return append(stream, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}},
		object{"type": "message_stop"})
}

// system is the same for a string and for one block, with or without a cache mark.
func (r anthropicRequest) system() (text string) {
	for _, block := range blocksOf(r.System) {
		text += textOf(block["text"])
	}
	return text
}

func (r anthropicRequest) unmarkedTools() (tools []object) {
	for _, tool := range r.Tools {
		tool = maps.Clone(tool)
		delete(tool, "cache_control")
		tools = append(tools, tool)
	}
	return tools
}
