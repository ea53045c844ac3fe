package llmtest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
)

func stream(events ...string) llmtest.Reply {
	return llmtest.Reply{Body: "data: " + strings.Join(events, "\r\n\r\ndata: ") + "\r\n\r\n"}
}

func TestReasoningIsNoTextAndGoesBack(t *testing.T) {
	onAll(t, func(t *testing.T, start provider) {
		thinks := llmtest.Reply{Reasoning: "Let me see.", Text: "Looking.", Calls: []llmtest.Call{{Name: "find"}, {Name: "now"}}}
		c := start(t, llmtest.Replies(thinks, llmtest.Reply{Reasoning: "Hm.", Text: "Done."}))
		shown := ""
		reply, err := c.model.Generate(t.Context(), request(hello), func(text string) { shown += text })
		must(t, err)
		m := reply.Message
		if shown != "Looking." || m.Text != shown || m.Format != c.model.Format() || formats.Weigh(m).Reasoning == 0 {
			t.Errorf("showed %q of %+v", shown, m)
		}
		imported, err := formats.Expand(m)
		if err != nil || imported[0].Text != m.Text || string(imported[0].Raw) != string(m.Raw) {
			t.Errorf("an import makes it %+v, %v", imported, err)
		}
		for _, next := range []events.Message{m, formats.Rewritten(m), formats.WithoutReasoning(m)} {
			_, err = c.model.Generate(t.Context(), request(hello, next, result(m.ToolCalls[0], "1"), result(m.ToolCalls[1], "2")), nil)
			must(t, err)
		}
		for i, want := range []string{"Let me see.", "Let me see.", ""} {
			if sent := c.Requests()[i+1]; sent.Messages[1].Reasoning != want || strings.Contains(sent.Body, "echo_") {
				t.Errorf("want the reasoning %q in %s", want, sent.Body)
			}
		}
		if text, err := c.synapse.Prompt(t.Context(), "Hi"); err != nil || text != "Done." {
			t.Errorf("the Synapse gave %q, %v", text, err)
		}
	})
}

func TestOneModelsReasoningDoesNotGoToAnother(t *testing.T) {
	for _, name := range []string{"openai", "openai-responses", "anthropic"} {
		c := named(name)(t, llmtest.Replies(llmtest.Reply{Reasoning: "Hm.", Text: "Hi"}))
		reply, err := c.model.Generate(t.Context(), request(hello), nil)
		must(t, err)
		other, err := llm.NewClient(formats.OfVendor(name), llm.Config{Model: "m2", BaseURL: c.URL})
		must(t, err)
		_, err = other.Generate(t.Context(), request(hello, reply.Message, hello), nil)
		if sent := c.Requests()[1].Messages[1]; err != nil || sent.Reasoning != "" || sent.Text != "Hi" {
			t.Errorf("%s: sent %+v, %v", name, sent, err)
		}
	}
}

func TestInlineThoughtsAreNoText(t *testing.T) {
	onAll(t, func(t *testing.T, start provider) {
		c := start(t, llmtest.Replies(llmtest.Reply{Text: "<think> Let me see. </think> Good day."}))
		shown := ""
		reply, modelErr := c.model.Generate(t.Context(), request(hello), func(text string) { shown += text })
		text, err := c.synapse.Prompt(t.Context(), "Hi")
		if modelErr != nil || err != nil || shown != "Good day." || reply.Message.Text != shown || text != shown {
			t.Errorf("showed %q, replied %q and %q: %v, %v", shown, reply.Message.Text, text, modelErr, err)
		}
	})
}

