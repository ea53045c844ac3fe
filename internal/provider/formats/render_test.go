package formats_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/gemini"
	"github.com/echo/echo/internal/provider/providertest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/echo/echo/pkg/events"
)

type object = map[string]any

func contextOf(messages []events.Message) events.Context {
	c := events.Context{Tokens: 7}
	for _, m := range messages {
		c.Messages = append(c.Messages, events.ContextMessage{Message: m})
	}
	return c
}

// paired gives every call a new id and a result, and turns results into text.
func paired(messages []events.Message) []events.Message {
	var out []events.Message
	for _, m := range messages {
		if m.Role == events.RoleTool {
			m = events.Message{Role: events.RoleUser, Text: m.Text}
		}
		m.ToolCalls = slices.Clone(m.ToolCalls)
		out = append(out, m)
		for i := range m.ToolCalls {
			call := &m.ToolCalls[i]
			call.ID += fmt.Sprint("/", len(out))
			out = append(out, events.Message{Role: events.RoleTool, ToolCallID: call.ID, Name: call.Name, Text: m.Text, IsError: i == 1})
		}
	}
	return out
}

func render(t rapid.TB, messages []events.Message, format string) []byte {
	t.Helper()
	body, err := formats.Render(contextOf(messages), format, false)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func decode(t testing.TB, data []byte) object {
	t.Helper()
	var v object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return v
}

func requireJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	if diff := cmp.Diff(decode(t, []byte(want)), decode(t, got)); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestRender(t *testing.T) {
	t.Parallel()
	messages := []events.Message{
		{Role: "assistant", Text: "Looking."},
		{Role: "assistant", ToolCalls: []events.ToolCall{{ID: "a", Name: "db.find", Arguments: json.RawMessage(`"{\"q\":1}"`)}}},
		{Role: "tool", ToolCallID: "a", Name: "db.find", Text: "down", IsError: true},
		{Role: "system", Text: "Be brief."},
		{Role: "user", Author: "Ana B", Text: "<b>"},
	}
	for format, want := range map[string]string{
		"openai": `{"tokens":7,"messages":[{"role":"assistant","content":"Looking."},
			{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"db_find","arguments":"{\"q\":1}"}}]},
			{"role":"tool","tool_call_id":"a","content":"down"},{"role":"system","content":"Be brief."},{"role":"user","name":"Ana_B","content":"<b>"}]}`,
		"anthropic": `{"tokens":7,"system":"Be brief.","messages":[{"role":"user","content":[{"type":"text","text":"(continued)"}]},
			{"role":"assistant","content":[{"type":"text","text":"Looking."},{"type":"tool_use","id":"a","name":"db_find","input":{"q":1}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"down","is_error":true},{"type":"text","text":"<b>"}]}]}`,
		"gemini": `{"tokens":7,"systemInstruction":{"parts":[{"text":"Be brief."}]},"contents":[{"role":"user","parts":[{"text":"(continued)"}]},
			{"role":"model","parts":[{"text":"Looking."},{"functionCall":{"id":"a","name":"db_find","args":{"q":1}},"thoughtSignature":"Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv"}]},
			{"role":"user","parts":[{"functionResponse":{"id":"a","name":"db_find","response":{"error":"down"}}}]},{"role":"user","parts":[{"text":"<b>"}]}]}`,
	} {
		requireJSON(t, render(t, messages, format), want)
	}
	requireJSON(t, render(t, nil, ""), `{"tokens":7,"messages":[]}`)
	if _, err := formats.Render(events.Context{}, "OpenAl", false); err == nil || !strings.Contains(err.Error(), "want echo, openai") {
		t.Errorf("an unknown format: %v", err)
	}
}

func TestRenderOwnMessages(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, format string
		raws         []string
		// id replaces the first call's, as a context does when it is repeated or absent.
		id   string
		want string // the raws if empty
	}{
		{name: "pieces join", format: "anthropic", id: "a", raws: []string{
			`{"role":"user","content":"Go"}`,
			`{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"s"},{"type":"tool_use","id":"a","name":"f","input":{"n":12345678901234567890}},{"type":"tool_use","id":"b","name":"f","input":{}}]}`,
			strings.Replace(twoResults, `"extra":1,`, "", 1),
		}},
		{name: "absent ids stay absent", format: "gemini", id: "made-up", raws: []string{
			`{"role":"user","parts":[{"text":"Go"}]}`,
			`{"role":"model","parts":[{"functionCall":{"name":"f"},"thoughtSignature":"c2ln"}]}`,
			`{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"a":1}}},{"inlineData":{"data":"AA=="}}]}`,
		}},
		{name: "legacy functions", format: "openai", id: "made-up", raws: []string{
			`{"role":"assistant","function_call":{"name":"f","arguments":"{}"}}`, `{"role":"function","name":"f","content":"1"}`,
		}},
		{name: "a repeated id is patched", format: "openai", id: "a_2", raws: []string{
			`{"role":"assistant","x":1,"tool_calls":[{"id":"a","function":{"name":"f"}}]}`, `{"role":"tool","tool_call_id":"a","content":"1"}`,
		}, want: `{"role":"assistant","x":1,"tool_calls":[{"id":"a_2","type":"function","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"a_2","content":"1"}`},
		{name: "empty replies", format: "openai", raws: []string{
			`{"role":"assistant","content":null}`, `{"role":"assistant","content":"Hi","tool_calls":[]}`,
		}, want: `{"role":"assistant","content":"Hi"}`},
		{name: "empty replies", format: "anthropic", raws: []string{
			`{"role":"user","content":[{"type":"text","text":""},{"type":"image"}]}`, `{"role":"assistant","content":[]}`,
		}, want: `{"role":"user","content":[{"type":"image"}]}`},
		{name: "a call follows the user", format: "gemini", id: "a", raws: []string{
			`{"parts":[{"text":"Go"}]}`, `{"role":"model"}`, `{"role":"model","parts":[{"text":"1"}]}`, `{"role":"model","parts":[{"text":"2"}]}`,
			`{"role":"model","parts":[{"functionCall":{"name":"f"}}]}`,
		}, want: `{"role":"user","parts":[{"text":"Go"}]},{"role":"model","parts":[{"text":"1"},{"text":"2"},{"functionCall":{"name":"f"},"thoughtSignature":"` + gemini.Placeholder + `"}]}`},
	} {
		t.Run(tc.format+"/"+tc.name, func(t *testing.T) {
			var messages []events.Message
			for _, raw := range tc.raws {
				messages = append(messages, expand(t, own(tc.format, raw))...)
			}
			if at := slices.IndexFunc(messages, func(m events.Message) bool { return m.ToolCalls != nil }); at >= 0 {
				if messages[at].ToolCalls[0].ID = tc.id; at+1 < len(messages) {
					messages[at+1].ToolCallID = tc.id
				}
			}
			if tc.want == "" {
				tc.want = strings.Join(tc.raws, ",")
			}
			requireJSON(t, render(t, messages, tc.format), fmt.Sprintf(`{"tokens":7,%q:[%s]}`, listKey(tc.format), tc.want))
		})
	}
}

