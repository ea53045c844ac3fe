package reply_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/proxy/reply"
	"github.com/echo/echo/pkg/events"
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

func TestAReplyThatIsCutOrRefusedIsOne(t *testing.T) {
	reasons := map[string][]string{
		events.FormatOpenAI:    {"length", "content_filter"},
		events.FormatResponses: {"max_output_tokens", "content_filter"},
		events.FormatAnthropic: {"max_tokens", "refusal", "pause_turn", "model_context_window_exceeded"},
		events.FormatGemini:    {"MAX_TOKENS", "SAFETY", "OTHER"},
	}
	eachWay(t, func(t *testing.T, w way) {
		for _, reason := range reasons[w.format] {
			answer := w.answers(t, llmtest.Reply{Text: "It is", Finish: reason})[0]
			r := w.relay(t, true, answer)
			equal(t, reason, fmt.Sprint(r.err, r.out == answer, w.describe(t, r.seen)), fmt.Sprint(nil, true, "It is"))
		}
	})
}

func TestAStreamWithoutAFinishReasonIsNoReply(t *testing.T) {
	eachStream(t, func(t *testing.T, w way) {
		answers := w.answers(t, llmtest.Reply{Text: "Wait. ", Calls: []llmtest.Call{recall}}, llmtest.Reply{Text: "It is", Cut: true})
		for _, answer := range []string{answers[1], answers[1] + "data: [DONE]\n\n", answers[1] + `data: {"ty`, "", ": hello\n\n", "data: [DONE]\n\n"} {
			r := w.relay(t, true, answer)
			equal(t, "unfinished", errors.Is(r.err, reply.ErrUnfinished), true)
			equal(t, "output", r.out, answer)
			equal(t, "reply", r.seen+r.last().Raw, "")
		}

		r := w.relay(t, true, answers...)
		equal(t, "a later round is unfinished", errors.Is(r.err, reply.ErrUnfinished), true)
		equal(t, "written at Close", r.out, r.early)
		equal(t, "seen", r.seen, "")
		equal(t, "the client finds it unfinished", errors.Is(w.relay(t, false, r.out).err, reply.ErrUnfinished), true)
	})
}