func TestATokenLimitCutsTheReply(t *testing.T) {
	onAll(t, func(t *testing.T, start provider) {
		call := []llmtest.Call{{Name: "find"}}
		c := start(t, llmtest.Replies(
			llmtest.Reply{Reasoning: "Hm.", Text: "So far", Calls: call, AtLimit: true},
			llmtest.Reply{Reasoning: "Hm.", Calls: call, AtLimit: true},
			llmtest.Reply{Text: "So far", AtLimit: true}))
		reply, err := llm.NewGuard(llm.Limits{}).Generate(t.Context(), c.model, request(hello), nil)
		if err != nil || !reply.Cut || reply.Message.Text != "So far" || reply.Message.ToolCalls != nil {
			t.Errorf("got %+v, %v", reply, err)
		}
		reply, modelErr := c.model.Generate(t.Context(), request(hello), nil)
		_, err = c.synapse.Prompt(t.Context(), "Hi")
		if kindOf(modelErr) != llm.BadReply || reply.Usage.OutputTokens == 0 || kindOf(err) != llm.BadReply {
			t.Errorf("with no text: %v; the Synapse: %v", modelErr, err)
		}
	})
}

func TestFinishReasons(t *testing.T) {
	const cut, whole = "cut", ""
	for name, reasons := range map[string]map[string]llm.Kind{
		"openai": {
			"insufficient_system_resource": llm.Unavailable, "network_error": llm.Unavailable, "abort": llm.Unavailable,
			"model_length": cut, "max_tokens": cut, "content_filter": llm.Blocked, "sensitive": llm.Blocked, "eos": whole,
		},
		"openai-responses": {"content_filter": llm.Blocked, "max_messages": cut, "reasoning_deadline_exceeded": llm.Unavailable},
		"anthropic":        {"refusal": llm.Blocked, "model_context_window_exceeded": cut, "stop_sequence": whole, "pause_turn": llm.BadRequest},
		"gemini":           {"IMAGE_SAFETY": llm.Blocked, "CONTINUATION": cut, "OTHER": llm.BadReply},
	} {
		for reason, want := range reasons {
			c := named(name)(t, llmtest.Replies(llmtest.Reply{Text: "So", Finish: reason}))
			reply, err := c.model.Generate(t.Context(), request(hello), nil)
			got := kindOf(err)
			if reply.Cut {
				got = cut
			}
			_, synapseErr := c.synapse.Prompt(t.Context(), "Hi")
			if got != want || (synapseErr == nil) != (want == whole) {
				t.Errorf("%s, %s: got %q (%v; the Synapse: %v), want %q", name, reason, got, err, synapseErr, want)
			}
		}
	}
}

func TestErrorsInMidStream(t *testing.T) {
	const said = `"message":"no, ` + key + `"`
	for name, errors := range map[string]map[string]llm.Kind{
		"openai": {
			`{"error":{"type":"insufficient_quota",` + said + `}}`:      llm.Quota,
			`{"choices":[{"error":{"code":502,` + said + `}}]}`:         llm.Unavailable,
			`{"error":{"code":"context_length_exceeded",` + said + `}}`: llm.BadRequest,
			`{"choices":[` + key: llm.Unavailable,
		},
		"openai-responses": {
			`{"type":"error","code":"rate_limit_exceeded",` + said + `}`:                            llm.RateLimited,
			`{"type":"error","error":{"code":"credit_balance_exhausted",` + said + `}}`:             llm.Quota,
			`{"type":"response.failed","response":{"error":{"code":"server_error",` + said + `}}}`:  llm.Unavailable,
			`{"type":"response.failed","response":{"error":{"code":"invalid_image",` + said + `}}}`: llm.BadRequest,
			`{"type":"response.failed","response":{"error":{"code":"bio_policy",` + said + `}}}`:    llm.Blocked,
		},
		"anthropic": {
			`{"type":"error","error":{"type":"overloaded_error",` + said + `}}`:                                     llm.Unavailable,
			`{"type":"error","error":{"type":"rate_limit_error",` + said + `}}`:                                     llm.RateLimited,
			`{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low."}}`: llm.Quota,
			`{"type":"content_block_delta","index":3,"delta":{"type":"text_delta","text":"a"}}`:                     llm.Unavailable,
		},
		"gemini": {`{"error":{"code":503,` + said + `}}`: llm.Unavailable},
	} {
		for event, want := range errors {
			c := named(name)(t, llmtest.Replies(stream(`{}`, event)))
			_, err := c.model.Generate(t.Context(), request(hello), nil)
			if kindOf(err) != want || strings.Contains(err.Error(), key) || strings.Contains(err.Error(), "before the reply") {
				t.Errorf("%s, %s: got %s: %v", name, event, kindOf(err), err)
			}
		}
	}
}

