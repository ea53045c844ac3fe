package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/proxy/history"
)

// only returns the one piece of some items.
func only(t *testing.T, format string, items ...string) history.Piece {
	t.Helper()
	pieces := read(t, format, talk(format).body(false, items...)).Pieces
	if len(pieces) != 1 {
		t.Fatalf("%d pieces: %.300s", len(pieces), items)
	}
	return pieces[0]
}

// Each group has one message on each line, in the forms that clients send. No two groups are alike.
var forms = map[string][]string{
	chat: {`
		{"role":"user","content":"Hi é"}
		{"content":[{"type":"text","text":" Hi \u00e9\n","cache_control":{"type":"ephemeral"}}],"role":"user"}`, `
		{"role":"user","content":"Hié"}`, `
		{"role":"assistant","content":"Hi é","reasoning_content":"Hm"}
		{"role":"assistant","content":[{"type":"text","text":"H"},{"type":"text","text":"ié"}],"name":"agent"}
		{"content":"Hi é","refusal":null,"role":"assistant","annotations":[],"audio":null,"function_call":null,"tool_calls":null,"parsed":null}`, `
		{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{\"a\": 1.0, \"b\": \"é\"}"}}]}
		{"role":"assistant","content":"","tool_calls":[{"id":"1","index":0,"function":{"name":"f","arguments":"{\"b\":\"\\u00e9\",\"a\":1}","parsed_arguments":{}}}]}`, `
		{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f","arguments":""}}]}
		{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]}`, `
		{"role":"assistant","tool_calls":[{"id":"2","function":{"name":"f","arguments":"{}"}}]}`, `
		{"role":"assistant","tool_calls":[{"id":"2","function":{"name":"g","arguments":"{}"}}]}`, `
		{"role":"assistant","tool_calls":[{"id":"2","function":{"name":"g","arguments":"{\"n\":12345678901234567890}"}}]}`, `
		{"role":"assistant","tool_calls":[{"id":"2","function":{"name":"g","arguments":"{\"n\":12345678901234567891}"}}]}`, `
		{"role":"assistant","content":null,"audio":{"id":"a1","data":"AAAA","transcript":"Hi"}}
		{"role":"assistant","audio":{"id":"a1"}}`, `
		{"role":"tool","tool_call_id":"1","content":"Hi é"}
		{"role":"tool","tool_call_id":"1","name":"f","content":[{"type":"text","text":"Hi é"}]}`, `
		{"role":"tool","tool_call_id":"2","content":"Hi é"}`, `
		{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/1"}}]}
		{"role":"user","content":[{"image_url":{"detail":"auto","url":"https:\/\/example.com\/1"},"type":"image_url"}]}`, `
		{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/2"}}]}`,
	},
	responses: {`
		{"role":"user","content":"Hi"}
		{"type":"message","id":"msg_0","role":"user","content":[{"type":"input_text","text":"Hi","prompt_cache_breakpoint":{}}]}`, `
		{"type":"reasoning","id":"rs_1","summary":[]},{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Hi"}]},{"role":"assistant","content":"you"}
		{"type":"message","role":"assistant","status":null,"phase":null,"content":[{"type":"output_text","text":"Hi you","annotations":[],"logprobs":null,"parsed":null}]}
		{"type":"web_search_call","id":"ws_1"},{"type":"compaction","encrypted_content":"e"},{"role":"assistant","content":"Hiyou"}`, `
		{"type":"function_call","id":"fc_1","call_id":"1","name":"f","arguments":"{\"a\": 1}","status":"completed"}
		{"role":"assistant","content":""},{"type":"function_call","call_id":"1","name":"f","arguments":"{\"a\":1}","parsed_arguments":{"a":1},"namespace":null}`, `
		{"type":"custom_tool_call","call_id":"1","name":"f","input":"a b"}`, `
		{"type":"custom_tool_call","call_id":"1","name":"f","input":"ab"}`, `
		{"type":"computer_call_output","call_id":"1","output":{"type":"computer_screenshot","image_url":"data:image/png;base64,AAAA"}}`, `
		{"type":"computer_call_output","call_id":"1","output":{"type":"computer_screenshot","image_url":"data:image/png;base64,BBBB"}}`,
	},
	anthropic: {`
		{"role":"user","content":"Hi"}
		{"role":"user","content":[{"type":"text","text":"Hi","cache_control":{"type":"ephemeral"}}]}`, `
		{"role":"assistant","content":[{"type":"redacted_thinking","data":"AAAA"},{"type":"text","text":"Hi"},{"type":"tool_use","id":"1","name":"f","input":{"a":[1],"b":null}}]}
		{"role":"assistant","content":[{"citations":null,"text":"Hi","type":"text","parsed_output":null},{"id":"1","caller":null,"input":{"b":null,"a":[1.0]},"name":"f","type":"tool_use"}]}`, `
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"Hi"}]}
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","is_error":false,"content":[{"type":"text","text":"Hi"}],"cache_control":{}}]}`, `
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"image","source":{"type":"base64","data":"AAAA"}}]}]}`, `
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"image","source":{"type":"base64","data":"BBBB"}}]}]}`,
	},
	gemini: {`
		{"role":"user","parts":[{"text":"Hi"}]}
		{"parts":{"text":"Hi","inline_data":null}}`, `
		{"role":"model","parts":[{"text":"Hi you"},{"functionCall":{"name":"f","args":{"a":1}},"thoughtSignature":"+/8="}]}
		{"role":"model","parts":[{"text":"Hm","thought":true},{"text":"Hi "}]},{"role":"model","parts":[{"text":"you"},{"text":null,"function_call":{"id":"own","name":"f","args":{"a":1.0}},"thought_signature":"-_8="}]}`, `
		{"role":"model","parts":[{"inlineData":{"mimeType":"image/png","data":"+/8="}}]}
		{"role":"model","parts":[{"inline_data":{"data":"-_8","display_name":null,"mime_type":"image/png"}}]}`, `
		{"role":"model","parts":[{"inlineData":{"mimeType":"image/png","data":"AAAA"}}]}`, `
		{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"a":"é","b":2}}}]}
		{"role":"function","parts":[{"function_response":{"id":"own","name":"f","response":{"b":2,"a":"\u00e9"}}}]}`, `
		{"role":"user","parts":[{"functionResponse":{"name":"g","response":{"a":"é","b":2}}}]}`,
	},
}

