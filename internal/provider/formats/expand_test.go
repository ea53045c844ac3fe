package formats_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/pkg/events"
)

func own(format, raw string) events.Message {
	return events.Message{Format: format, Raw: json.RawMessage(raw)}
}

func expand(t testing.TB, m events.Message) []events.Message {
	t.Helper()
	pieces, err := formats.Expand(m)
	if err != nil {
		t.Fatalf("%s: %v", m.Raw, err)
	}
	return pieces
}

func requireFixedPoint(t testing.TB, pieces []events.Message) {
	t.Helper()
	for _, p := range pieces {
		if diff := cmp.Diff([]events.Message{p}, expand(t, p)); diff != "" {
			t.Fatalf("%s expands to something else:\n%s", p.Raw, diff)
		}
	}
}

const twoResults = `{"role":"user","extra":1,"content":[{"type":"tool_result","tool_use_id":"a","content":"1"},` +
	`{"type":"tool_result","tool_use_id":"b","is_error":true,"content":[{"type":"text","text":"2"}]},{"type":"text","text":"go on"}]}`

var expansions = []struct{ format, raw, want string }{
	{"openai", `{"role":"Developer","content":"Be brief"}`, "system:Be brief"},
	{"openai", `{"role":"user","content":[{"type":"text","text":"What?"},{"type":"image_url","image_url":{"url":"data:"}}]}`, "user:What?\n[image]"},
	{"openai", `{"role":"assistant","content":null,"refusal":"No"}`, "assistant:No"},
	{"openai", `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{\"n\": 12345678901234567890}"}}]}`, `assistant: call(a f {"n":12345678901234567890})`},
	{"openai", `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{\"cut"}}]}`, `assistant: call(a f "{\"cut")`},
	{"openai", `{"role":"assistant","function_call":{"name":"f","arguments":"{}"}}`, "assistant: call( f {})"},
	{"openai", `{"role":"function","name":"f","content":"1"}`, "tool:1 for( f)"},
	{"anthropic", `{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"s"},{"type":"text","text":"Wait"},{"type":"tool_use","id":"a","name":"f","input":{}}]}`, "assistant:Wait call(a f {})"},
	{"anthropic", twoResults, "tool:1 for(a ) | tool:2 for(b ) failed | user:go on"},
	{"anthropic", `{"role":"assistant","content":[]}`, "assistant:"},
	{"anthropic", `{"role":"user","content":[{"type":"document","source":{"type":"text","data":"Terms"}},{"type":"image"}]}`, "user:Terms\n[image]"},
	{"responses", `{"role":"developer","content":[{"type":"input_text","text":"See"},{"type":"input_file","file_id":"f"}]}`, "system:See\n[file]"},
	{"responses", `{"id":"resp_1","output":[{"type":"reasoning","id":"rs_1"},{"role":"assistant","content":"Wait"},{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}]}`, "assistant:Wait call(a f {})"},
	{"responses", `{"input":[{"type":"function_call_output","call_id":"a","output":"1"},{"role":"user","content":"go on"}]}`, "tool:1 for(a ) | user:go on"},
	{"gemini", `{"parts":{"text":"Hi"}}`, "user:Hi"},
	{"gemini", `{"role":"model","parts":[{"text":"hm","thought":true},{"text":null,"function_call":{"name":"f","args":{"a":1}}}]}`, `assistant: call( f {"a":1})`},
	{"gemini", `{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"error":"no"}}},{"functionResponse":{"id":"b","name":"g","response":{"a": 1}}}]}`, `tool:no for( f) failed | tool:{"a":1} for(b g)`},
	{"gemini", `{"role":"user","parts":[{"inlineData":{"mimeType":"audio/wav","data":""}}]}`, "user:[audio]"},
}

func TestExpand(t *testing.T) {
	t.Parallel()
	for _, tc := range expansions {
		pieces := expand(t, own(tc.format, tc.raw))
		if got := providertest.Describe(pieces...); got != tc.want {
			t.Errorf("%s\n got %q\nwant %q", tc.raw, got, tc.want)
		}
		requireFixedPoint(t, pieces)
	}
	plain := events.Message{Text: "Hi", Reply: true}
	if diff := cmp.Diff([]events.Message{plain}, expand(t, plain)); diff != "" {
		t.Error(diff)
	}
}