func TestAServerThatDoesNotStream(t *testing.T) {
	c := named("openai")(t, llmtest.Replies(llmtest.Reply{Body: `{
		"choices": [{"message": {"content": [{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]}, {"type":"text","text":"Hi"}]}}]}`}))
	shown := ""
	_, modelErr := c.model.Generate(t.Context(), request(hello), func(text string) { shown += text })
	text, err := c.synapse.Prompt(t.Context(), "Hi")
	if modelErr != nil || err != nil || shown != "Hi" || text != "Hi" {
		t.Errorf("showed %q and %q: %v, %v", shown, text, modelErr, err)
	}
}

func TestAPausedTurnGoesOn(t *testing.T) {
	block := func(index int, block string) string {
		return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block)
	}
	stop := func(reason string) string {
		return `{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":3}}`
	}
	c := named("anthropic")(t, llmtest.Replies(
		stream(block(0, `{"type":"text","text":"Asking. "}`), block(1, `{"type":"mcp_tool_use","id":"m","name":"f","server_name":"s","input":{}}`),
			`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"a\":1}"}}`, stop("pause_turn")),
		stream(block(0, `{"type":"mcp_tool_result","tool_use_id":"m","content":"1"}`), block(1, `{"type":"text","text":"One."}`), stop("end_turn"))))
	shown := ""
	reply, err := c.model.Generate(t.Context(), request(hello), func(text string) { shown += text })
	must(t, err)
	if raw := string(reply.Message.Raw); shown != "Asking. One." || reply.Message.Text != shown || reply.Usage.OutputTokens != 6 ||
		!strings.Contains(raw, `"input":{"a":1}`) || !strings.Contains(raw, "mcp_tool_result") {
		t.Errorf("showed %q of %+v: %s", shown, reply, raw)
	}
}

// The server refuses a block whose prefix has changed, or that follows another block
// than it did.
func TestOnlyThinkingWhosePrefixStandsGoesBack(t *testing.T) {
	c := named("anthropic")(t, func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Reasoning: fmt.Sprint(r.N), Text: "Yes."}
	})
	// ask returns the history with the reply and a new question, and the thinking sent.
	ask := func(system string, history []events.Message) ([]events.Message, string) {
		t.Helper()
		req := request(history...)
		req.System = system
		reply, err := c.model.Generate(t.Context(), req, nil)
		must(t, err)
		sent := ""
		for _, m := range c.Requests()[len(c.Requests())-1].Messages {
			sent += m.Reasoning
		}
		return append(slices.Clone(history), reply.Message, hello), sent
	}
	changed := func(history []events.Message, at int, change func(events.Message) events.Message) []events.Message {
		history = slices.Clone(history)
		history[at] = change(history[at])
		return history
	}
	stub := func(m events.Message) events.Message {
		m.Text = "A stub."
		return formats.Rewritten(m)
	}
	history := []events.Message{hello}
	for range 3 {
		history, _ = ask("", history)
	}
	// The fourth block is written without the third, which may then never be put back.
	gapped, _ := ask("", changed(history, 5, formats.WithoutReasoning))
	restored := slices.Concat(history, gapped[len(history):])
	for name, tc := range map[string]struct {
		system  string
		history []events.Message
		want    string
	}{
		"nothing has changed":        {"", history, "123"},
		"another system prompt":      {"Be brief.", history, ""},
		"the first turn has left":    {"", history[2:], ""},
		"a question has changed":     {"", changed(history, 4, stub), "12"},
		"a reply's text is a stub":   {"", changed(history, 1, stub), "1"},
		"the first has no thinking":  {"", changed(history, 1, formats.WithoutReasoning), "23"},
		"the second has no thinking": {"", changed(history, 3, formats.WithoutReasoning), "3"},
		"the third is back":          {"", restored, "4"},
	} {
		if _, sent := ask(tc.system, tc.history); sent != tc.want {
			t.Errorf("%s: sent the thinking %q, want %q", name, sent, tc.want)
		}
	}
}
