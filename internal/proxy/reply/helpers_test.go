package reply_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/proxy/reply"
	"github.com/echo/echo/pkg/events"
)

// A way is one API's way to answer.
type way struct {
	format string
	// framing is "sse", "array" or "whole".
	framing string
}

var (
	chat      = way{events.FormatOpenAI, "sse"}
	responses = way{events.FormatResponses, "sse"}
	anthropic = way{events.FormatAnthropic, "sse"}
	gemini    = way{events.FormatGemini, "sse"}
)

var ways = []way{
	chat, responses, anthropic, gemini, {events.FormatGemini, "array"},
	chat.whole(), responses.whole(), anthropic.whole(), gemini.whole(),
}

func (w way) whole() way { return way{w.format, "whole"} }

func eachStream(t *testing.T, test func(*testing.T, way)) {
	for _, w := range []way{chat, responses, anthropic, gemini} {
		t.Run(w.format, func(t *testing.T) { test(t, w) })
	}
}

func eachWay(t *testing.T, test func(*testing.T, way)) {
	for _, w := range ways {
		t.Run(w.format+"/"+w.framing, func(t *testing.T) { test(t, w) })
	}
}

func (w way) contentType() string {
	if w.framing == "sse" {
		return "text/event-stream; charset=utf-8"
	}
	return "application/json"
}

// answers returns the bodies in which a scripted server gives these replies.
func (w way) answers(t testing.TB, replies ...llmtest.Reply) (bodies []string) {
	t.Helper()
	const messages = `"messages":[{"role":"user","content":"Hi"}]`
	provider, path, fields := w.format, "/chat/completions", messages
	switch w.format {
	case events.FormatResponses:
		provider, path = "openai-responses", "/responses"
		fields = `"store":false,"include":["reasoning.encrypted_content"],"input":[{"role":"user","content":"Hi"}]`
	case events.FormatAnthropic:
		path, fields = "/v1/messages", `"max_tokens":9,`+messages
	case events.FormatGemini:
		path, fields = "/v1beta/models/m:streamGenerateContent?alt=sse", `"contents":[{"role":"user","parts":[{"text":"Hi"}]}]`
		if w.framing == "whole" {
			path = "/v1beta/models/m:generateContent"
		}
	}
	if w.format != events.FormatGemini {
		fields += fmt.Sprintf(`,"model":"m","stream":%v`, w.framing != "whole")
	}
	server := llmtest.Start(t, provider, llmtest.Replies(replies...))
	for range replies {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+path, strings.NewReader("{"+fields+"}"))
		req.Header.Set("Anthropic-Version", "2023-06-01")
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(res.Body)
		res.Body.Close()
		if err != nil || res.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s, %v", res.Status, body, err)
		}
		if w.framing == "array" {
			body = []byte("[" + strings.Join(dataOf(string(body)), "\n,\r\n") + "\n]")
		}
		bodies = append(bodies, string(body))
	}
	return bodies
}

// dataOf returns the data of each event.
func dataOf(stream string) (data []string) {
	for line := range strings.Lines(stream) {
		if value, ok := strings.CutPrefix(line, "data:"); ok {
			data = append(data, strings.TrimSpace(value))
		}
	}
	return data
}

// sse returns a stream with this data, and names each event that has a type.
func sse(data ...string) string {
	var stream strings.Builder
	for _, d := range data {
		if kind := gjson.Get(d, "type").Str; kind != "" {
			stream.WriteString("event: " + kind + "\n")
		}
		stream.WriteString("data: " + d + "\n\n")
	}
	return stream.String()
}

// fields lists the values at path in a stream's events.
func fields(stream, path string) string {
	var values []string
	for _, data := range dataOf(stream) {
		if value := gjson.Get(data, path); value.Exists() {
			values = append(values, value.String())
		}
	}
	return strings.Join(values, " ")
}

// A result is all that came of relaying some answers.
type result struct {
	rounds []reply.Round
	err    error
	// early is what the client had before Close, and out what it has in the end.
	early, out, seen string
}

func (r result) String() string { return fmt.Sprintln(r.rounds, r.err, r.early, r.out, r.seen) }

func (r result) last() reply.Round { return r.rounds[len(r.rounds)-1] }

// relay relays the answers twice, at once and byte by byte, which must come to the same.
func (w way) relay(t testing.TB, hide bool, answers ...string) result {
	t.Helper()
	atOnce := w.relayThrough(t, iotest.DataErrReader, hide, answers)
	slowly := w.relayThrough(t, iotest.OneByteReader, hide, answers)
	equal(t, "byte by byte", slowly.String(), atOnce.String())
	return atOnce
}

func (w way) relayThrough(t testing.TB, through func(io.Reader) io.Reader, hide bool, answers []string) (r result) {
	t.Helper()
	var out strings.Builder
	relay := reply.NewRelay(w.format, &out, hide)
	for i, answer := range answers {
		if i > 0 && !r.last().Again {
			t.Fatalf("round %d does not ask for another: %+v, %v", i, r.last(), r.err)
		}
		round, err := relay.Round(w.contentType(), through(strings.NewReader(answer)))
		r.rounds, r.err = append(r.rounds, round), err
	}
	r.early, r.seen = out.String(), relay.Seen()
	if err := relay.Close(); err != nil {
		t.Fatal(err)
	}
	r.out = out.String()
	return r
}

// describe gives the text and the calls of a reply, which must be one message.
func (w way) describe(t testing.TB, raw string) string {
	t.Helper()
	if raw == "" {
		return ""
	}
	messages, err := formats.Expand(events.Message{Format: w.format, Raw: []byte(raw)})
	if err != nil || len(messages) != 1 || messages[0].Role != events.RoleAssistant {
		t.Fatalf("%s expands to %+v, %v", raw, messages, err)
	}
	text := strings.ReplaceAll(messages[0].Text, "\n", "")
	for _, call := range messages[0].ToolCalls {
		text += fmt.Sprintf("[%s %s]", call.Name, cmp.Or(string(call.Arguments), "{}"))
	}
	return text
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

var (
	recall  = llmtest.Call{Name: events.ToolRecall, Arguments: `{"n":3}`}
	weather = llmtest.Call{Name: "weather", Arguments: `{"city":"Oslo"}`}
)

const (
	recallCall  = `[echo_recall {"n":3}]`
	weatherCall = `[weather {"city":"Oslo"}]`
)
