package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/agent"
	"github.com/echo/echo/pkg/client"
)

// TestMain makes the test's own binary serve as the workers that it starts.
func TestMain(m *testing.M) {
	switch os.Getenv("CLINIC_ROLE") {
	case "agent-worker":
		agent.Serve()
	case "ingest":
		app.Main(app.Ingest)
	case "topic-worker":
		app.Main(app.TopicWorker)
	case "archive-worker":
		app.Main(app.ArchiveWorker)
	default:
		m.Run()
	}
}

// pipeline is Echo as four processes, on the example's configuration.
type pipeline struct {
	*client.Client
	t    *testing.T
	bus  *bus.Bus
	args []string
	log  *os.File

	mu    sync.Mutex
	agent *exec.Cmd
}

func startPipeline(t *testing.T, modelURL, clinicURL string) *pipeline {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	example, err := os.ReadFile("echo.yaml")
	must(err)
	dir, natsURL := t.TempDir(), servers.NATS(t)
	config := filepath.Join(dir, "echo.yaml")
	must(os.WriteFile(config, []byte(strings.NewReplacer(
		"{provider: gemini,", "{api_key: key, base_url: '"+modelURL+"', provider: gemini,", "http://127.0.0.1:8090", clinicURL,
	).Replace(string(example))+"claim_ttl: 100ms\n"), 0o600))

	p := &pipeline{t: t, args: []string{"--config", config, "--nats", natsURL, "--redis", servers.Redis(t), "--table", "none", "--log-level", "debug"}}
	p.log, err = os.Create(filepath.Join(dir, "log"))
	must(err)
	conn := servers.Connect(t, natsURL)
	p.bus, err = bus.New(conn, "", bus.Limits{})
	must(err)
	must(p.bus.Ensure(t.Context()))
	p.Client, err = client.New(conn, client.Config{})
	must(err)
	all := []*exec.Cmd{p.start("ingest"), p.start("topic-worker"), p.start("archive-worker")}
	p.agent = p.start("agent-worker")
	t.Cleanup(func() {
		for _, cmd := range append(all, p.agent) {
			kill(cmd)
		}
		if p.log.Close(); t.Failed() {
			t.Log(p.logged())
		}
	})
	return p
}

func (p *pipeline) start(role string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], p.args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"CLINIC_ROLE=" + role}, p.log, p.log
	if err := cmd.Start(); err != nil {
		p.t.Error(err)
	}
	return cmd
}

func kill(cmd *exec.Cmd) {
	if cmd.Process != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait() // it may have ended already
	}
}

func (p *pipeline) replaceAgent() {
	p.mu.Lock()
	defer p.mu.Unlock()
	kill(p.agent)
	p.agent = p.start("agent-worker")
}

// hurry wakes the agent until ctx ends, to save the test the wait for each sweep.
func (p *pipeline) hurry(ctx context.Context, record string) {
	for tick := time.Tick(25 * time.Millisecond); ctx.Err() == nil; <-tick {
		p.bus.Wake(string(core.PartAgent), record)
	}
}

func (p *pipeline) logged() string {
	text, _ := os.ReadFile(p.log.Name())
	return string(text)
}
