package reply_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/proxy/reply"
	"github.com/echo/echo/pkg/events"
)

func replace(old, with string) func(string) string {
	return func(stream string) string { return strings.ReplaceAll(stream, old, with) }
}

// habits are ways in which servers write the same stream.
var habits = map[string]func(string) string{
	"CRLF":                 replace("\n", "\r\n"),
	"no space":             replace("data: ", "data:"),
	"comments":             replace("\n\n", "\n: inside\n\n: between\n\n\n"),
	"ids":                  replace("\n\n", "\nid: 7\nretry: 100\n\n"),
	"unknown events":       replace("\n\n", "\n\nevent: news\ndata: {\"type\":\"news\", \"n\":1.0}\n\ndata: alive\n\n"),
	"many lines of data":   replace("data: {", "data: {\ndata:\ndata: "),
	"no empty lines":       replace("\n\n", "\n"),
	"no last empty line":   func(s string) string { return strings.TrimSuffix(s, "\n") },
	"no last line end":     strings.TrimSpace,
	"no [DONE]":            replace("data: [DONE]\n\n", ""),
	"no [DONE] nor an end": func(s string) string { return strings.TrimSpace(replace("data: [DONE]\n\n", "")(s)) },
	"always [DONE]":        func(s string) string { return strings.TrimSuffix(s, sse("[DONE]")) + sse("[DONE]") },
	"a byte order mark":    func(s string) string { return "\uFEFF" + s },
}

func TestEachServersHabitsAreKept(t *testing.T) {
	eachStream(t, func(t *testing.T, w way) {
		answers := w.answers(t, llmtest.Reply{Text: "Wait. ", Calls: []llmtest.Call{recall}}, llmtest.Reply{Text: "Red.", Calls: []llmtest.Call{weather}})
		for name, habit := range habits {
			t.Run(name, func(t *testing.T) {
				r := w.relay(t, true, habit(answers[1]))
				equal(t, "output", r.out, habit(answers[1]))
				equal(t, "seen", w.describe(t, r.seen), "Red."+weatherCall)

				r = w.relay(t, true, habit(answers[0]), habit(answers[1]))
				client := w.relay(t, false, r.out)
				equal(t, "spliced", w.describe(t, client.seen), "Wait. Red."+weatherCall)
				equal(t, "usage", client.last().Usage.Output, 2*llmtest.OutputTokens)
				equal(t, "has several ends", strings.Count(r.out, "[DONE]") > 1, false)
			})
		}
	})
}

func TestTheBytesCountForMoreThanTheContentType(t *testing.T) {
	eachStream(t, func(t *testing.T, w way) {
		for _, ways := range [][2]way{{w, w.whole()}, {w.whole(), w}} {
			answer := ways[0].answers(t, llmtest.Reply{Text: "Red."})[0]
			r := ways[1].relay(t, true, answer)
			equal(t, "output", r.out, answer)
			equal(t, "seen", w.describe(t, r.seen), "Red.")
		}
	})
}

// A pacedReader gives one piece at a time, and calls before with the number it has given.
type pacedReader struct {
	pieces []string
	given  int
	rest   string
	before func(given int)
}

func (r *pacedReader) Read(p []byte) (int, error) {
	if r.rest == "" {
		r.before(r.given)
		if r.given == len(r.pieces) {
			return 0, io.EOF
		}
		r.rest = r.pieces[r.given]
		r.given++
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func eventsOf(stream string) []string {
	pieces := strings.SplitAfter(stream, "\n\n")
	return pieces[:len(pieces)-1]
}

func TestOnlyTheVeryEndWaits(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		answer := w.answers(t, llmtest.Reply{Reasoning: "Hm.", Text: `It is "}" so.`, Calls: []llmtest.Call{weather}})[0]
		pieces := []string{answer}
		switch w.framing {
		case "sse":
			pieces = eventsOf(": hello\n\n" + answer)
		case "array":
			pieces = strings.Split(strings.ReplaceAll(answer, "}\n", "}|\n"), "|")
		}
		prompt := len(pieces) - 1
		if w == gemini { // its stream has no last event
			prompt++
		}
		var out strings.Builder
		body := &pacedReader{pieces: pieces, before: func(given int) {
			equal(t, "before a read", out.String(), strings.Join(pieces[:min(given, prompt)], ""))
		}}
		_, err := reply.NewRelay(w.format, &out, true).Round(w.contentType(), body)
		equal(t, "error", err, nil)
		equal(t, "before Close", out.String(), strings.Join(pieces[:prompt], ""))
	})
}

func TestHugeEvents(t *testing.T) {
	const mebibyte = 1 << 20
	start, end := `data: {"choices":[{"delta":{"content":"Hi"},"padding":"`, `","finish_reason":"stop"}]}`+"\n\n"
	for size, want := range map[int]string{64 * mebibyte: "Hi", 66 * mebibyte: ""} {
		answer := start + strings.Repeat("x", size-len(start+end)) + end + sse("[DONE]")
		var out strings.Builder
		relay := reply.NewRelay(events.FormatOpenAI, &out, true)
		_, err := relay.Round(chat.contentType(), strings.NewReader(answer))
		equal(t, "errors", fmt.Sprint(err, relay.Close()), "<nil> <nil>")
		equal(t, "keeps the bytes", out.String() == answer, true)
		equal(t, "seen", chat.describe(t, relay.Seen()), want)
	}
}

func TestDeepJSONIsNotRead(t *testing.T) {
	answer := `{"choices":` + strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20) + "}"
	eachStream(t, func(t *testing.T, w way) {
		var out strings.Builder
		relay := reply.NewRelay(w.format, &out, true)
		_, err := relay.Round("application/json", strings.NewReader(answer))
		equal(t, "result", fmt.Sprint(err, relay.Close(), out.String() == answer), "<nil> <nil> true")
	})
}

func liveBytes() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAnOpenStreamIsSmallAfterALargeEvent(t *testing.T) {
	const streams, limit = 200, 16 << 10
	eachStream(t, func(t *testing.T, w way) {
		large := sse(`{"type":"news","text":"` + strings.Repeat("x", 100<<10) + `"}`)
		pieces := append([]string{large}, eventsOf(w.answers(t, llmtest.Reply{Text: strings.Repeat("word ", 200), Cut: true})[0])...)
		var open, ended sync.WaitGroup
		release := make(chan struct{})
		before := liveBytes()
		for range streams {
			open.Add(1)
			body := &pacedReader{pieces: pieces, before: func(given int) {
				if given == len(pieces) {
					open.Done()
					<-release
				}
			}}
			ended.Go(func() { _, _ = reply.NewRelay(w.format, io.Discard, true).Round(w.contentType(), body) })
		}
		open.Wait()
		each := (liveBytes() - before) / streams
		close(release)
		ended.Wait()
		t.Logf("an open stream holds %d bytes", each)
		equal(t, "is over the limit", each > limit, false)
	})
}

func BenchmarkEvent(b *testing.B) {
	for _, w := range []way{chat, responses, anthropic, gemini} {
		b.Run(w.format, func(b *testing.B) {
			answer := w.answers(b, llmtest.Reply{Text: strings.Repeat("word ", 1000)})[0]
			for b.Loop() {
				relay := reply.NewRelay(w.format, io.Discard, true)
				_, _ = relay.Round(w.contentType(), strings.NewReader(answer))
				_, _ = relay.Seen(), relay.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(dataOf(answer))), "ns/event")
		})
	}
}
