package app_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

// agentPipeline is every role once, on NATS and Redis.
type agentPipeline struct {
	*client.Client
	t       testing.TB
	ctx     context.Context
	updates *client.Subscription
	deltas  []string
	records int
}

func (p *agentPipeline) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func startAgent(t testing.TB, agent string, own ...tool.Tool) *agentPipeline {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	p := &agentPipeline{t: t, ctx: ctx}
	config, err := agentConfig(t, agent)
	p.must(err)
	config.NATS, config.Redis = servers.NATS(t), servers.Redis(t)
	node := &app.Node{Config: config, Log: zap.NewNop()}
	node.Store, err = config.OpenRedis(ctx, node.Log)
	p.must(err)
	node.Bus, err = config.OpenBus(ctx, node.Log, "")
	p.must(err)
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- node.Run(ctx, []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, agentworker.With(own...)}, func() { close(ready) })
	}()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { <-ended; node.Bus.Conn.Close(); node.Store.Close() })
	p.Client, err = client.New(servers.Connect(t, config.NATS), client.Config{})
	p.must(err)
	p.updates, err = p.Subscribe("*")
	p.must(err)
	t.Cleanup(func() { p.updates.Close() })
	return p
}

// scriptedModel is the setting for a model that follows script.
func scriptedModel(t testing.TB, script llmtest.Script) string {
	return "model: {provider: openai, model: m, base_url: '" + llmtest.OpenAI(t, script).URL + "'}"
}

func (p *agentPipeline) send(record, format string, args ...any) {
	p.t.Helper()
	var command events.Command
	p.must(json.Unmarshal(fmt.Appendf(nil, format, args...), &command))
	p.must(p.Send(p.ctx, record, command))
}

// await returns the next event of a type.
func (p *agentPipeline) await(kind string) events.Event {
	p.t.Helper()
	for {
		update, err := p.updates.Next(p.ctx)
		switch p.must(err); {
		case update.Delta != nil:
			p.deltas = append(p.deltas, update.Delta.Text)
		case update.Event.Type == kind:
			return *update.Event
		case update.Event.Type == events.RunFailed || update.Event.Type == events.CommandRejected:
			p.t.Fatalf("%s: %s", update.Event.Type, update.Event.Data)
		}
	}
}

// askMany asks for a reply in n new records, and waits for an event of each.
func (p *agentPipeline) askMany(n int, kind string) time.Duration {
	began := time.Now()
	for range n {
		p.records++
		p.send(fmt.Sprint("r", p.records), `{"text":"Hello","reply":true}`)
	}
	for range n {
		p.await(kind)
	}
	return time.Since(began)
}

func TestAReplyWithNoModelSaysHowToSetOne(t *testing.T) {
	t.Parallel()
	p := startAgent(t, "{}")
	p.send("chat", `{"text":"Hello","reply":true}`)
	if got, _ := events.DataOf[events.RunFailure](p.await(events.RunFailed)); got.Code != "no_model" || !strings.Contains(got.Error, "set agents.default.model") {
		t.Errorf("got %+v", got)
	}
}

func TestAnOldFactComesBackByDefault(t *testing.T) {
	t.Parallel()
	const fact = "I am allergic to penicillin."
	p := startAgent(t, "{"+scriptedModel(t, func(r llmtest.Request) llmtest.Reply {
		if r.Last().Role == "tool" {
			return llmtest.Reply{Text: r.Last().Text}
		}
		return llmtest.Reply{Text: fmt.Sprint("in the context: ", strings.Contains(r.Body, fact)), Calls: []llmtest.Call{{Name: "search", Arguments: `{"query":"allergic"}`}}}
	})+"}")
	p.send("chat", `{"type":"configure","options":{"capacity":4,"summary":false}}`)
	p.send("chat", `{"text":%q}`, fact)
	for hour := range 12 {
		p.send("chat", `{"text":"Is the appointment at %d o'clock still free?"}`, hour+1)
	}
	p.send("chat", `{"text":"Is penicillin safe for me?","reply":true}`)
	got, _ := events.DataOf[events.RunResult](p.await(events.RunFinished))
	plain, err := p.Context(p.ctx, "chat", events.Query{})
	p.must(err)
	if !strings.HasPrefix(strings.Join(p.deltas, ""), "in the context: true") || !strings.Contains(got.Text, fact) || plain.Messages[0].N == 1 {
		t.Errorf("streamed %q; the window begins at %d", p.deltas, plain.Messages[0].N)
	}
}

