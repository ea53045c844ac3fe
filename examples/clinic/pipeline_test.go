//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
)

var roles = []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, agentworker.Role}

// TestMain makes the test's own binary the worker that its first argument names,
// which spares building four programs.
func TestMain(m *testing.M) {
	for _, role := range roles {
		if len(os.Args) > 1 && os.Args[1] == role.Name {
			os.Args = slices.Delete(os.Args, 1, 2)
			app.Main(role)
			return
		}
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pipeline is Echo as four processes, on the example's configuration.
type pipeline struct {
	*client.Client
	t       *testing.T
	bus     *bus.Bus
	redis   *redis.Client
	group   *procs.Group
	agent   *procs.Process
	current atomic.Pointer[visit]
}

// startPipeline replaces the stand-in with model, if that is set.
func startPipeline(t *testing.T, model string) *pipeline {
	p := &pipeline{t: t, group: &procs.Group{Dir: t.TempDir()}}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.current.Load().ServeHTTP(w, r) }))
	t.Cleanup(site.Close)
	t.Setenv("CLINIC_URL", site.URL)
	example, err := os.ReadFile("echo.yaml")
	must(t, err)
	if model != "" {
		example = regexp.MustCompile(`(?m)^    model: .*$`).ReplaceAllLiteral(example, []byte("    model: "+model))
	}
	config := filepath.Join(p.group.Dir, "echo.yaml")
	must(t, os.WriteFile(config, append(example, "claim_ttl: 100ms\n"...), 0o600))

	natsURL, redisURL := servers.NATS(t), servers.Redis(t)
	t.Cleanup(func() {
		if p.group.Close(); t.Failed() {
			t.Log(p.logged())
		}
	})
	for _, role := range roles { // the agent-worker is the last
		p.agent, err = p.group.Start(t.Context(), role.Name, `"msg":"ready"`, os.Args[0], role.Name,
			"--config", config, "--nats", natsURL, "--redis", redisURL, "--table", "none", "--log-level", "debug")
		must(t, err)
	}
	p.redis = redis.NewClient(&redis.Options{Addr: strings.TrimPrefix(redisURL, "redis://")})
	t.Cleanup(func() { p.redis.Close() })
	conn := servers.Connect(t, natsURL)
	p.bus, err = bus.New(conn, "", bus.Limits{})
	must(t, err)
	p.Client, err = client.New(conn, client.Config{})
	must(t, err)
	return p
}

// replaceAgent sends SIGKILL, and starts another.
func (p *pipeline) replaceAgent() {
	p.agent.Kill()
	if err := p.agent.Start(p.t.Context()); err != nil {
		p.t.Error(err)
	}
}

// hurry wakes the agent until ctx ends, to save the test the wait for each sweep.
func (p *pipeline) hurry(ctx context.Context, record string) {
	for tick := time.Tick(25 * time.Millisecond); ctx.Err() == nil; <-tick {
		p.bus.Wake(string(core.PartAgent), record, bus.Cause{})
	}
}

func (p *pipeline) logged() (text string) {
	for _, process := range p.group.Processes() {
		text += string(process.Log())
	}
	return text
}

// stored returns all that Redis holds under a record's keys.
func (p *pipeline) stored(t *testing.T, record string) (text string) {
	keys, err := p.redis.Keys(t.Context(), "*"+record+"*").Result()
	must(t, err)
	for _, key := range keys {
		read := map[string][]any{"hash": {"hvals", key}, "list": {"lrange", key, 0, -1}, "string": {"get", key}}[p.redis.Type(t.Context(), key).Val()]
		if read != nil {
			text += fmt.Sprintln(p.redis.Do(t.Context(), read...).Val())
		}
	}
	return text
}

// streamed returns a record's commands, events and rejected payloads in JetStream.
func (p *pipeline) streamed(t *testing.T, record string) (text string) {
	js, err := jetstream.New(p.bus.Conn)
	must(t, err)
	names := js.StreamNames(t.Context())
	for name := range names.Name() {
		stream, err := js.Stream(t.Context(), name)
		must(t, err)
		info, err := stream.Info(t.Context(), jetstream.WithSubjectFilter(">"))
		must(t, err)
		for subject := range info.State.Subjects {
			for seq := uint64(1); slices.Contains(strings.Split(subject, "."), record); {
				m, err := stream.GetMsg(t.Context(), seq, jetstream.WithGetMsgSubject(subject))
				if errors.Is(err, jetstream.ErrMsgNotFound) {
					break
				}
				must(t, err)
				text, seq = text+fmt.Sprintln(m.Header, string(m.Data)), m.Sequence+1
			}
		}
	}
	must(t, names.Err())
	return text
}
