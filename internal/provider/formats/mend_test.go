package formats_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/pkg/events"
)

// without renders a format's conversation as far as the position last, without the
// units that start at the other positions.
func without(t *testing.T, format string, last int, gone ...int) string {
	t.Helper()
	units := slices.DeleteFunc(conversation(t, format), func(u unit) bool { return u[0].N > last || slices.Contains(gone, u[0].N) })
	return string(renderAs(t, slices.Concat(units...), format, false))
}

func TestWhatRefersToEachOtherStaysOrGoesTogether(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, format string
		last         int
		gone         []int
		has, lacks   string
	}{
		{"a search and its result in the next turn", "anthropic", 9, nil, `"server_tool_use" "web_search_tool_result"`, ""},
		{"the search has left", "anthropic", 11, []int{5}, `north`, `srvtoolu_1 web_search_result_location`},
		{"its result has left", "anthropic", 9, []int{8}, `"toolu_1"`, `srvtoolu_1`},
		{"its result is yet to come", "anthropic", 7, nil, `srvtoolu_1`, ""},
		{"an MCP call in a paused turn", "anthropic", 10, nil, `mcp_tool_use`, ""},
		{"the MCP call has left", "anthropic", 11, []int{10}, `Yes. web_search_result_location`, `mcptoolu_1`},
		{"a call from code whose result has left", "anthropic", 15, nil, `"toolu_2"`, `srvtoolu_2 caller`},
		{"a cited document", "anthropic", 3, nil, `char_location`, `file_id`},
		{"the document has left", "anthropic", 3, []int{2}, `"No."`, `citations`},
		{"items sent one by one", "responses", 10, nil, `rs_3 msg_2 fc_1 fc_2`, ""},
		{"their reasoning has left", "responses", 10, []int{5}, `Looking. call_1 call_2`, `msg_2 fc_1 fc_2`},
		{"the item behind the reasoning has left", "responses", 10, []int{6}, `call_1 call_2`, `rs_3 fc_1 fc_2`},
		{"reasoning that nothing follows yet", "responses", 5, nil, `rs_1 ws_1 rs_2 msg_1`, `rs_3`},
		{"an approval", "responses", 19, nil, `mcp_approval_request mcp_approval_response "mcp_call"`, ""},
		{"its request has left", "responses", 19, []int{17}, `"mcp_call"`, `mcpr_1`},
	} {
		body := without(t, tc.format, tc.last, tc.gone...)
		for _, word := range strings.Fields(tc.has + " " + tc.lacks) {
			if want := slices.Contains(strings.Fields(tc.has), word); strings.Contains(body, word) != want {
				t.Errorf("%s: want %s to be there: %v\n%s", tc.name, word, want, body)
			}
		}
	}
}

