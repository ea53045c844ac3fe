package llmtest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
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
	Thinking   struct {
		Type         string
		BlockBinding object `json:"block_binding"`
	}
	Messages []struct {
		Role    string
		Content any
	}
}

func (a anthropic) read(r *Request) error {
	var body anthropicRequest
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil || strings.TrimSuffix(r.URL, "?beta=true") != "/v1/messages" {
		return fmt.Errorf("%s got no request for a message", r.URL)
	}
	r.Stream, r.System = body.Stream, body.system()
	names := map[string]string{}
	stale := body.walk().stale
	for i, m := range body.Messages {
		turn, hasMore := Message{Role: m.Role}, false
		for j, block := range blocksOf(m.Content) {
			if slices.Contains(stale, blockPath(i, j)) {
				continue
			}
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
	switch {
	case r.Header.Get("Anthropic-Version") == "" || body.MaxTokens == 0:
		return errors.New("the version and max_tokens are required")
	case len(r.Messages) > 0 && r.Last().Role == "assistant" && !strings.Contains(r.Body, "_tool_use"):
		return errors.New("only a paused turn of the assistant's may end a request")
	}
	return cmp.Or(body.checkBinding(r.Header, stale), checkPairs(r.Messages))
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

// bindingBeta is the beta that a request must name to have block_binding.
const bindingBeta = "thinking-binding-controls-2026-08-01"

// A chain is what a request's thinking is bound to. A signature is "prefix.before.name":
// a block may follow the one that it was written behind, or none.
type chain struct {
	// prefix is the hash of all but the thinking, and last names the last thinking that holds.
	prefix, last string
	// stale has the paths of the thinking that does not hold.
	stale []string
}

func blockPath(message, block int) string {
	return fmt.Sprintf("messages.%d.content.%d", message, block)
}

// walk checks the request's thinking. A stale block takes the thinking right behind it along.
func (r anthropicRequest) walk() (c chain) {
	sent := encode([]any{r.unmarkedTools(), r.system()})
	hash := func() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(sent))) }
	for i, m := range r.Messages {
		prefix := hash()
		for j, block := range blocksOf(m.Content) {
			if block["type"] != "thinking" {
				block = maps.Clone(block)
				delete(block, "cache_control")
				sent += m.Role + encode(block)
				continue
			}
			signed := strings.Split(textOf(block["signature"]), ".")
			holds := len(signed) == 3 && signed[0] == prefix && (c.last == "" || signed[1] == c.last)
			if !holds || slices.Contains(c.stale, blockPath(i, j-1)) {
				c.stale = append(c.stale, blockPath(i, j))
				continue
			}
			c.last = signed[2]
		}
	}
	c.prefix = hash()
	return c
}

// checkBinding refuses stale thinking, unless the request asks to have it dropped.
func (r anthropicRequest) checkBinding(header http.Header, stale []string) error {
	binding := r.Thinking.BlockBinding
	hasBeta := strings.Contains(strings.Join(header.Values("Anthropic-Beta"), ","), bindingBeta)
	switch {
	case binding != nil && !hasBeta:
		return errors.New("thinking.block_binding: Extra inputs are not permitted")
	case binding != nil && r.Thinking.Type == "":
		return errors.New("thinking.type: Field required")
	case len(stale) == 0, binding["prefix_mismatch_behavior"] == "drop_block":
		return nil
	}
	return fmt.Errorf("%s: Invalid `signature` in `thinking` block. The block is bound to a different conversation. "+
		"Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\"", stale[0])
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
	var body anthropicRequest
	_ = json.Unmarshal([]byte(req.Body), &body) // read has taken it
	bound := body.walk()
	if reply.Reasoning != "" {
		signature := fmt.Sprintf("%s.%s.%d", bound.prefix, bound.last, req.N)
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
	message := object{"id": fmt.Sprint("msg_", req.N), "type": "message", "role": "assistant", "content": []any{}, "usage": usage}
	var dropped []object
	for _, path := range bound.stale {
		dropped = append(dropped, object{"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"})
	}
	if dropped != nil {
		message["input_transformations"] = dropped
	}
	if !req.Stream {
		usage["output_tokens"] = OutputTokens
		message["content"], message["stop_reason"] = blocks, stop
		return []any{message}
	}
	stream = append([]any{object{"type": "message_start", "message": message}}, stream...)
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
