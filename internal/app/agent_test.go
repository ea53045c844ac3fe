package app_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

func agentConfig(t testing.TB, agent string) (app.Config, error) {
	path := filepath.Join(t.TempDir(), "echo.yaml")
	if err := os.WriteFile(path, []byte("agents: {default: "+agent+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	load := app.Flags(set)
	if err := set.Parse([]string{"--config", path}); err != nil {
		t.Fatal(err)
	}
	return load()
}

func TestAgentConfiguration(t *testing.T) {
	own := tool.New("clock", "", func(context.Context, tool.Call, struct{}) (tool.Result, error) { return tool.Result{}, nil })
	for agent, want := range map[string]string{
		`{}`:                           "[recall search clock]",
		`{tools: []}`:                  "[]",
		`{tools: [clock, elicit_otp]}`: "[clock elicit_otp]",
		`{tools: [book]}`:              `agents.default.tools: this program has no tool "book"`,
		`{tools: [clock, clock]}`:      "two tools are named clock",
		`{max_steps: 0}`:               "max_steps 0",
		`{max_steps: -1}`:              "max_steps -1",
		`{off_topic: ignore}`:          "want answer or refuse",
		`{question_timeout: 48h}`:      "at most 12h",
		`{persona: {name: x}}`:         `unknown key "name"`,
		`{model: {provider: other}}`:   "agents.default: model: provider",
		`{mcp: {a: {transport: sse}}}`: "mcp.a: url",
	} {
		var names []string
		config, err := agentConfig(t, agent)
		if err == nil {
			opened, openErr := config.OpenAgent("default", nil, zap.NewNop(), own)
			if err = openErr; err == nil {
				offers, _ := opened.Offers(t.Context(), nil)
				for _, offer := range offers {
					names = append(names, offer.Name)
				}
			}
		}
		if got := fmt.Sprint(err); err == nil && fmt.Sprint(names) != want || err != nil && (want[0] == '[' || !strings.Contains(got, want)) {
			t.Errorf("%s: got %v, %v; want %s", agent, names, err, want)
		}
	}
}

// agentPipeline runs every role once, on NATS and Redis, and returns a function
// that asks for a reply in n new records and waits for an event of each.
func agentPipeline(b *testing.B, script llmtest.Script) func(n int, kind string) time.Duration {
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	config, err := agentConfig(b, "{tools: [elicit_selection], model: {provider: openai, model: m, base_url: '"+llmtest.OpenAI(b, script).URL+"'}}")
	must(err)
	config.NATS, config.Redis = servers.NATS(b), servers.Redis(b)
	node := &app.Node{Config: config, Log: zap.NewNop()}
	node.Store, err = config.OpenRedis(b.Context(), node.Log)
	must(err)
	node.Bus, err = config.OpenBus(b.Context(), node.Log, "")
	must(err)
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- node.Run(b.Context(), []app.Role{app.Ingest, app.TopicWorker, app.ArchiveWorker, app.AgentWorker}, func() { close(ready) })
	}()
	select {
	case <-ready:
	case err := <-ended:
		b.Fatal(err)
	}
	b.Cleanup(func() { <-ended; node.Bus.Conn.Close(); node.Store.Close() })
	c, err := client.New(servers.Connect(b, config.NATS), client.Config{})
	must(err)

	records := 0
	return func(n int, kind string) time.Duration {
		ctx, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
		defer cancel()
		updates, err := c.Subscribe("*")
		must(err)
		defer updates.Close()
		began := time.Now()
		for range n {
			records++
			must(c.Send(ctx, fmt.Sprint("r", records), events.Command{Message: events.Message{Text: "Hello", Reply: true}}))
		}
		for n > 0 {
			update, err := updates.Next(ctx)
			if must(err); update.Event != nil && update.Event.Type == kind {
				n--
			}
		}
		return time.Since(began)
	}
}

// BenchmarkOverlappingRuns compares 200 runs at once with one, on one worker and
// a model that takes a second. One after another they would take 200 times as long.
func BenchmarkOverlappingRuns(b *testing.B) {
	ask := agentPipeline(b, func(llmtest.Request) llmtest.Reply {
		thought := make(chan struct{})
		time.AfterFunc(time.Second, func() { close(thought) })
		return llmtest.Reply{Text: "Hello to you.", Wait: thought}
	})
	ask(1, events.RunFinished)
	var one, many time.Duration
	for b.Loop() {
		one, many = one+ask(1, events.RunFinished), many+ask(200, events.RunFinished)
	}
	b.ReportMetric(many.Seconds()/one.Seconds(), "200-runs/1-run")
}

// BenchmarkOpenQuestions reports the goroutines that are left in the agent's code
// while 1,000 questions are open, and all those that the process has gained.
func BenchmarkOpenQuestions(b *testing.B) {
	ask := agentPipeline(b, llmtest.Replies(llmtest.Reply{Calls: []llmtest.Call{
		{Name: "elicit_selection", Arguments: `{"component":"pills","text":"Which?","options":["a","b"]}`},
	}}))
	ask(1, events.ElicitationRequested)
	before := runtime.NumGoroutine()
	for b.Loop() {
		for range 10 {
			ask(100, events.ElicitationRequested)
		}
	}
	time.Sleep(time.Second) // the last steps release their claims
	stacks := make([]byte, 64<<20)
	b.ReportMetric(float64(strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "internal/loop.")), "agent-frames")
	b.ReportMetric(float64(runtime.NumGoroutine()-before), "goroutines-gained")
}