func TestADigestTellsMessagesAndNotTheirForms(t *testing.T) {
	for format, groups := range forms {
		groupOf := map[[32]byte]int{}
		for i, group := range groups {
			first := gist(t, format, only(t, format, lines(group)[0])).Digest
			if other, seen := groupOf[first]; seen {
				t.Errorf("one digest for %s\nand %s", group, groups[other])
			}
			groupOf[first] = i
			for _, form := range lines(group) {
				if gist(t, format, only(t, format, form)).Digest != first {
					t.Errorf("another digest for %s", form)
				}
			}
		}
	}
}

func TestASystemMessageHasAGistWithoutText(t *testing.T) {
	digests := map[[32]byte]bool{}
	for _, raw := range []string{
		`{"role":"system","content":"Note"}`, `{"role":"system","content":[{"type":"text","text":"Note","cache_control":{}}]}`,
		`{"role":"system","output_config":{"effort":"low"}}`, `{"role":"system","output_config":{"effort":"high"}}`,
	} {
		digests[gist(t, anthropic, history.Piece{Role: "system", Raw: raw}).Digest] = true
	}
	if len(digests) != 3 {
		t.Errorf("%d digests, want 3", len(digests))
	}
}

func TestGist(t *testing.T) {
	for _, format := range providertest.Formats {
		f := talk(format)
		work := reply{id: "1", text: "Hello.", reasons: true, calls: []call{{"c1", "read", "{}"}, {"c2", "read", "{}"}}}
		g := gist(t, format, history.ReplyPiece(f.raw(work)))
		if g != gist(t, format, only(t, format, f.reply(work)...)) {
			t.Errorf("%s: a reply's gist changes when it is sent back", format)
		}
		if g.Calls != 2 || !g.Reasons || g.Bound != (format == anthropic) || g.Distinctive != (format != gemini) {
			t.Errorf("%s: got %+v", format, g)
		}
		short := gist(t, format, only(t, format, f.say("assistant", "Hello.")))
		long := gist(t, format, only(t, format, f.say("assistant", strings.Repeat("word ", 100_000))))
		if short.Distinctive || short.Reasons || short.Tokens != 6 || !long.Distinctive || long.Tokens < 100_000 || long.Tokens > 120_000 {
			t.Errorf("%s: got %+v and %+v", format, short, long)
		}
		setup := read(t, format, f.body(true, f.user("A"))).Setup
		if tokens := history.SetupTokens(append(setup, `"`+strings.Repeat("word ", 100)+`"`)); tokens < 110 || tokens > 150 {
			t.Errorf("%s: a setup of %d tokens", format, tokens)
		}
	}
}