func TestExpandPieces(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"m1", strings.Repeat("x", 128)} {
		m := own("anthropic", twoResults)
		m.ID, m.Author, m.Reply, m.ToolContext = id, "Ana", true, map[string]any{"token": "t"}
		pieces, ids := expand(t, m), map[string]bool{}
		for i, p := range pieces {
			last := i == 2
			if p.Continues != (i > 0) || p.Reply != last || (p.ToolContext != nil) != last || p.Author != "Ana" ||
				ids[p.ID] || events.CheckID("id", p.ID) != nil || (p.ID == id) != (i == 0) {
				t.Errorf("piece %d: %+v", i, p)
			}
			ids[p.ID] = true
		}
		requireFixedPoint(t, pieces)
	}
}

func TestExpandKeepsIDsThatRawLacks(t *testing.T) {
	t.Parallel()
	m := own("gemini", `{"role":"model","parts":[{"functionCall":{"name":"f"}}]}`)
	m.ToolCalls = []events.ToolCall{{ID: "mine", Name: "f"}}
	if got := providertest.Describe(expand(t, m)...); got != "assistant: call(mine f )" {
		t.Error(got)
	}
}

func TestExpandRefuses(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ format, raw, want string }{
		{"cohere", `{}`, `invalid: format "cohere"`},
		{"openai", `"Hi"`, "raw: want one openai message"},
		{"openai", `{"role":"robot","content":"a"}`, `role "robot"`},
		{"openai", `{"role":"user"}`, `needs "content"`},
		{"openai", `{"role":"user","content":7}`, "content: want a string or a list"},
		{"openai", `{"role":"user","content":"a","tool_calls":[{"function":{"name":"f"}}]}`, "need the role assistant"},
		{"openai", `{"role":"assistant","tool_calls":[{"id":"a"}]}`, "needs a name"},
		{"openai", twoResults, "belongs to the format anthropic"},
		{"openai", `{"role":"user","content":"` + strings.Repeat("a", events.MaxTextBytes+1) + `"}`, "limit: openai message: the text has"},
		{"anthropic", `{"role":"tool","content":"a"}`, `role "tool"`},
		{"anthropic", `{"role":"user","content":["a"]}`, "content[0]: want an object"},
		{"anthropic", `{"role":"assistant","content":[{"type":"tool_result"}]}`, "belongs in a user message"},
		{"anthropic", `{"role":"user","content":[` + strings.Repeat(`{"type":"tool_result"},`, 500) + `{"type":"image"}]}`, "limit: anthropic message: it makes 501"},
		{"responses", `{"type":"item_reference","id":"msg_1"}`, "send the item itself"},
		{"responses", `{"type":"input_text","text":"a"}`, "want an item"},
		{"responses", `{"output":[{"role":"robot","content":"a"}]}`, `item 0: role "robot"`},
		{"gemini", `{"role":"model","content":"a"}`, `needs "parts"`},
		{"gemini", `{"role":"user","parts":[{"functionCall":{"name":"f"}}]}`, "only the model can call"},
	} {
		_, err := formats.Expand(own(tc.format, tc.raw))
		if e, ok := errors.AsType[*events.Error](err); !ok || !strings.Contains(e.Error(), tc.want) {
			t.Errorf("%.80s: got %v, want %q", tc.raw, err, tc.want)
		}
	}
}

// What Expand accepts expands to itself, renders in its own format, and is
// valid for the others.
func FuzzExpand(f *testing.F) {
	for _, tc := range expansions {
		f.Add(tc.raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		for _, format := range providertest.Formats {
			command, err := events.ParseCommand(fmt.Appendf(nil, `{"format":%q,"raw":%s}`, format, raw))
			if err != nil || command.Format != format {
				return
			}
			pieces, err := formats.Expand(own(format, string(command.Raw)))
			if _, ok := errors.AsType[*events.Error](err); ok {
				continue
			} else if err != nil {
				t.Fatalf("%T: %v", err, err)
			}
			requireFixedPoint(t, pieces)
			for _, target := range providertest.Formats {
				body := render(t, paired(pieces), target)
				if err := providertest.Check(target, body); err != nil && target != format && !strings.Contains(err.Error(), "unmarshal number") {
					t.Fatalf("%s: %v\n%s", target, err, body)
				}
			}
		}
	})
}