func TestCallsSentOneByOneStandTogetherAgain(t *testing.T) {
	t.Parallel()
	got := gjson.Get(without(t, "responses", 10, 1, 2, 3), "input.#.type").Raw
	if want := `["reasoning","message","function_call","function_call","function_call_output","function_call_output"]`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestCacheMarksAreFewAndInOrder(t *testing.T) {
	t.Parallel()
	turn := func(role, name, ttl string) string {
		return fmt.Sprintf(`{"role":%q,"content":[{"type":"text","text":%q,"cache_control":{"type":"ephemeral","ttl":%q}}]}`, role, name, ttl)
	}
	six := []string{turn("user", "a", "1h"), turn("assistant", "b", "5m"), turn("user", "c", "1h"), turn("assistant", "d", "1h"), turn("user", "e", "5m"), turn("assistant", "f", "1h")}
	for _, format := range []string{"anthropic", "openai"} {
		for want, raws := range map[string][]string{
			"c1h d1h e5m f": six,
			"s5m d e5m f":   append([]string{turn("system", "s", "5m")}, six...),
			"s1h a1h b5m c": append([]string{turn("system", "s", "1h")}, six[:3]...),
		} {
			body := renderAs(t, slices.Concat(store(t, format, raws...)...), format, false)
			var marks []string
			for _, block := range gjson.GetBytes(body, `[system,messages.#.content]|@flatten:{"deep":true}`).Array() {
				if block.Get("cache_control").Exists() {
					marks = append(marks, block.Get("text").Str+block.Get("cache_control.ttl").Str)
				}
			}
			if got := strings.Join(marks, " "); got != want {
				t.Errorf("%s: got %q, want %q", format, got, want)
			}
		}
	}
}

func TestAWholeReplyGoesBackAsAMessage(t *testing.T) {
	t.Parallel()
	for format, want := range map[string]string{
		"openai":    `{"role":"assistant","content":"A dot."}`,
		"responses": `{"type":"message","id":"msg_1","role":"assistant","status":"completed","content":[{"type":"output_text","text":"A dot.","annotations":[]}]}`,
		"gemini":    `{"role":"model","parts":[{"text":"Let me see.","thought":true},{"text":"A dot."},{"text":"","thoughtSignature":"c2ln"}]}`,
		"anthropic": `{"role":"assistant","content":[{"type":"thinking","thinking":"Let me see.","signature":"c2ln1"},{"type":"text","text":"No."}]}`,
	} {
		if body := without(t, format, 3, 1, 2); !strings.HasSuffix(body, want+"]}") || strings.Contains(body, "null") {
			t.Errorf("%s: got %s", format, body)
		}
	}
}

// shapes are messages that only the format or the library of the key has.
var shapes = map[string][]string{
	"openai": {
		`{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}`,
		`{"role":"tool","tool_call_id":"a","content":"1"}`,
		`{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}`,
		`{"role":"user","content":[{"type":"file","file":{"file_id":"f"}}]}`,
		`{"choices":[{"message":{"role":"assistant","content":"a"}}]}`,
	},
	"responses": {
		`{"type":"message","role":"user","content":[{"type":"input_text","text":"a"}]}`,
		`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"a"}]}`,
		`{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`,
		`{"type":"function_call_output","call_id":"a","output":"1"}`,
		`{"type":"reasoning","id":"rs_1","summary":[]}`,
		`{"object":"response","output":[{"role":"assistant","content":"a"}]}`,
	},
	"anthropic": {
		`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"s"},{"type":"text","text":"a"}]}`,
		`{"role":"assistant","content":[{"type":"server_tool_use","id":"a","name":"web_search","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1"}]}`,
		`{"role":"user","content":[{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}]}`,
	},
	"gemini": {
		`{"role":"user","parts":[{"text":"a"}]}`,
		`{"role":"assistant","parts":[{"functionCall":{"name":"f"}}]}`,
		`{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`,
	},
	"the AI SDK": {
		`{"role":"tool","content":[{"type":"tool-result","toolCallId":"a","toolName":"f","output":{"type":"json","value":1}}]}`,
		`{"role":"assistant","content":[{"type":"text","text":"a"},{"type":"tool-call","toolCallId":"a","toolName":"f","input":{}}]}`,
		`{"role":"user","content":[{"type":"image","image":"https://example.com/a.png"}]}`,
		`{"role":"user","content":[{"type":"file","data":"QUJD","mediaType":"application/pdf"}]}`,
		`{"role":"assistant","content":[{"type":"reasoning","text":"hm"}]}`,
		`{"id":"1","role":"user","parts":[{"type":"text","text":"a"}]}`,
	},
	"LangChain": {`{"type":"human","content":"a"}`, `{"role":"assistant","content":"","tool_calls":[{"name":"f","args":{},"id":"a"}]}`},
}

func TestAForeignShapeIsRefusedByName(t *testing.T) {
	t.Parallel()
	for shape, raws := range shapes {
		for _, raw := range raws {
			for _, format := range providertest.Formats {
				if format == shape {
					requireFixedPoint(t, expand(t, own(format, raw)))
					continue
				}
				_, err := formats.Expand(own(format, raw))
				if e, ok := errors.AsType[*events.Error](err); !ok || e.Code != events.CodeInvalid || !strings.Contains(e.Message, " "+shape) {
					t.Errorf("%s as %s: got %v", raw, format, err)
				}
			}
		}
	}
}

func TestWhatIsNoResponsesItemIsRefused(t *testing.T) {
	t.Parallel()
	for _, raw := range []string{
		`{"type":"response.output_item.done","item":{}}`, `{"type":"error","error":{}}`, `{"type":"AIMessageChunk","content":"x"}`, `{"type":"human","content":"x"}`,
	} {
		if _, err := formats.Expand(own("responses", raw)); err == nil {
			t.Errorf("%s is taken", raw)
		}
	}
}

func TestAForeignShapeThatWasStoredIsWrittenFromItsText(t *testing.T) {
	t.Parallel()
	for shape, raws := range shapes {
		for _, raw := range raws {
			for _, format := range slices.DeleteFunc(slices.Clone(providertest.Formats), func(f string) bool { return f == shape }) {
				stored, plain := own(format, raw), events.Message{Role: "user", Text: "Its text."}
				stored.Role, stored.Text = plain.Role, plain.Text
				got, want := render(t, []events.Message{stored}, format), render(t, []events.Message{plain}, format)
				if string(got) != string(want) || formats.Weigh(stored).Attached > 0 {
					t.Errorf("%s as %s: got %s", raw, format, got)
				}
			}
		}
	}
}

func TestAlternate(t *testing.T) {
	t.Parallel()
	messages := contextOf([]events.Message{
		{Role: "system", Text: "Be brief."}, {Role: "assistant", Text: "Welcome."},
		{Role: "user", Text: "The summary."}, {Role: "user", Author: "Ana", Text: "Hi"}, {Role: "system", Text: "In French."},
		{Role: "assistant", Text: "Looking."}, {Role: "assistant", ToolCalls: []events.ToolCall{{ID: "a", Name: "f"}}},
		{Role: "tool", ToolCallID: "a", Text: "1"}, {Role: "user", Author: "Li", Text: "Hey"},
	}).Messages
	requireJSON(t, renderAs(t, messages, "openai", true), `{"tokens":7,"messages":[{"role":"system","content":"Be brief.\n\nIn French."},
		{"role":"user","content":"(continued)"},{"role":"assistant","content":"Welcome."},{"role":"user","content":"The summary.\n\nAna: Hi"},
		{"role":"assistant","content":"Looking.","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"1"},{"role":"assistant","content":"(no reply)"},{"role":"user","content":"Li: Hey"}]}`)
	requireJSON(t, renderAs(t, messages, "responses", true), `{"tokens":7,"input":[{"role":"system","content":"Be brief.\n\nIn French."},
		{"role":"user","content":"(continued)"},{"role":"assistant","content":"Welcome."},{"role":"user","content":"The summary.\n\nAna: Hi"},
		{"role":"assistant","content":"Looking."},{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},
		{"type":"function_call_output","call_id":"a","output":"1"},{"role":"assistant","content":"(no reply)"},{"role":"user","content":"Li: Hey"}]}`)
}