func TestWhatHasNoGist(t *testing.T) {
	for _, c := range [][2]string{
		{chat, `{"role":"user","content":7}`},
		{chat, `{"role":"user","content":[{"type":"tool_result"}]}`},
		{chat, `{"role":"user","content":"A"` + strings.Repeat(`,"type":"t"`, 100_000) + `}`},
		{anthropic, `{"role":"assistant","content":[{"type":"tool_result"}]}`},
		{gemini, `{"content":{"parts":[{"text":"A"}]}}`},
	} {
		p := only(t, c[0], c[1])
		if _, err := history.GistOf(c[0], p); err == nil {
			t.Errorf("no error for %.100s", c[1])
		}
		ingest(t, c[0], p)
	}
}

func TestWhatIsTooLargeIsStoredClipped(t *testing.T) {
	for _, format := range providertest.Formats {
		f := talk(format)
		long := "start " + strings.Repeat("é\x01 word ", 80_000) + " end"
		withArguments := func(object string) []string {
			return f.reply(reply{id: "1", calls: []call{{"c1", "write", object}}})
		}
		for name, c := range map[string]struct {
			items []string
			omits bool
			has   string
		}{
			"text":      {[]string{f.user(long)}, true, "word  end"},
			"result":    {f.results([]call{{"c1", "read", ""}}, long, "", ""), true, "start"},
			"image":     {[]string{f.blocks("user", f.text("Look.", ""), f.image(pixel[:64]+strings.Repeat("A", 1<<20)))}, true, "Look.\n[image]"},
			"arguments": {withArguments(`{"path":"a.go","text":"` + strings.Repeat("word ", 250_000) + `"}`), true, `"path":"a.go"`},
			"depth":     {withArguments(`{"a":` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}`), false, "write"},
			"encoding":  {[]string{strings.Replace(f.user("a-b"), "a-b", "a\xffb", 1)}, false, "a\uFFFDb"},
		} {
			p := only(t, format, c.items...)
			m, omitted := ingest(t, format, p)
			whole, err := history.Derive(format, p)
			if err != nil || m.Role != p.Role || m.ToolCallID != whole.ToolCallID || len(m.ToolCalls) != len(whole.ToolCalls) {
				t.Errorf("%s, %s: the role or the traffic has changed (%v)", format, name, err)
			}
			got := m.Text + fmt.Sprintf("%s", m.ToolCalls)
			if !strings.Contains(got, c.has) || c.omits && omitted == 0 {
				t.Errorf("%s, %s: %d tokens omitted, and no %q in %.200q", format, name, omitted, c.has, got)
			}
		}
	}
}

func TestNoMediaDataIsStored(t *testing.T) {
	for _, c := range [][2]string{
		{chat, `{"role":"user","content":[{"type":"input_audio","input_audio":{"data":"%s"}},{"type":"file","file":{"file_data":"%[1]s"}}]}`},
		{chat, `{"role":"assistant","audio":{"id":"a1","data":"%s","transcript":"Hi"}}`},
		{responses, `{"type":"image_generation_call","id":"ig_1","result":"%s"}`},
		{responses, `{"type":"computer_call_output","call_id":"1","output":{"type":"computer_screenshot","image_url":"data:image/png;base64,%s"}}`},
		{anthropic, `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"document","source":{"type":"base64","data":"%s"}}]}]}`},
		{anthropic, `{"role":"user","content":[{"type":"document","source":{"type":"content","content":[{"type":"image","source":{"data":"%s"}}]}}]}`},
		{gemini, `{"parts":[{"functionResponse":{"name":"f","response":{},"parts":[{"inline_data":{"mime_type":"image/png","data":"%s"}}]}}]}`},
	} {
		p := only(t, c[0], fmt.Sprintf(c[1], pixel))
		m, _ := ingest(t, c[0], p)
		whole, _ := history.Derive(c[0], p)
		if strings.Contains(string(m.Raw), pixel) || m.Text != whole.Text {
			t.Errorf("got %s, want the text %q and no data", m.Raw, whole.Text)
		}
	}
}
