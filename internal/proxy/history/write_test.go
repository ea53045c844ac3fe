package history_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/pkg/events"
)

var (
	keep        = history.Edit{}
	drop        = history.Edit{Drop: true}
	noReasoning = history.Edit{NoReasoning: true}
)

func stub(text string, objects ...string) history.Edit {
	return history.Edit{Stub: &history.Stub{Text: text, Arguments: arguments(objects...)}}
}

func edits(list ...history.Edit) history.Plan { return history.Plan{Edits: list} }

// A rewrite has its items one on each line.
type rewrite struct {
	name        string
	plan        history.Plan
	given, want string
}

func lines(text string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\t", ""), "\n")
}

func checkRewrites(t *testing.T, format string, rewrites []rewrite) {
	t.Helper()
	for _, c := range rewrites {
		t.Run(c.name, func(t *testing.T) {
			out := read(t, format, talk(format).body(false, lines(c.given)...)).Write(c.plan)
			if got := itemsOf(format, out); !gjson.Valid(out) || !slices.Equal(got, lines(c.want)) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(lines(c.want), "\n"))
			}
		})
	}
}

func TestWriteChat(t *testing.T) {
	checkRewrites(t, chat, []rewrite{{
		"users are joined at a seam alone", history.Plan{Summary: "S", Edits: []history.Edit{keep, drop}}, `
		{"role":"system","content":"Be brief."}
		{"role":"user","content":"\u0041"}
		{"role":"assistant","content":"B"}
		{"role":"user","content":"C","x":1}
		{"role":"user", "content":"D"}`, `
		{"role":"system","content":"Be brief."}
		{"role":"user","content":"S\n\n\u0041\n\nC","x":1}
		{"role":"user", "content":"D"}`,
	}, {
		"two authors stay apart", edits(keep, drop), `
		{"role":"user","name":"ann","content":"A"}
		{"role":"assistant","content":"B"}
		{"role":"user","name":"bob","content":"C"}`, `
		{"role":"user","name":"ann","content":"A"}
		{"role":"user","name":"bob","content":"C"}`,
	}, {
		"each reply has something to answer, and a prefill stays", edits(drop, keep, drop), `
		{"role":"user","content":"A"}
		{"role":"assistant","content":"B"}
		{"role":"user","content":"C"}
		{"role":"assistant","content":"D"}
		{"role":"assistant","content":"{","prefix":true}`, `
		{"role":"user","content":"(continued)"}
		{"role":"assistant","content":"B"}
		{"role":"user","content":"(continued)"}
		{"role":"assistant","content":"D"}
		{"role":"assistant","content":"{","prefix":true}`,
	}, {
		"stubs keep all else", edits(stub("a"), stub("", `{"p":"…"}`, `"cut"`), stub("r"), stub(""), drop), `
		{"role":"user","content":[{"type":"new","n":12345678901234567890},{"type":"text","text":"A"},{"type":"image_url","image_url":{"url":"u"}}]}
		{"role":"assistant","content":"B","reasoning":"Hm","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"},"extra_content":{}},{"id":"2","custom":{"name":"g","input":"long"}}]}
		{"role":"tool","tool_call_id":"1","content":"R"}
		{"role":"tool","tool_call_id":"2","content":"R"}
		{"role":"assistant","content":"C"}
		{"role":"user","content":"D"}`, `
		{"role":"user","content":[{"type":"new","n":12345678901234567890},{"type":"text","text":"a"}]}
		{"role":"assistant","content":null,"reasoning":"Hm","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{\"p\":\"…\"}"},"extra_content":{}},{"id":"2","custom":{"name":"g","input":"cut"}}]}
		{"role":"tool","tool_call_id":"1","content":"r"}
		{"role":"tool","tool_call_id":"2","content":"[omitted]"}
		{"role":"assistant","content":"(no reply)"}
		{"role":"user","content":"D"}`,
	}, {
		"a reply of nothing but reasoning goes with it", edits(keep, noReasoning, keep, noReasoning), `
		{"role":"user","content":"A"}
		{"role":"assistant","content":null,"reasoning_content":"Hm"}
		{"role":"user","content":[{"type":"text","text":"B"}]}
		{"role":"assistant","content":"C","reasoning_content":"Hm"}`, `
		{"role":"user","content":[{"type":"text","text":"A"},{"type":"text","text":"B"}]}
		{"role":"assistant","content":"C"}`,
	}, {
		"a recall without a result gets one, and an unreadable round is left out",
		history.Plan{Pending: []history.Round{{Reply: `{"role":`}, {Reply: `{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"echo_recall"}}]}`}}}, `
		{"role":"user","content":"A"}`, `
		{"role":"user","content":"A"}
		{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"echo_recall"}}]}
		{"role":"tool","tool_call_id":"1","content":"Error: this call was not answered."}`,
	}})
}

