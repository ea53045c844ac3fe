package reply_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/proxy/reply"
)

func TestCachedTokensAreReadWhereverTheyAre(t *testing.T) {
	cached := reply.Usage{Input: 100, Cached: 60, Output: 7, ReportsCache: true}
	written := reply.Usage{Input: 100, Cached: 60, CacheWrite: 30, Output: 7, ReportsCache: true}
	const counts = `{"choices":[{"message":{}}],"usage":{"prompt_tokens":100,"completion_tokens":7,`
	for _, test := range []struct {
		way  way
		body string
		want reply.Usage
	}{
		{chat, counts + `"prompt_tokens_details":null}}`, reply.Usage{Input: 100, Output: 7}},
		{chat, counts + `"prompt_tokens_details":{"cached_tokens":0}}}`, reply.Usage{Input: 100, Output: 7, ReportsCache: true}},
		{chat, counts + `"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}`, written},
		{chat, counts + `"prompt_cache_hit_tokens":60,"prompt_cache_miss_tokens":40}}`, cached},
		{chat, counts + `"cached_tokens":60}}`, cached},
		{chat, counts + `"cache_read_input_tokens":60,"cache_creation_input_tokens":30,"prompt_tokens_details":{"cached_tokens":60}}}`, written},
		{chat, `{"choices":[{"message":{}}]}`, reply.Usage{}},
		{responses, `{"output":[],"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}`, written},
		{anthropic, `{"content":[],"usage":{"input_tokens":10,"output_tokens":7,"cache_read_input_tokens":60,"cache_creation_input_tokens":30}}`, written},
		{anthropic, sse(
			`{"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1,"cache_read_input_tokens":60,"cache_creation_input_tokens":30}}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":0,"output_tokens":7,"cache_read_input_tokens":null}}`), written},
		{gemini, `{"candidates":[{}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"candidatesTokenCount":3,"thoughtsTokenCount":4}}`, cached},
	} {
		equal(t, test.body, test.way.relay(t, true, test.body).last().Usage, test.want)
	}
}

func TestEveryNumberIsSummed(t *testing.T) {
	hidden := callStream(`{"id":"b","function":{"name":"echo_recall"}}`)
	withUsage := func(stream, usage string) string {
		return strings.Replace(stream, "data: [DONE]", `data: {"choices":[],"usage":`+usage+"}\n\ndata: [DONE]", 1)
	}
	first := withUsage(hidden, `{"a":1,"cost":0.1,"tier":"x","d":{"b":2,"c":3},"n":4,"old.":5,"by":[{"modality":"TEXT","n":1},{"modality":"IMAGE","n":2}],"steps":[{"n":1}]}`)
	plain := sse(finish("stop"), "[DONE]")
	second := withUsage(plain, `{"a":10,"cost":0.2,"tier":"y","d":{"b":20},"n":null,"new":6,"by":[{"modality":"TEXT","n":10}],"steps":[{"n":2}]}`)
	equal(t, "usage", fields(chat.relay(t, true, first, second).out, "usage"),
		`{"a":11,"cost":0.3,"tier":"y","d":{"b":22,"c":3},"n":4,"new":6,"by":[{"modality":"TEXT","n":11},{"modality":"IMAGE","n":2}],"steps":[{"n":1},{"n":2}],"old.":5}`)
	equal(t, "with a round that has none", gjson.Get(fields(chat.relay(t, true, first, hidden, second).out, "usage"), "a").Int(), 11)
	equal(t, "if the last has none", chat.relay(t, true, first, plain).out, plain)
}