// The run has repeated the message in a finished call, an open question and a
// call in flight, whose result repeats it after the erasure.
func TestErasingDuringARunLeavesTheTextNowhere(t *testing.T) {
	t.Parallel()
	const private = "ZQ-77-private"
	arguments, filing, erased := `{"number":"`+private+`"}`, make(chan struct{}), make(chan struct{})
	note := tool.Tool{Name: "note", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
		return tool.Text("noted " + string(call.Arguments)), nil
	}}
	file := tool.Tool{Name: "file", Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
		filing <- struct{}{}
		<-erased
		return note.Run(ctx, call)
	}}
	p := startAgent(t, "{tools: [note, file, elicit_selection], "+scriptedModel(t, func(r llmtest.Request) llmtest.Reply {
		switch r.Last().Name {
		case "":
			return llmtest.Reply{Text: "Noting " + private, Calls: []llmtest.Call{{Name: "note", Arguments: arguments}}}
		case "note":
			return llmtest.Reply{Calls: []llmtest.Call{
				{Name: "file", Arguments: arguments},
				{Name: "elicit_selection", Arguments: `{"component":"pills","text":"Is it ` + private + `?","options":["a"]}`},
			}}
		}
		return llmtest.Reply{Text: r.Body}
	})+"}", note, file)

	for _, target := range []string{"old", "request", "record"} {
		texts := map[string]string{"old": "My number is " + private, "request": "File my number"}
		if target == "request" {
			texts["old"], texts["request"] = texts["request"], texts["old"]
		}
		p.send(target, `{"id":"old","text":%q}`, texts["old"])
		p.send(target, `{"id":"request","text":%q,"reply":true}`, texts["request"])
		p.await(events.ElicitationRequested)
		<-filing
		if target == "record" {
			p.send(target, `{"type":"delete"}`)
			p.await(events.RecordDeleted)
			erased <- struct{}{}
		} else {
			p.send(target, `{"type":"remove","message":%q}`, target)
			p.await(events.MessageRemoved)
			erased <- struct{}{}
			p.await(events.RunFinished)
		}
		p.send(target, `{"type":"cancel"}`)
		last := p.await(events.CancelAccepted)

		described, err1 := p.Record(p.ctx, target)
		messages, err2 := p.Messages(p.ctx, target, events.Query{})
		found, err3 := p.Search(p.ctx, target, private, 10)
		p.must(errors.Join(err1, err2, err3))
		places := []any{described, messages, found}
		if err := p.Follow(p.ctx, target, 0, func(e events.Event) error {
			if places = append(places, e); e.Seq == last.Seq {
				return io.EOF
			}
			return nil
		}); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		for _, place := range places {
			if data, _ := json.Marshal(place); strings.Contains(string(data), private) {
				t.Errorf("%s: the text is in %s", target, data)
			}
		}
	}
}

func TestLiveRun(t *testing.T) {
	url := os.Getenv("ECHO_TEST_MODEL_URL")
	if url == "" {
		t.Skip("needs a real model: set ECHO_TEST_MODEL_URL and ECHO_TEST_MODEL")
	}
	p := startAgent(t, fmt.Sprintf("{tools: [], model: {provider: openai, base_url: %q, model: %q, extra_body: {temperature: 0, max_tokens: 60}}}", url, os.Getenv("ECHO_TEST_MODEL")))
	p.send("chat", `{"text":"What is the capital of France?","reply":true}`)
	got, _ := events.DataOf[events.RunResult](p.await(events.RunFinished))
	t.Logf("%d pieces: %q; usage %+v", len(p.deltas), got.Text, got.Usage)
	if len(p.deltas) < 2 || strings.Join(p.deltas, "") != got.Text || !strings.Contains(got.Text, "Paris") {
		t.Errorf("streamed %q", p.deltas)
	}
}

// BenchmarkOverlappingRuns compares 200 runs at once with one, on one worker and
// a model that takes a second. One after another they would take 200 times as long.
func BenchmarkOverlappingRuns(b *testing.B) {
	p := startAgent(b, "{"+scriptedModel(b, func(llmtest.Request) llmtest.Reply {
		thought := make(chan struct{})
		time.AfterFunc(time.Second, func() { close(thought) })
		return llmtest.Reply{Text: "Hello to you.", Wait: thought}
	})+"}")
	p.askMany(1, events.RunFinished)
	var one, many time.Duration
	for b.Loop() {
		one, many = one+p.askMany(1, events.RunFinished), many+p.askMany(200, events.RunFinished)
	}
	b.ReportMetric(many.Seconds()/one.Seconds(), "200-runs/1-run")
}

// BenchmarkOpenQuestions reports the goroutines that are left in the agent's code
// while 1,000 questions are open, and all those that the process has gained.
func BenchmarkOpenQuestions(b *testing.B) {
	p := startAgent(b, "{tools: [elicit_selection], "+scriptedModel(b, llmtest.Replies(llmtest.Reply{Calls: []llmtest.Call{
		{Name: "elicit_selection", Arguments: `{"component":"pills","text":"Which?","options":["a","b"]}`},
	}}))+"}")
	p.askMany(1, events.ElicitationRequested)
	before := runtime.NumGoroutine()
	for b.Loop() {
		for range 10 {
			p.askMany(100, events.ElicitationRequested)
		}
	}
	// The last steps have published their questions, but may not have returned yet.
	stacks, frames := make([]byte, 64<<20), -1
	for tick, tries := time.Tick(100*time.Millisecond), 0; frames != 0 && tries < 100; tries++ {
		<-tick
		frames = strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "internal/agent.")
	}
	b.ReportMetric(float64(frames), "agent-frames")
	b.ReportMetric(float64(runtime.NumGoroutine()-before), "goroutines-gained")
}