func TestWriteAnthropic(t *testing.T) {
	mixed := history.Round{
		Reply:   `{"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"s"},{"type":"tool_use","id":"r","name":"echo_recall","input":{}},{"type":"tool_use","id":"1","name":"f","input":{}}]}`,
		Results: []events.Message{{Text: "No.", IsError: true}},
	}
	checkRewrites(t, anthropic, []rewrite{{
		"the pieces of a message are one again", edits(stub("a"), keep, keep, keep, keep, stub("r"), drop), `
		{"role":"user","content":"A"}
		{ "content":[ {"type":"tool_result","tool_use_id":"1"} , {"type":"tool_result","tool_use_id":"2"} ], "role":"user"}
		{"role":"assistant","content":"B"}
		{"role":"user","x":1,"content":[{"type":"tool_result", "tool_use_id":"3"},{"type":"tool_result","tool_use_id":"4","is_error":true,"content":"R"},{"type":"text","text":"C"}]}`, `
		{"role":"user","content":"a"}
		{ "content":[ {"type":"tool_result","tool_use_id":"1"} , {"type":"tool_result","tool_use_id":"2"} ], "role":"user"}
		{"role":"assistant","content":"B"}
		{"role":"user","x":1,"content":[{"type":"tool_result", "tool_use_id":"3"},{"type":"tool_result","tool_use_id":"4","is_error":true,"content":"r"}]}`,
	}, {
		"a stub keeps thinking, and does not end in it", edits(keep, stub("b")), `
		{"role":"user","content":"A"}
		{"role":"assistant","content":[{"type":"text","text":"B"},{"type":"server_tool_use","id":"s"},{"type":"web_search_tool_result","tool_use_id":"s"},{"type":"thinking","signature":"s"},{"type":"text","text":"C","citations":[{}]}]}`, `
		{"role":"user","content":"A"}
		{"role":"assistant","content":[{"type":"thinking","signature":"s"},{"type":"text","text":"b"}]}`,
	}, {
		"a result that declares tools stays whole", edits(stub("r")), `
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"tool_reference","tool_name":"f"}]}]}`, `
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"tool_reference","tool_name":"f"}]}]}`,
	}, {
		"nothing refers to what is gone", edits(stub("a"), drop), `
		{"role":"user","content":[{"type":"document","source":{"type":"text","data":"D"}}]}
		{"role":"assistant","content":[{"type":"server_tool_use","id":"s"}]}
		{"role":"assistant","content":[{"type":"web_search_tool_result","tool_use_id":"s"},{"type":"text","text":"B","citations":[{"document_index":0}]}]}`, `
		{"role":"user","content":[{"type":"text","text":"a"}]}
		{"role":"assistant","content":[{"type":"text","text":"B"}]}`,
	}, {
		"marks move back, and not onto thinking", history.Plan{Summary: "S", Edits: []history.Edit{drop, keep, drop, stub("d")}}, `
		{"role":"user","content":[{"type":"text","text":"A","cache_control":{"ttl":"1h"}}]}
		{"role":"assistant","content":[{"type":"text","text":"B"},{"type":"thinking","signature":"s"}]}
		{"role":"assistant","content":[{"type":"text","text":"C","cache_control":{"ttl":"1h"}},{"type":"text","text":"C","cache_control":{"ttl":"5m"}}]}
		{"role":"user","content":[{"type":"text","text":"D"},{"type":"image","source":{},"cache_control":{"ttl":"5m"}}]}`, `
		{"role":"user","content":[{"type":"text","text":"S","cache_control":{"ttl":"1h"}}]}
		{"role":"assistant","content":[{"type":"text","text":"B","cache_control":{"ttl":"1h"}},{"type":"thinking","signature":"s"}]}
		{"role":"user","content":[{"type":"text","text":"d","cache_control":{"ttl":"5m"}}]}`,
	}, {
		"system messages move before the next reply, once each", edits(keep, keep, drop, drop, drop, drop, keep, keep), `
		{"role":"user","content":"A"}
		{"role":"system","content":[{"type":"text","text":"Note","cache_control":{}}]}
		{"role":"assistant","content":"B"}
		{"role":"user","content":"C"}
		{"role":"system","content":[{"type":"text","text":"Note"}]}
		{"role":"assistant","content":"D"}
		{"role":"user","content":"E"}
		{"role":"assistant","content":"F"}
		{"role":"user","content":"G"}
		{"role":"system","content":[],"output_config":{"effort":"low"}}`, `
		{"role":"user","content":[{"type":"text","text":"A","cache_control":{}}]}
		{"role":"user","content":"E"}
		{"role":"system","content":[{"type":"text","text":"Note"}]}
		{"role":"assistant","content":"F"}
		{"role":"user","content":"G"}
		{"role":"system","content":[],"output_config":{"effort":"low"}}`,
	}, {
		"Anthropic's own summary stays first", history.Plan{Summary: "S"}, `
		{"role":"assistant","content":[{"type":"compaction","content":"Earlier"}]}
		{"role":"user","content":"A"}`, `
		{"role":"assistant","content":[{"type":"compaction","content":"Earlier"}]}
		{"role":"user","content":[{"type":"text","text":"S"}]}
		{"role":"user","content":"A"}`,
	}, {
		"recalled results join the client's", edits(keep, history.Edit{Rounds: []history.Round{mixed}, NoReasoning: true}), `
		{"role":"user","content":"A"}
		{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"f","input":{},"cache_control":{}}]}
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1"},{"type":"text","text":"B"}]}`, `
		{"role":"user","content":"A"}
		{"role":"assistant","content":[{"type":"tool_use","id":"r","name":"echo_recall","input":{}},{"type":"tool_use","id":"1","name":"f","input":{}}]}
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"r","content":"No.","is_error":true,"cache_control":{}},{"type":"tool_result","tool_use_id":"1"},{"type":"text","text":"B"}]}`,
	}})
}

