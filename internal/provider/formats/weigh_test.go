package formats_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

var (
	longText   = strings.Repeat("The harbour ferry leaves at 9, so ", 2300) // 16,000 words
	longTokens = tokenizer.Count(longText)
)

func encoded(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

func weigh(t testing.TB, format, raw string) provider.Weight {
	t.Helper()
	return formats.Weigh(expand(t, own(format, raw))[0])
}

// thinkers are replies with reasoning, a text and a call. %s is the reasoning.
var thinkers = [][2]string{
	{"anthropic", `{"role":"assistant","content":[{"type":"thinking","thinking":"%s","signature":"s"},{"type":"text","text":"Old text."},{"type":"tool_use","id":"a","name":"f","input":{"old":1}}]}`},
	{"openai", `{"role":"assistant","content":"Old text.","reasoning_content":"%s","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"old\":1}"}}]}`},
	{"openai", `{"role":"assistant","content":"Old text.","reasoning_details":[{"type":"reasoning.text","text":"%s"}],"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"old\":1}"}}]}`},
	{"openai", `{"role":"assistant","content":"Old text.","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"old\":1}"},"extra_content":{"google":{"thought_signature":"%s"}}}]}`},
	{"openai", `{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"%s"}]},{"type":"text","text":"Old text."}],"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"old\":1}"}}]}`},
	{"gemini", `{"role":"model","parts":[{"text":"%s","thought":true},{"text":"Old text."},{"functionCall":{"name":"f","args":{"old":1}}}]}`},
	{"gemini", `{"role":"model","parts":[{"text":"Old text."},{"functionCall":{"name":"f","args":{"old":1}},"thoughtSignature":"%s"}]}`},
	{"responses", `{"output":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"%s"},{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Old text."}]},{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":"{\"old\":1}"}]}`},
}

func TestReasoningIsWeighedAndCanBeKeptOrLeftOut(t *testing.T) {
	t.Parallel()
	for _, tc := range thinkers {
		format := tc[0]
		m := expand(t, own(format, fmt.Sprintf(tc[1], longText)))[0]
		sent := func(m events.Message) string {
			body := render(t, paired([]events.Message{{Role: "user", Text: "Go"}, m}), format)
			if err := providertest.Check(format, body); err != nil {
				t.Errorf("%s: %v", tc[1], err)
			}
			return string(body)
		}
		w := formats.Weigh(m)
		if w.Reasoning < longTokens*9/10 || w.Reasoning > longTokens*3/2 || w.Attached != 0 || w.Bound != (format == "anthropic") {
			t.Errorf("%s: got %+v for %d tokens", tc[1], w, longTokens)
		}

		bare := formats.WithoutReasoning(m)
		if body := sent(bare); formats.Weigh(bare) != (provider.Weight{}) || strings.Contains(body, "ferry") || strings.Contains(body, "fc_1") || !strings.Contains(body, "old") {
			t.Errorf("%s without reasoning: %.400s", tc[1], body)
		}
		if again := formats.Rewritten(bare); again.Format != "" || again.Raw != nil {
			t.Errorf("%s: a Raw is left with no reasoning to keep: %s", tc[1], again.Raw)
		}

		m.Text, m.ToolCalls = "New text.", []events.ToolCall{{ID: "a", Name: "f", Arguments: []byte(`{"cut":2}`)}}
		m = formats.Rewritten(m)
		body := strings.ReplaceAll(sent(m), longText, "THOUGHT")
		if formats.Weigh(m) != w || strings.Contains(strings.ToLower(body), "old") || slices.ContainsFunc([]string{"THOUGHT", "New text.", "cut"}, func(s string) bool { return !strings.Contains(body, s) }) {
			t.Errorf("%s rewritten: %s", tc[1], body)
		}
	}
}

func TestAllElseThatIsSentIsWeighed(t *testing.T) {
	t.Parallel()
	for _, tc := range [][2]string{
		{"anthropic", `{"role":"assistant","content":[{"type":"web_fetch_tool_result","tool_use_id":"s","content":{"type":"web_fetch_result","content":{"type":"document","source":{"type":"text","media_type":"text/plain","data":"%s"}}}}]}`},
		{"anthropic", `{"role":"assistant","content":[{"type":"web_search_tool_result","tool_use_id":"s","content":[{"type":"web_search_result","encrypted_content":"%s"}]}]}`},
		{"anthropic", `{"role":"assistant","content":[{"type":"text","text":"a","citations":[{"cited_text":"%s"}]}]}`},
		{"anthropic", `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"new_block","body":"%s"}]}]}`},
		{"anthropic", `{"role":"user","content":[{"type":"document","context":"%s","source":{"type":"text","data":"a"}}]}`},
		{"openai", `{"role":"assistant","content":"a","new_field":{"body":"%s"}}`},
		{"responses", `{"type":"file_search_call","id":"fs_1","results":[{"text":"%s"}]}`},
		{"gemini", `{"role":"model","parts":[{"toolResponse":{"response":{"page":"%s"}}}]}`},
	} {
		m := expand(t, own(tc[0], fmt.Sprintf(tc[1], longText)))[0]
		w := formats.Weigh(m)
		if w.Attached < longTokens*9/10 || w.Attached > longTokens*3/2 || w.Reasoning != 0 || formats.Weigh(formats.WithoutReasoning(m)) != w {
			t.Errorf("%s: got %+v for %d tokens", tc[1], w, longTokens)
		}
	}
}

func TestTextAndCallsAreNotWeighedTwice(t *testing.T) {
	t.Parallel()
	for _, tc := range [][2]string{
		{"anthropic", `{"id":"msg_1","usage":{"input_tokens":1},"role":"assistant","content":[{"type":"text","text":"%s","citations":null,"cache_control":{"type":"ephemeral"}}]}`},
		{"anthropic", `{"role":"user","content":[{"type":"document","source":{"type":"text","data":"%s"}}]}`},
		{"anthropic", `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"%s"}]}`},
		{"openai", `{"role":"tool","tool_call_id":"a","content":[{"type":"text","text":"%s"}]}`},
		{"responses", `{"type":"function_call_output","call_id":"a","output":"%s"}`},
		{"gemini", `{"parts":[{"functionResponse":{"name":"f","response":{"page":"%s"}}}]}`},
	} {
		if w := weigh(t, tc[0], fmt.Sprintf(tc[1], longText)); w != (provider.Weight{}) {
			t.Errorf("%s: got %+v", tc[1], w)
		}
	}
}

// carriers have a medium: %[1]s is its MIME type, and %[2]s its base64.
var carriers = map[string][][2]string{
	"image": {
		{"anthropic", `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"image","source":{"type":"base64","media_type":"%s","data":"%s"}}]}]}`},
		{"openai", `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:%s;base64,%s"}}]}`},
		{"responses", `{"type":"function_call_output","call_id":"a","output":[{"type":"input_image","image_url":"data:%s;base64,%s"}]}`},
		{"gemini", `{"parts":[{"functionResponse":{"name":"f","response":{},"parts":[{"inline_data":{"mime_type":"%s","data":"%s"}}]}}]}`},
	},
	"application": {
		{"anthropic", `{"role":"user","content":[{"type":"document","source":{"type":"base64","media_type":"%s","data":"%s"}}]}`},
		{"openai", `{"role":"user","content":[{"type":"file","file":{"file_data":"data:%s;base64,%s"}}]}`},
		{"responses", `{"role":"user","content":[{"type":"input_file","file_data":"data:%s;base64,%s"}]}`},
		{"gemini", `{"parts":[{"inlineData":{"mimeType":"%s","data":"%s"}}]}`},
	},
	"audio": {
		{"openai", `{"role":"user","content":[{"type":"input_audio","input_audio":{"format":"%s","data":"%s"}}]}`},
		{"gemini", `{"parts":[{"inlineData":{"mimeType":"%s","data":"%s"}}]}`},
	},
}

func TestMediaAreWeighedAsTheyAreBilled(t *testing.T) {
	t.Parallel()
	var small, large bytes.Buffer
	must(0, png.Encode(&small, image.NewGray(image.Rect(0, 0, 200, 200))))
	must(0, jpeg.Encode(&large, image.NewGray(image.Rect(0, 0, 1600, 1200)), nil))
	padding := strings.Repeat("\x01\x02\x03", 100_000) // 100,000 tokens and more, if taken for text
	for _, tc := range []struct {
		mime, data  string
		least, most int
	}{
		{"image/png", small.String() + padding, 50, 1200},
		{"image/jpeg", large.String(), 1500, 3000},
		{"image/webp", "RIFF" + padding, 1000, 2000},
		{"application/pdf", "%PDF-1.4 /Type /Pages" + strings.Repeat(" /Type /Page ", 3) + padding, 3000, 9100},
		{"application/pdf", "%PDF-1.7" + padding, 10_000, 31_000},
		{"audio/wav", "RIFF" + padding, 300, 700},
	} {
		kind, _, _ := strings.Cut(tc.mime, "/")
		for _, carrier := range carriers[kind] {
			w := weigh(t, carrier[0], fmt.Sprintf(carrier[1], tc.mime, encoded(tc.data)))
			if w.Attached < tc.least || w.Attached > tc.most {
				t.Errorf("%s in %s: %d tokens, want %d to %d", tc.mime, carrier[0], w.Attached, tc.least, tc.most)
			}
		}
	}
}

func BenchmarkWeigh(b *testing.B) {
	for name, m := range map[string]events.Message{
		"short":    expand(b, own(thinkers[0][0], fmt.Sprintf(thinkers[0][1], "Let me see.")))[0],
		"thinking": expand(b, own(thinkers[0][0], fmt.Sprintf(thinkers[0][1], longText)))[0],
		"pdf":      expand(b, own("anthropic", fmt.Sprintf(carriers["application"][0][1], "application/pdf", encoded(strings.Repeat(longText, 5)))))[0],
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				formats.Weigh(m)
			}
		})
	}
}

func TestALowDetailImageIsLight(t *testing.T) {
	t.Parallel()
	for format, raw := range map[string]string{
		"openai":    `{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png","detail":"low"}}]}`,
		"responses": `{"role":"user","content":[{"type":"input_image","image_url":"https://example.com/a.png","detail":"low"}]}`,
	} {
		if w := weigh(t, format, raw); w.Attached < 85 || w.Attached > 500 {
			t.Errorf("%s: %d tokens", format, w.Attached)
		}
	}
}