func TestAnErrorIsRelayedOnceAndIsNoReply(t *testing.T) {
	eachStream(t, func(t *testing.T, w way) {
		failure := map[way]string{
			chat:      sse(`{"error":{"message":"Overloaded"}}`, "[DONE]"),
			responses: sse(`{"type":"response.failed","response":{"status":"failed","error":{"message":"Overloaded"}}}`),
			anthropic: sse(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`),
			gemini:    sse(`{"error":{"code":503,"message":"Overloaded"}}`),
		}[w]
		answers := w.answers(t, llmtest.Reply{Text: "It is", Cut: true}, llmtest.Reply{Calls: []llmtest.Call{recall}, Cut: true})
		equal(t, "output", w.relay(t, true, answers[0]+failure).out, answers[0]+failure)
		for _, answer := range answers {
			var out strings.Builder
			relay := reply.NewRelay(w.format, &out, true)
			round, err := relay.Round(w.contentType(), strings.NewReader(answer+failure))
			equal(t, "reported", errors.Is(err, reply.ErrReported), true)
			equal(t, "relayed at once", strings.Count(out.String(), "Overloaded"), 1)
			equal(t, "reply", fmt.Sprint(round.Raw, relay.Seen(), round.Again), "false")
			equal(t, "Fail", relay.Fail(502, []byte("Another")), nil)
			equal(t, "has another error", strings.Contains(out.String(), "Another"), false)
		}

		const body = `{"error":{"message":"Overloaded"}}`
		r := w.whole().relay(t, true, body)
		equal(t, "a whole body", fmt.Sprint(errors.Is(r.err, reply.ErrReported), r.early, r.seen), "true"+body)
	})
}

func TestFailEndsAStreamWithTheAPIsError(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		first := w.answers(t, llmtest.Reply{Text: "Wait.", Calls: []llmtest.Call{recall}})[0]
		for body, message := range map[string]string{
			"{\n \"error\": {\n  \"type\": \"rate_limit_error\",\n  \"message\": \"Slow down\"\n }\n}\n": "Slow down",
			`[{"error":{"code":429,"message":"Slow down"}}]`:                                             "Slow down",
			`{"error":"Slow down"}`:  "Slow down",
			"connection\nrefused":    "connection\nrefused",
			"<html>Slow down</html>": "Too Many Requests",
			"":                       "Too Many Requests",
		} {
			var out strings.Builder
			relay := reply.NewRelay(w.format, &out, true)
			equal(t, "streams before a round", relay.Streams(), false)
			_, err := relay.Round(w.contentType(), strings.NewReader(first))
			equal(t, "errors", errors.Join(err, relay.Fail(429, []byte(body)), relay.Close()), nil)
			equal(t, "seen", relay.Seen(), "")
			equal(t, "streams", relay.Streams(), w.framing != "whole")
			switch w.framing {
			case "whole":
				equal(t, "output", out.String(), "")
				continue
			case "array":
				equal(t, "is JSON", gjson.Valid(out.String()), true)
				equal(t, "message", gjson.Get(out.String(), "1.error.message").Str, message)
			default:
				equal(t, "message", fields(out.String(), "error.message"), message)
				equal(t, "is named", strings.Contains(out.String(), "event: error\n"), w == responses || w == anthropic)
			}
			equal(t, "the client finds an error", errors.Is(w.relay(t, false, out.String()).err, reply.ErrReported), true)
		}
	})
}

func TestAnAnswerOfAnotherFormIsRelayedAsItIs(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		answers := []string{`{"hello":"world"}`, "\n{ not JSON }\n", sse(`{"hello":"world"}`, "plain")}
		if w.framing == "whole" {
			answers = append(answers, "<html></html>", "every word is plain", "\x1f\x8b\x00")
		}
		for _, answer := range answers {
			r := w.relay(t, true, answer)
			equal(t, "error", r.err, nil)
			equal(t, "output", r.out, answer)
			equal(t, "reply", r.seen+r.last().Raw, "")
		}
	})
}

func TestAReplyWithALostEventIsNotSeen(t *testing.T) {
	eachStream(t, func(t *testing.T, w way) {
		const lost = "data: {\"logprob\":-Infinity,}\n\n"
		answers := w.answers(t, llmtest.Reply{Calls: []llmtest.Call{recall}}, llmtest.Reply{Text: "Red."})
		r := w.relay(t, true, lost+answers[1])
		equal(t, "one round", fmt.Sprint(r.err, r.out == lost+answers[1], r.seen), "<nil> true")
		r = w.relay(t, true, lost+answers[0], answers[1])
		equal(t, "two rounds", fmt.Sprint(r.err, strings.Contains(r.out, "Red."), r.seen), "<nil> true")
	})
}

func TestALaterAnswerMustHaveTheFirstOnesFraming(t *testing.T) {
	eachStream(t, func(t *testing.T, w way) {
		first := w.answers(t, llmtest.Reply{Calls: []llmtest.Call{recall}})[0]
		r := w.relay(t, true, first, w.whole().answers(t, llmtest.Reply{Text: "Red."})[0])
		equal(t, "fails", r.err != nil, true)
		equal(t, "has the body", strings.Contains(r.out, "Red."), false)
	})
}

func TestABrokenConnectionShowsNoPartOfAHiddenCall(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		answer := w.answers(t, llmtest.Reply{Text: "Wait.", Calls: []llmtest.Call{recall}})[0]
		for n := range len(answer) + 1 {
			var out strings.Builder
			relay := reply.NewRelay(w.format, &out, true)
			round, err := relay.Round(w.contentType(), io.MultiReader(strings.NewReader(answer[:n]), iotest.ErrReader(io.ErrUnexpectedEOF)))
			_ = relay.Close()
			wellEnded := err == nil && round.Again && n >= len(strings.TrimSpace(answer))
			if !wellEnded && !errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(out.String(), events.ToolRecall) {
				t.Fatalf("after %d bytes: %v, and the client has %s", n, err, &out)
			}
		}
	})
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestAClientThatHasLeftStopsTheReading(t *testing.T) {
	eachStream(t, func(t *testing.T, w way) {
		body := strings.NewReader(w.answers(t, llmtest.Reply{Text: strings.Repeat("word ", 200)})[0])
		relay := reply.NewRelay(w.format, brokenWriter{}, true)
		_, err := relay.Round(w.contentType(), body)
		equal(t, "error", errors.Is(err, io.ErrClosedPipe), true)
		equal(t, "has read all", body.Len() == 0, false)
		equal(t, "seen", relay.Seen(), "")
	})
}

func FuzzRelay(f *testing.F) {
	for i, w := range ways {
		answers := w.answers(f, llmtest.Reply{Reasoning: "Hm.", Text: "Wait.", Calls: []llmtest.Call{recall}}, llmtest.Reply{Calls: []llmtest.Call{weather}})
		f.Add(uint8(i), answers[0], answers[1])
		f.Add(uint8(i), answers[1], answers[0])
	}
	f.Fuzz(func(t *testing.T, i uint8, first, second string) {
		w := ways[int(i)%len(ways)]
		equal(t, "with nothing to hide", w.relay(t, false, first).out, first)
		r := w.relay(t, true, first)
		if r.last().Again {
			r = w.relay(t, true, first, second)
		} else if !strings.Contains(first, "_") && !strings.Contains(first, `\u`) {
			equal(t, "with no hidden call", r.out, first)
		}
		for _, raw := range []string{r.seen, r.last().Raw} {
			equal(t, "is JSON: "+raw, raw == "" || gjson.Valid(raw), true)
		}
	})
}