func TestWriteResponses(t *testing.T) {
	checkRewrites(t, responses, []rewrite{{
		"a stub takes reasoning only with its item", edits(stub("b", `{"p":1}`), stub("r")), `
		{"type":"reasoning","id":"rs_1"}
		{"type":"web_search_call","id":"ws_1"}
		{"type":"new_item","id":"new_1"}
		{"type":"reasoning","id":"rs_2"}
		{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"B","annotations":[{}]}]}
		{"type":"function_call","id":"fc_1","call_id":"1","name":"f","arguments":"{}"}
		{"type":"function_call_output","call_id":"1","output":[{"type":"input_image","image_url":"u","prompt_cache_breakpoint":{}}]}`, `
		{"type":"new_item","id":"new_1"}
		{"type":"reasoning","id":"rs_2"}
		{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"b","annotations":[]}]}
		{"type":"function_call","id":"fc_1","call_id":"1","name":"f","arguments":"{\"p\":1}"}
		{"type":"function_call_output","call_id":"1","output":[{"type":"input_text","text":"r","prompt_cache_breakpoint":{}}]}`,
	}, {
		"later calls of a reply are untied from its lost reasoning", edits(keep, drop, drop), `
		{"role":"user","content":"A"}
		{"type":"reasoning","id":"rs_1"}
		{"type":"function_call","id":"fc_1","call_id":"1"}
		{"type":"function_call_output","call_id":"1"}
		{"type":"function_call","id":"fc_2","call_id":"2"}
		{"type":"function_call_output","call_id":"2"}
		{"type":"message","id":"msg_1","role":"assistant","content":[]}`, `
		{"role":"user","content":"A"}
		{"type":"function_call","call_id":"2"}
		{"type":"function_call_output","call_id":"2"}
		{"type":"message","id":"msg_1","role":"assistant","content":[]}`,
	}, {
		"a call that needs its id keeps its reasoning, and a screenshot stays", edits(noReasoning, stub("r"), noReasoning, stub("r")), `
		{"type":"reasoning","id":"rs_1"}
		{"type":"computer_call","id":"cu_1","call_id":"1"}
		{"type":"computer_call_output","call_id":"1","output":{"type":"computer_screenshot"}}
		{"type":"reasoning","id":"rs_2"}
		{"type":"shell_call","id":"sh_1","call_id":"2"}
		{"type":"shell_call_output","call_id":"2","output":[{"stdout":"R","stderr":"E","outcome":{"type":"timeout"}}]}`, `
		{"type":"reasoning","id":"rs_1"}
		{"type":"computer_call","id":"cu_1","call_id":"1"}
		{"type":"computer_call_output","call_id":"1","output":{"type":"computer_screenshot"}}
		{"type":"shell_call","call_id":"2"}
		{"type":"shell_call_output","call_id":"2","output":[{"stdout":"r","stderr":"","outcome":{"type":"timeout"}}]}`,
	}, {
		"an approval goes with its request, and a compaction stays in place", edits(drop, drop, drop), `
		{"role":"user","content":"A"}
		{"type":"compaction","encrypted_content":"e"}
		{"type":"mcp_approval_request","id":"ap_1"}
		{"type":"mcp_approval_response","approval_request_id":"ap_1"}
		{"role":"user","content":"B"}
		{"role":"assistant","content":"C"}`, `
		{"type":"compaction","encrypted_content":"e"}
		{"role":"user","content":"B"}
		{"role":"assistant","content":"C"}`,
	}, {
		"a mark moves past a reply", edits(keep, keep, drop), `
		{"role":"user","content":"A"}
		{"role":"assistant","content":"B"}
		{"role":"user","content":[{"type":"input_text","text":"C","prompt_cache_breakpoint":{}}]}
		{"role":"user","content":"D"}`, `
		{"role":"user","content":[{"type":"input_text","text":"A","prompt_cache_breakpoint":{}}]}
		{"role":"assistant","content":"B"}
		{"role":"user","content":"D"}`,
	}})
}

