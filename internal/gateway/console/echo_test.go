package console_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/app/up"
	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/gateway"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// echo is what echoctl up runs. Started again, it has the same address and data.
type echo struct {
	config app.Config
	table  *embedding.Table
	tools  []tool.Tool

	t        *testing.T
	dir, url string
	client   *client.Client
	stop     func()
}

func (e *echo) start(t *testing.T) *echo {
	e.t, e.dir = t, cmp.Or(e.dir, t.TempDir())
	e.config.HTTP = cmp.Or(strings.TrimPrefix(e.url, "http://"), "127.0.0.1:0")
	ctx, cancel := context.WithCancel(t.Context())
	ready, done := make(chan string, 1), make(chan error, 1)
	gateway := gateway.With(func(url string) { e.url = url })
	go func() {
		done <- up.Run(ctx, up.Options{
			Config: e.config, Log: zap.NewNop(), Tables: embedding.Tables{Judge: e.table, Search: e.table}, Dir: e.dir, Listen: "127.0.0.1:0", Ready: func(url string) { ready <- url },
			Roles: []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, agentworker.With(e.tools...), gateway},
		})
	}()
	select {
	case err := <-done:
		cancel()
		t.Fatal(err)
	case url := <-ready:
		conn := servers.Connect(t, url)
		e.stop = sync.OnceFunc(func() {
			conn.Close()
			cancel()
			<-done
		})
		t.Cleanup(e.stop)
		var err error
		e.client, err = client.New(conn, client.Config{})
		check(t, err)
	}
	return e
}

// do sends a command, and waits until it has settled.
func (e *echo) do(record string, command events.Command) {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.t.Context(), patience)
	defer cancel()
	_, err := e.client.Do(ctx, record, command)
	check(e.t, err)
}

func (e *echo) add(record string, messages ...events.Message) {
	e.t.Helper()
	for batch := range slices.Chunk(messages, 500) {
		e.do(record, events.Command{Type: events.CommandBatch, Messages: batch})
	}
}

func (e *echo) configure(record string, options events.Options) {
	e.t.Helper()
	e.do(record, events.Command{Type: events.CommandConfigure, Options: &options})
}

func transcript(t *testing.T, path string) (messages []events.Message) {
	data, err := os.ReadFile(path)
	check(t, err)
	for line := range bytes.Lines(data) {
		var m events.Message
		check(t, json.Unmarshal(line, &m))
		messages = append(messages, m)
	}
	return messages
}

// withModel gives the agent an OpenAI-compatible server.
func withModel(url string) app.Config {
	return app.Config{Agents: map[string]app.Agent{"default": {Model: app.AgentModel{Provider: app.Provider{Name: "openai", BaseURL: url, Model: "scripted"}}}}}
}
