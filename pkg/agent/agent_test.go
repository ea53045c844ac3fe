//go:build unix

package agent_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/agent"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

// asWorker in the environment makes the test's binary a user's agent-worker.
const asWorker = "BE_THE_WORKER"

func TestMain(m *testing.M) {
	if os.Getenv(asWorker) == "" {
		os.Exit(m.Run())
	}
	agent.Serve(tool.New("double", "Double a number.", func(_ context.Context, _ tool.Call, a struct {
		N int `json:"n"`
	}) (tool.Result, error) {
		return tool.JSON(map[string]int{"double": 2 * a.N})
	}))
}

func TestServeRunsOwnToolsUntilASignal(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	config := app.Config{NATS: servers.NATS(t), Redis: servers.Redis(t)}
	config.Table.Dir, config.Streams.Partitions = "none", 1
	model := llmtest.OpenAI(t, func(r llmtest.Request) llmtest.Reply {
		if r.Last().Role == "tool" {
			return llmtest.Reply{Text: r.Last().Text}
		}
		return llmtest.Reply{Calls: []llmtest.Call{{Name: "double", Arguments: `{"n":21}`}}}
	})
	file := filepath.Join(t.TempDir(), "echo.yaml")
	must(os.WriteFile(file, fmt.Appendf(nil, "agents: {default: {model: {provider: openai, model: m, base_url: %q}}}", model.URL), 0o600))

	var roles sync.WaitGroup
	defer roles.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for _, role := range []app.Role{ingest.Role, topicworker.Role} {
		roles.Go(func() {
			if err := app.Serve(ctx, config, role); err != nil {
				t.Error(err)
			}
		})
	}
	worker := exec.CommandContext(ctx, os.Args[0], "--config", file, "--nats", config.NATS, "--redis", config.Redis, "--table", "none")
	worker.Env, worker.Stderr = append(os.Environ(), asWorker+"=1"), os.Stderr
	must(worker.Start())

	echo, err := client.New(servers.Connect(t, config.NATS), client.Config{})
	must(err)
	must(procs.Until(ctx, func() error { // the stream may not be there yet
		return echo.Send(ctx, "r", events.Command{Message: events.Message{ID: "m", Text: "Twice 21?", Reply: true}})
	}))
	var end events.Event
	err = echo.Follow(ctx, "r", 0, func(e events.Event) error {
		if end = e; e.Type == events.RunFinished || e.Type == events.RunFailed {
			return io.EOF
		}
		return nil
	})
	if got, _ := events.DataOf[struct{ Text string }](end); got.Text != `{"double":42}` {
		t.Errorf("the run ended in %s %s: %v", end.Type, end.Data, err)
	}
	must(worker.Process.Signal(os.Interrupt))
	must(worker.Wait())
}
