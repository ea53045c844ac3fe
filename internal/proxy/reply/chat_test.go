package reply_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
)

func delta(fields string) string { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return `{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`
}

// callStream has a chunk for each list of pieces.
func callStream(pieces ...string) string {
	var chunks []string
	for _, piece := range pieces {
		chunks = append(chunks, delta(`"tool_calls":[`+piece+`]`))
	}
	return sse(append(chunks, finish("tool_calls"), "[DONE]")...)
}

func TestChatRoundsHaveOneIDRoleAndFinish(t *testing.T) {
	r := chat.relay(t, true, chat.answers(t, llmtest.Reply{Calls: []llmtest.Call{recall}}, llmtest.Reply{Calls: []llmtest.Call{recall, weather}})...)
	equal(t, "ids", fields(r.out, "id"), "chatcmpl-1 chatcmpl-1 chatcmpl-1 chatcmpl-1 chatcmpl-1")
	equal(t, "roles", fields(r.out, "choices.0.delta.role"), "assistant")
	equal(t, "indexes", fields(r.out, "choices.0.delta.tool_calls.0.index"), "0 0")
	equal(t, "finish", fields(r.out, "choices.0.finish_reason"), "tool_calls")
	equal(t, "before Close", fields(r.early, "choices.0.finish_reason")+fields(r.early, "usage"), "")
}