func listKey(format string) string {
	if format == "gemini" {
		return "contents"
	}
	return "messages"
}

func TestAnyContextIsValid(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // a number always parses
	}
	names := rapid.SampledFrom([]string{"f", "a.b", "a:b", "9lives", "-", "工具", strings.Repeat("n", 200)})
	call := rapid.Custom(func(t *rapid.T) events.ToolCall {
		arguments := rapid.SampledFrom([]string{"", "null", `{"a":1}`, `"{\"a\":1}"`, `""`, `"{cut"`, `[1]`, `7`, `"[1]"`})
		return events.ToolCall{ID: names.Draw(t, "id"), Name: names.Draw(t, "name"), Arguments: json.RawMessage(arguments.Draw(t, "arguments"))}
	})
	message := rapid.Custom(func(t *rapid.T) events.Message {
		m := events.Message{
			Role:   rapid.SampledFrom([]string{"user", "assistant", "system"}).Draw(t, "role"),
			Text:   rapid.SampledFrom([]string{"", " \n", "Hi ", `"}],"x":"\`, "\x00\u2028"}).Draw(t, "text"),
			Author: names.Draw(t, "author"),
		}
		if m.Role == events.RoleAssistant {
			m.ToolCalls = rapid.SliceOfN(call, 0, 3).Draw(t, "calls")
		}
		return m
	})
	rapid.Check(t, func(t *rapid.T) {
		messages := paired(rapid.SliceOfN(message, 0, 8).Draw(t, "messages"))
		for _, format := range providertest.Formats {
			body := render(t, messages, format)
			err := providertest.Check(format, body)
			if err == nil && format == "gemini" {
				err = providertest.CheckGeminiStrictly(body)
			}
			if err != nil {
				t.Fatalf("%s: %v\n%s", format, err, body)
			}
		}
	})
}