func TestAStatelessServerGetsNoReasoningByID(t *testing.T) {
	round := history.Round{
		Reply:   `{"output":[{"type":"reasoning","id":"rs_1","summary":[]},{"type":"function_call","id":"fc_1","call_id":"1","name":"echo_recall"}]}`,
		Results: []events.Message{{Text: "R"}},
	}
	got := read(t, responses, `{"store":false,"input":"Hello."}`).Write(history.Plan{Pending: []history.Round{round}})
	want := `{"store":false,"input":[` + hello +
		`,{"type":"function_call","call_id":"1","name":"echo_recall"},{"type":"function_call_output","call_id":"1","output":"R"}]}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWriteGemini(t *testing.T) {
	results := []events.Message{{Text: "R", ToolCallID: "made-up"}}
	mixed := history.Round{Results: results, Reply: `{"role":"model","parts":[{"functionCall":{"name":"f"}},{"functionCall":{"name":"echo_recall"}},{"functionCall":{"id":"g1","name":"g"}}]}`}
	alone := history.Round{Results: results, Reply: `{"role":"model","parts":[{"functionCall":{"id":"r","name":"echo_recall"}}]}`}
	checkRewrites(t, gemini, []rewrite{{
		"a stub keeps signatures", edits(stub("b", `{"p":1}`), stub("r")), `
		{"role":"model","parts":[{"text":"B","thought":null,"thought_signature":"s_1"}]}
		{"role":"model","parts":[{"text":"C"}]}
		{"role":"model","parts":[{"function_call":{"name":"f","args":{}},"thought_signature":"s-2"}]}
		{"role":"user","parts":[{"function_response":{"name":"f","response":{"error":"R"},"parts":[{"inline_data":{}}]}}]}`, `
		{"role":"model","parts":[{"text":"","thought":null,"thought_signature":"s_1"},{"text":"b"},{"function_call":{"name":"f","args":{"p":1}},"thought_signature":"s-2"}]}
		{"role":"user","parts":[{"function_response":{"name":"f","response":{"error":"r"}}}]}`,
	}, {
		"a call without its reasoning has the placeholder", edits(noReasoning), `
		{"role":"model","parts":[{"text":"Hm","thought":true},{"functionCall":{"name":"f"},"thoughtSignature":"s"},{"text":"","thoughtSignature":"s"}]}`, `
		{"role":"model","parts":[{"functionCall":{"name":"f"},"thoughtSignature":"Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv"}]}`,
	}, {
		"results are in the order of the calls, which have the client's ids", edits(history.Edit{Rounds: []history.Round{mixed}}), `
		{"role":"model","parts":[{"functionCall":{"id":"own","name":"f"}},{"functionCall":{"name":"g"}}]}
		{"role":"user","parts":[{"functionResponse":{"id":"own","name":"f"}},{"functionResponse":{"name":"g"}}]}`, `
		{"role":"model","parts":[{"functionCall":{"name":"f","id":"own"}},{"functionCall":{"name":"echo_recall"}},{"functionCall":{"name":"g"}}]}
		{"role":"user","parts":[{"functionResponse":{"id":"own","name":"f"}},{"functionResponse":{"name":"echo_recall","response":{"output":"R"}}},{"functionResponse":{"name":"g"}}]}`,
	}, {
		"a pending call goes on from a prefill", history.Plan{Pending: []history.Round{alone}}, `
		{"role":"model","parts":[{"text":"Well,"}]}`, `
		{"role":"model","parts":[{"text":"Well,"},{"functionCall":{"id":"r","name":"echo_recall"}}]}
		{"role":"user","parts":[{"functionResponse":{"id":"r","name":"echo_recall","response":{"output":"R"}}}]}`,
	}})
}

func TestForbiddingCalls(t *testing.T) {
	for _, c := range []struct{ format, fields, path, want string }{
		{chat, `"tool_choice":"required"`, "tool_choice", `"none"`},
		{responses, `"x":1`, "tool_choice", `"none"`},
		{anthropic, `"tool_choice":{"type":"any"}`, "tool_choice", `{"type":"none"}`},
		{gemini, `"x":1`, "toolConfig", `{"functionCallingConfig":{"mode":"NONE"}}`},
		{gemini, `"tool_config":null`, "tool_config", `{"functionCallingConfig":{"mode":"NONE"}}`},
		{gemini, `"tool_config":{"x":1,"function_calling_config":{"mode":"ANY"}}`, "tool_config", `{"x":1,"function_calling_config":{"mode":"NONE"}}`},
	} {
		f := talk(c.format)
		out := read(t, c.format, "{"+c.fields+","+f.body(true, f.user("A"))[1:]).Write(history.Plan{NoCalls: true})
		if got := gjson.Get(out, c.path).Raw; got != c.want {
			t.Errorf("got %s, want %s at %s", out, c.want, c.path)
		}
	}
}

func TestStaleThinking(t *testing.T) {
	const binding = `"block_binding":{"prefix_mismatch_behavior":"drop_block"}`
	refusal := []byte(`{"error":{"message":"messages.1.content.0: Invalid signature in thinking block. The block is bound to a different conversation."}}`)
	for thinking, want := range map[string]string{
		`null`:                                   `{"type":"adaptive",` + binding + `}`,
		`{"type":"enabled"}`:                     `{"type":"enabled",` + binding + `}`,
		`{"type":"adaptive","block_binding":{}}`: `{"type":"adaptive",` + binding + `}`,
		`{"type":"disabled"}`:                    "",
		`{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"error"}}`: "",
	} {
		r := read(t, anthropic, withFields(anthropic, `"thinking":`+thinking))
		if r.IsStaleThinking(400, refusal) != (want != "") {
			t.Errorf("%s: a retry is judged wrongly", thinking)
		}
		if want == "" {
			want = thinking
		}
		if got := gjson.Get(r.Write(history.Plan{DropStale: true}), "thinking").Raw; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	r := read(t, anthropic, withFields(anthropic, `"x":1`))
	if !r.IsStaleThinking(400, []byte("the thinking is bound to another prefix")) {
		t.Error("other words are not recognised")
	}
	if r.IsStaleThinking(500, refusal) || r.IsStaleThinking(400, []byte("thinking.budget_tokens: too small")) ||
		read(t, chat, withFields(chat, `"x":1`)).IsStaleThinking(400, refusal) {
		t.Error("another error is taken for stale thinking")
	}
}

func TestAllowDropStale(t *testing.T) {
	const beta = "thinking-binding-controls-2026-08-01"
	for want, h := range map[string]http.Header{beta: {}, "a,b," + beta: {"Anthropic-Beta": {"a", "b"}}} {
		history.AllowDropStale(h)
		history.AllowDropStale(h)
		if got := h.Values("anthropic-beta"); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheSDKsTypesAllowWhatIsWritten(t *testing.T) {
	var bodies []providertest.Body
	for _, format := range providertest.Formats {
		f := talk(format)
		work := reply{id: "1", text: "B", reasons: true, calls: []call{{"c1", "read", "{}"}}}
		recall := history.Round{Reply: f.raw(reply{id: "2", calls: []call{{"c2", events.ToolRecall, "{}"}}}), Results: []events.Message{{Text: "R"}}}
		mark := "5m"
		if format == chat { // only other servers have these
			mark, work.reasons = "", false
		}
		r := read(t, format, f.body(true, slices.Concat(
			[]string{f.blocks("user", f.text("A", mark), f.image(pixel))}, f.reply(work), f.results(work.calls, "R", mark, "C"))...))
		for _, plan := range []history.Plan{
			{Edits: []history.Edit{stub("a"), stub("b", `{"p":1}`), stub("r")}, Pending: []history.Round{recall}},
			{Edits: []history.Edit{drop, noReasoning}, Summary: "S"},
			{Edits: []history.Edit{keep, drop, drop}},
		} {
			bodies = append(bodies, providertest.Body{Format: format, JSON: []byte(r.Write(plan))})
		}
	}
	for i, problem := range providertest.SDKProblems(t, bodies) {
		if problem != "" {
			t.Errorf("%s\n%s", problem, bodies[i].JSON)
		}
	}
}
