package reply_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
)

func TestAnthropicRoundsAreOneMessage(t *testing.T) {
	replies := []llmtest.Reply{{Reasoning: "Hm.", Calls: []llmtest.Call{recall}}, {Text: "Red.", Calls: []llmtest.Call{recall, weather}}}
	r := anthropic.relay(t, true, anthropic.answers(t, replies...)...)
	equal(t, "starts", fields(r.out, "message.id"), "msg_1")
	equal(t, "blocks", fields(r.out, "content_block.type"), "thinking text tool_use")
	equal(t, "indexes", fields(r.out, "index"), "0 0 0 0 1 1 1 2 2 2 2 2")
	equal(t, "stop", fields(r.out, "delta.stop_reason"), "tool_use")
	equal(t, "stops", strings.Count(r.out, "event: message_stop"), 1)
	equal(t, "usage", fields(r.out, "usage"), `{"output_tokens":14,"cache_read_input_tokens":18,"input_tokens":4}`)
	equal(t, "before Close", fields(r.early, "delta.stop_reason"), "")
	equal(t, "keeps the signature", gjson.Get(r.seen, "content.0.signature").Str, fields(r.out, "delta.signature"))

	whole := anthropic.whole().relay(t, true, anthropic.whole().answers(t, replies...)...)
	equal(t, "whole", gjson.Get(whole.out, "[id,stop_reason,content.#.type]").Raw, `["msg_1","tool_use",["thinking","text","tool_use"]]`)
}

func TestAnthropicEndsTheTurnAtTheBound(t *testing.T) {
	last := llmtest.Reply{Text: "Wait.", Calls: []llmtest.Call{recall}}
	equal(t, "streamed", fields(anthropic.relay(t, true, anthropic.answers(t, last)...).out, "delta.stop_reason"), "end_turn")
	w := anthropic.whole()
	equal(t, "whole", gjson.Get(w.relay(t, true, w.answers(t, last)...).out, "stop_reason").Str, "end_turn")
}

func TestAnthropicKeepsEveryBlock(t *testing.T) {
	answer := sse(
		`{"type":"message_start","message":{"content":[]}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"compaction","content":null}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"compaction_delta","content":"So far","encrypted_content":"E"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"D"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"mcp_tool_use","id":"s","name":"echo_recall","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"q\":12345678901234567890}"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"mcp_tool_result","tool_use_id":"s","content":[]}}`,
		`{"type":"content_block_start","index":4,"content_block":{"type":"hologram","depth":1.50}}`,
		`{"type":"content_block_start","index":5,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_start","index":6,"content_block":{"type":"text","text":"","citations":null}}`,
		`{"type":"content_block_delta","index":6,"delta":{"type":"citations_delta","citation":{"url":"u"}}}`,
		`{"type":"content_block_delta","index":6,"delta":{"type":"text_delta","text":"<think>x</think>Hi"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"pause_turn"}}`,
	)
	r := anthropic.relay(t, true, answer)
	equal(t, "output", r.out, answer)
	equal(t, "seen", r.seen, `{"role":"assistant","content":[{"type":"compaction","content":"So far","encrypted_content":"E"},`+
		`{"type":"redacted_thinking","data":"D"},{"type":"mcp_tool_use","id":"s","name":"echo_recall","input":{"q":12345678901234567890}},`+
		`{"type":"mcp_tool_result","tool_use_id":"s","content":[]},{"type":"hologram","depth":1.50},`+
		`{"type":"text","text":"<think>x</think>Hi","citations":[{"url":"u"}]}]}`)
}

func TestAnthropicMayHaveAllInItsStart(t *testing.T) {
	answer := sse(
		`{"type":"message_start","message":{"content":[{"type":"tool_use","id":"a","name":"f","input":{}}],"stop_reason":"tool_use"}}`,
		`{"type":"message_stop"}`)
	r := anthropic.relay(t, true, answer)
	equal(t, "output", r.out, answer)
	equal(t, "seen", anthropic.describe(t, r.seen), "[f {}]")
}
