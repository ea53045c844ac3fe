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

func eachWay(t *testing.T, test func(*testing.T, way)) {
	ways := []way{{events.FormatGemini, "array"}}
	for _, format := range []string{events.FormatOpenAI, events.FormatResponses, events.FormatAnthropic, events.FormatGemini} {
		ways = append(ways, way{format, "sse"}, way{format, "whole"})
	}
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

// A result is all that came of relaying some answers.
type result struct {
	rounds []reply.Round
	err    error
	// early is what the client had before Close, and out what it has in the end.
	early, out, seen string
}

func (r result) last() reply.Round { return r.rounds[len(r.rounds)-1] }

// relay relays the answers twice, at once and byte by byte, which must come to the same.
func (w way) relay(t testing.TB, hide bool, answers ...string) result {
	t.Helper()
	atOnce := w.relayThrough(t, iotest.DataErrReader, hide, answers)
	slowly := w.relayThrough(t, iotest.OneByteReader, hide, answers)
	equal(t, "byte by byte", fmt.Sprint(slowly), fmt.Sprint(atOnce))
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

func TestAReplyWithoutHiddenCallsKeepsItsBytes(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		answer := w.answers(t, llmtest.Reply{Reasoning: "Let me see.", Text: "<think>Hm.</think> It is so.", Calls: []llmtest.Call{weather, weather}})[0]
		for _, hide := range []bool{false, true} {
			r := w.relay(t, hide, answer)
			equal(t, "error", r.err, nil)
			equal(t, "output", r.out, answer)
			equal(t, "reply", w.describe(t, r.seen), "<think>Hm.</think> It is so."+weatherCall+weatherCall)
			equal(t, "raw", r.last().Raw, r.seen)
			equal(t, "again", r.last().Again, false)
			equal(t, "input", r.last().Usage.Input, llmtest.InputTokens)
			equal(t, "output tokens", r.last().Usage.Output, llmtest.OutputTokens)
		}
	})
}

func TestTheClientsOwnRecallIsNotHidden(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		answer := w.answers(t, llmtest.Reply{Calls: []llmtest.Call{recall}})[0]
		r := w.relay(t, false, answer)
		equal(t, "output", r.out, answer)
		equal(t, "reply", w.describe(t, r.seen), recallCall)
		equal(t, "recalls", len(r.last().Recalls), 0)
	})
}

func TestRoundsBecomeOneReply(t *testing.T) {
	only := llmtest.Reply{Calls: []llmtest.Call{recall}}
	for name, test := range map[string]struct {
		replies []llmtest.Reply
		want    string
		again   bool
	}{
		"silent": {replies: []llmtest.Reply{only, {Text: "It was red."}}, want: "It was red."},
		"talkative": {want: "Let me look. Once more. It was red." + weatherCall, replies: []llmtest.Reply{
			{Reasoning: "I forget.", Text: "Let me look. ", Calls: []llmtest.Call{recall, recall}},
			{Text: "Once more. ", Calls: []llmtest.Call{recall}},
			{Reasoning: "Now I know.", Text: "It was red.", Calls: []llmtest.Call{weather}},
		}},
		"beside the client's calls": {want: weatherCall + weatherCall, replies: []llmtest.Reply{
			{Reasoning: "Both.", Calls: []llmtest.Call{recall, weather, recall, weather}},
		}},
		"at the bound":        {replies: []llmtest.Reply{{Text: "Wait.", Calls: only.Calls}, only}, want: "Wait.", again: true},
		"nothing but recalls": {replies: []llmtest.Reply{only, only}, again: true},
		"at the token limit":  {replies: []llmtest.Reply{{Text: "Wait.", Calls: only.Calls, AtLimit: true}}, want: "Wait."},
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, func(t *testing.T, w way) {
				r := w.relay(t, true, w.answers(t, test.replies...)...)
				equal(t, "error", r.err, nil)
				equal(t, "again", r.last().Again, test.again)
				equal(t, "seen", w.describe(t, r.seen), test.want)
				equal(t, "shows the tool", strings.Contains(r.out+r.seen, events.ToolRecall), false)
				for i, round := range r.rounds {
					checkRound(t, w, round, test.replies[i])
				}

				// The client must find one finished reply in what it got.
				client := w.relay(t, false, r.out)
				equal(t, "the client's error", client.err, nil)
				equal(t, "the client's reply", w.describe(t, client.seen), test.want)
				one := r.last().Usage
				n := len(test.replies)
				equal(t, "the client's usage", client.last().Usage,
					reply.Usage{Input: n * one.Input, Cached: n * one.Cached, Output: n * one.Output, ReportsCache: one.ReportsCache})
				if w.framing != "sse" && !gjson.Valid(r.out) {
					t.Errorf("the output is not JSON: %s", r.out)
				}
			})
		})
	}
}

func checkRound(t *testing.T, w way, round reply.Round, scripted llmtest.Reply) {
	t.Helper()
	want := scripted.Text
	for _, call := range scripted.Calls {
		want += fmt.Sprintf("[%s %s]", call.Name, call.Arguments)
	}
	equal(t, "raw", w.describe(t, round.Raw), want)
	equal(t, "recalls", len(round.Recalls), strings.Count(want, recallCall))
	for _, call := range round.Recalls {
		equal(t, "arguments", string(call.Arguments), recall.Arguments)
		equal(t, "has an id", call.ID != "", w.format != events.FormatGemini)
	}
}