func TestChatTellsCallsApart(t *testing.T) {
	for name, test := range map[string]struct {
		pieces  []string
		indexes string
	}{
		"in one chunk": {indexes: "[0,1]", pieces: []string{`
			{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}},
			{"index":1,"id":"b","function":{"name":"echo_recall","arguments":"{\"n\":3}"}},
			{"index":2,"id":"c","function":{"name":"g","arguments":"{}"}}`}},
		"all at index 0": {indexes: "[0] [1] [1]", pieces: []string{
			`{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`,
			`{"index":0,"id":"b","function":{"name":"echo_recall","arguments":"{\"n\""}}`, `{"index":0,"function":{"arguments":":3}"}}`,
			`{"index":0,"id":"c","function":{"name":"g"}}`, `{"index":0,"function":{"arguments":"{}"}}`}},
		"without ids": {indexes: "[0] [1]", pieces: []string{
			`{"index":0,"id":"","function":{"name":"echo_recall","arguments":"{\"n\":3}"}}`,
			`{"index":0,"id":"","function":{"name":"f","arguments":"{}"}}`, `{"index":0,"id":"","function":{"name":"g","arguments":"{}"}}`}},
		"named late": {indexes: "[0] [0] [1] [1]", pieces: []string{
			`{"index":0,"id":"b"}`, `{"index":1,"id":"a"}`, `{"index":1,"function":{"name":"f","arguments":"{}"}}`,
			`{"index":0,"function":{"name":"echo_recall","arguments":"{\"n\":3}"}}`,
			`{"index":2,"id":"c"}`, `{"index":2,"function":{"name":"g","arguments":"{}"}}`}},
		"named late at index 0": {indexes: "[0] [0] [1] [1]", pieces: []string{
			`{"index":0,"id":"a"}`, `{"index":0,"function":{"name":"f","arguments":"{}"}}`,
			`{"index":0,"id":"b"}`, `{"index":0,"function":{"name":"echo_recall","arguments":"{\"n\":3}"}}`,
			`{"index":0,"id":"c"}`, `{"index":0,"function":{"name":"g","arguments":"{}"}}`}},
		"named in pieces": {indexes: "[0] [1]", pieces: []string{
			`{"index":0,"id":"b","function":{"name":"echo_"}}`, `{"index":0,"function":{"name":"recall"}}`, `{"index":0,"function":{"arguments":"{\"n\":3}"}}`,
			`{"index":1,"id":"a","function":{"name":"f","arguments":"{}"}}`, `{"index":2,"id":"c","function":{"name":"g","arguments":"{}"}}`}},
		"named again and again": {indexes: "[0] [1]", pieces: []string{
			`{"index":0,"id":"b","function":{"name":"echo_recall"}}`, `{"index":0,"id":"b","function":{"name":"echo_recall","arguments":"{\"n\":3}"}}`,
			`{"index":0,"id":"b","function":{"name":"echo_recall","arguments":""}}`,
			`{"index":1,"id":"a","function":{"name":"f","arguments":"{}"}}`, `{"index":2,"id":"c","function":{"name":"g","arguments":"{}"}}`}},
		"a new id in each piece": {indexes: "[0] [1]", pieces: []string{
			`{"index":0,"id":"b","function":{"name":"echo_recall","arguments":"{"}}`, `{"index":0,"id":"x","function":{"arguments":"\"n\":3}"}}`,
			`{"index":0,"id":"y","function":{"arguments":""}}`,
			`{"index":1,"id":"a","function":{"name":"f","arguments":"{}"}}`, `{"index":2,"id":"c","function":{"name":"g","arguments":"{}"}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			for i, piece := range test.pieces {
				test.pieces[i] = strings.Join(strings.Fields(piece), "")
			}
			answer := callStream(test.pieces...)
			r := chat.relay(t, true, answer)
			equal(t, "seen", chat.describe(t, r.seen), "[f {}][g {}]")
			equal(t, "the client's", chat.relay(t, false, r.out).seen, r.seen)
			equal(t, "indexes", fields(r.out, "choices.0.delta.tool_calls.#.index"), test.indexes)
			equal(t, "shows the hidden call", strings.Contains(r.out, "echo_") || strings.Contains(r.out, `"b"`), false)
			if len(r.last().Recalls) != 1 || string(r.last().Recalls[0].Arguments) != `{"n":3}` {
				t.Errorf("recalls: %s", r.last().Recalls)
			}

			other := strings.ReplaceAll(answer, "recall", "repeat")
			equal(t, "with another tool", chat.relay(t, true, other).out, other)
		})
	}
}

func TestChatSplitsAChunkThatHasEverything(t *testing.T) {
	const first = `{"id":"1","choices":[{"delta":{"role":"assistant","content":"Wait. ","tool_calls":[` +
		`{"id":"b","function":{"name":"echo_recall","arguments":""}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":5}}`
	const text = `{"id":"1","choices":[{"delta":{"role":"assistant","content":"Wait. "},"finish_reason":null}]}`
	r := chat.relay(t, true, sse(first))
	equal(t, "at the bound", r.out, sse(text, `{"id":"1","choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":5}}`))
	equal(t, "raw", r.last().Raw,
		`{"role":"assistant","content":"Wait. ","tool_calls":[{"id":"b","type":"function","function":{"name":"echo_recall","arguments":"{}"}}]}`)

	r = chat.relay(t, true, sse(first), sse(`{"id":"2","choices":[{"delta":{"role":"assistant","content":"Red."},"finish_reason":"stop"}],"usage":{"prompt_tokens":7}}`))
	equal(t, "spliced", r.out, sse(text, `{"id":"1","choices":[{"delta":{"content":"Red."},"finish_reason":"stop"}],"usage":{"prompt_tokens":12}}`))
}

func TestChatPassesAHiddenCallsSignatureOn(t *testing.T) {
	r := chat.relay(t, true, callStream(
		`{"index":0,"id":"b","function":{"name":"echo_recall","arguments":"{}"},"extra_content":{"google":{"thought_signature":"S"}}}`,
		`{"index":1,"id":"a","function":{"name":"f","arguments":"{}"}}`))
	const path = "tool_calls.#.extra_content.google.thought_signature"
	equal(t, "streamed", fields(r.out, "choices.0.delta."+path), `["S"]`)
	equal(t, "seen", gjson.Get(r.seen, path).Raw, `["S"]`)
	equal(t, "raw", gjson.Get(r.last().Raw, path).Raw, `["S"]`)
}

func TestChatMessagesCanBeSentBack(t *testing.T) {
	for name, test := range map[string]struct {
		deltas []string
		want   string
	}{
		"reasoning": {
			[]string{`"reasoning_content":"H","content":null`, `"reasoning_content":"m"`, `"content":"<think>x</think> Hi","annotations":[],"refusal":null`},
			`"content":"<think>x</think> Hi","reasoning_content":"Hm"`,
		},
		"signed reasoning": {
			[]string{`"reasoning_details":[{"type":"t","text":"H"}]`, `"reasoning_details":[{"type":"t","text":"m","signature":"S"}]`, `"content":"Hi"`},
			`"content":"Hi","reasoning_details":[{"type":"t","text":"Hm","signature":"S"}]`,
		},
		"parts": {
			[]string{`"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]}]`, `"content":"Hi"`, `"content":[{"type":"reference","ids":[1]}]`},
			`"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]},{"type":"text","text":"Hi"},{"type":"reference","ids":[1]}]`,
		},
		"a refusal": {[]string{`"refusal":"N"`, `"refusal":"o"`}, `"content":"","refusal":"No"`},
		"audio":     {[]string{`"audio":{"id":"a","data":"AAAA"}`, `"audio":{"data":"AAAA"}`}, `"content":"","audio":{"id":"a"}`},
		"a legacy call": {
			[]string{`"function_call":{"name":"f","arguments":"{"}`, `"function_call":{"arguments":"}"}`},
			`"content":null,"function_call":{"name":"f","arguments":"{}"}`,
		},
		"a custom call": {
			[]string{`"tool_calls":[{"index":0,"id":"a","type":"custom","custom":{"name":"sh","input":"l"}}]`, `"tool_calls":[{"index":0,"custom":{"input":"s"}}]`},
			`"content":null,"tool_calls":[{"id":"a","type":"custom","custom":{"name":"sh","input":"ls"}}]`,
		},
		"a call without an id": {
			[]string{`"reasoning_content":"","tool_calls":[{"function":{"name":"f","arguments":"{ }"}}]`},
			`"content":null,"reasoning_content":"","tool_calls":[{"type":"function","function":{"name":"f","arguments":"{ }"}}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			answer := ""
			for _, fields := range test.deltas {
				answer += sse(delta(fields))
			}
			r := chat.relay(t, true, answer+sse(finish("stop")))
			equal(t, "raw", r.last().Raw, `{"role":"assistant",`+test.want+"}")
			equal(t, "seen", r.seen, r.last().Raw)
			chat.describe(t, r.seen)
		})
	}
}

func TestChatOfAServerThatGaveUpIsNoReply(t *testing.T) {
	r := chat.relay(t, true, sse(delta(`"content":"It is"`), finish("abort"), "[DONE]"))
	equal(t, "fails", r.err != nil && r.seen == "", true)
}

func TestAWholeCompletionKeepsItsOtherFields(t *testing.T) {
	r := chat.whole().relay(t, true,
		`{"id":"1","choices":[{"message":{"role":"assistant","content":"Wait. ","reasoning":"A","tool_calls":[{"id":"b","function":{"name":"echo_recall"}}]},"finish_reason":"tool_calls"}]}`,
		`{"id":"2","choices":[{"message":{"role":"assistant","content":"Red.","reasoning":"B","annotations":[]},"finish_reason":"stop"}],"tier":1.0}`+"\n")
	equal(t, "output", r.out,
		`{"id":"1","choices":[{"message":{"role":"assistant","content":"Wait. Red.","reasoning":"AB","annotations":[]},"finish_reason":"stop"}],"tier":1.0}`+"\n")
}
