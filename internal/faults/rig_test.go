//go:build unix

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/pkg/client"
)

// The roles, by the names of their programs.
const (
	ingest        = "ingest"
	topicWorker   = "topic-worker"
	archiveWorker = "archive-worker"
	agentWorker   = "agent-worker"
	gateway       = "gateway"
)

const (
	replicas = 2
	claimTTL = time.Second
	// defaultPatience is how long anything may make no progress before it is stuck.
	defaultPatience = 90 * time.Second
	password        = "hunter-7c1e9b"
)

type (
	process   = procs.Process
	processes = []*process
)

var bin = flag.String("bin", "", "a `folder` to build the programs in, and keep them for the next run")

var build = sync.OnceValue(func() error {
	return procs.Build(context.Background(), *bin, nil, ingest, topicWorker, archiveWorker, agentWorker, gateway, "./testdata/broken")
})

func TestMain(m *testing.M) {
	flag.Parse()
	if *bin == "" {
		var err error
		if *bin, err = os.MkdirTemp("", "echo-programs-"); err != nil {
			panic(err)
		}
		defer os.RemoveAll(*bin)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A setup says what a rig runs on. The zero value is one NATS and one Redis.
type setup struct {
	nats  procs.NATSOptions
	redis procs.RedisOptions
	// secure puts passwords and TLS on both services.
	secure bool
	// broken names the safeguard that the workers lack, if any.
	broken string
	// memoryMB, if set, caps each worker's data.
	memoryMB int
	// commandsMB, if set, bounds the command streams.
	commandsMB int
	partitions int
	patience   time.Duration
}

// A rig is the services, and the pipelines that run on them.
type rig struct {
	setup
	t     *testing.T
	ctx   context.Context
	group *procs.Group
	table string
	// leg counts those of a long run, from 0.
	leg uint64

	natsNodes, redisNodes *procs.Service
	// Workers and senders reach the services by way of the proxies, at these URLs.
	natsProxy, redisProxy *proxy
	natsURL, redisURL     string
	// js has no proxy before it.
	js jetstream.JetStream

	model     *model
	pipelines []*pipeline
	// intake is held for reading by each send, and for writing to stop them all.
	intake sync.RWMutex
	// restarts is held for reading while processes come back, and for writing while a
	// stream is deleted. NATS breaks a stream that a starting worker creates just then.
	restarts sync.RWMutex
}

// A pipeline is two replicas of each role, under one prefix.
type pipeline struct {
	*rig
	prefix  string
	workers map[string][]*procs.Process
	conn    *nats.Conn
	client  *client.Client
	*observer

	talksMu sync.Mutex
	talks   []*talk
}

// newRig starts the services. If the test fails, their data and all logs are kept.
func newRig(t *testing.T, s setup) *rig {
	if testing.Short() {
		t.Skip("starts real processes: run it without -short")
	}
	if s.redis.Program == "" {
		s.redis.Program = "redis-server"
	}
	if s.redis.Fsync == "" {
		s.redis.Fsync = "no" // enough for a process that is killed
	}
	if s.patience == 0 {
		s.patience = defaultPatience
	}
	testenv.Program(t, "nats-server")
	testenv.Program(t, s.redis.Program)
	r := &rig{setup: s, t: t, ctx: t.Context(), table: embeddingtest.Dir(t)}
	must(t, build())

	dir, err := os.MkdirTemp("", "echo-faults-")
	must(t, err)
	r.group = &procs.Group{Dir: dir}
	t.Cleanup(func() {
		if r.group.Close(); t.Failed() {
			t.Logf("logs and data are in %s", dir)
		} else {
			os.RemoveAll(dir)
		}
	})
	r.startServices()
	r.js, err = jetstream.New(r.dial(r.natsNodes.URL))
	must(t, err)
	r.model = newModel(t)
	t.Cleanup(r.group.Close) // before the model's servers, which wait for their clients
	return r
}

func (r *rig) startServices() {
	ctx := r.bounded()
	var err error
	if r.secure {
		r.nats.TLS, err = procs.NewCertificates(r.group.Dir)
		must(r.t, err)
		r.redis.TLS, r.nats.Password, r.redis.Password = r.nats.TLS, password, password
	}
	r.natsProxy, r.redisProxy = newProxy(r.t, r.nats.Nodes), newProxy(r.t, r.redis.Nodes)
	if r.redis.Nodes > 1 {
		r.redis.Announce = r.redisProxy.ports()
	}
	r.natsNodes, err = r.group.NATS(ctx, r.nats)
	must(r.t, err)
	r.redisNodes, err = r.group.Redis(ctx, r.redis)
	must(r.t, err)
	r.natsURL = strings.NewReplacer(r.natsProxy.serve(r.natsNodes.Addrs)...).Replace(r.natsNodes.URL)
	r.redisURL = strings.NewReplacer(r.redisProxy.serve(r.redisNodes.Addrs)...).Replace(r.redisNodes.URL)
}

// bounded returns the context of a wait for what must happen.
func (r *rig) bounded() context.Context {
	ctx, cancel := context.WithTimeout(r.ctx, defaultPatience)
	r.t.Cleanup(cancel)
	return ctx
}

// until repeats try until it succeeds, and fails the test if it never does.
func (r *rig) until(what string, try func(ctx context.Context) error) bool {
	ctx := r.bounded()
	err := procs.Until(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return try(ctx)
	})
	if err != nil {
		r.t.Errorf("%s: %v", what, err)
	}
	return err == nil
}

func (r *rig) dial(url string) *nats.Conn {
	options := []nats.Option{
		nats.MaxReconnects(-1), nats.RetryOnFailedConnect(true), nats.ReconnectWait(100 * time.Millisecond),
		nats.ReconnectJitter(0, 0), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if r.secure {
		options = append(options, nats.Secure(r.nats.TLS.Client()))
	}
	conn, err := nats.Connect(url, options...)
	must(r.t, err)
	r.t.Cleanup(conn.Close)
	return conn
}

// localPipeline calls no model, and so must agree with the library.
func (r *rig) localPipeline() *pipeline {
	return r.pipeline("local", ingest, topicWorker, archiveWorker)
}

// modelPipeline asks the model about everything, and has an agent.
func (r *rig) modelPipeline() *pipeline {
	return r.pipeline("llm", ingest, topicWorker, archiveWorker, agentWorker)
}

// pipeline starts all workers at once. The judge's name is also their prefix.
func (r *rig) pipeline(judge string, roles ...string) *pipeline {
	p := &pipeline{rig: r, prefix: judge, workers: map[string][]*procs.Process{}}
	ctx := r.bounded()
	var starting errgroup.Group
	for _, role := range roles {
		p.workers[role] = make([]*procs.Process, replicas)
		started := p.workers[role]
		for i := range started {
			name := fmt.Sprint(judge, "-", role, "-", i)
			command := p.command(role, name, nil)
			starting.Go(func() (err error) {
				started[i], err = r.group.Start(ctx, name, procs.EchoReady, command...)
				return err
			})
		}
	}
	must(r.t, starting.Wait())
	var err error
	p.conn = r.dial(r.natsURL)
	p.client, err = client.New(p.conn, client.Config{Prefix: p.prefix})
	must(r.t, err)
	p.observer = observe(p)
	r.pipelines = append(r.pipelines, p)
	return p
}

// command writes a program's configuration, with more keys if there are any. Its name is its
// key, by which the model and the tools know who calls.
func (p *pipeline) command(role, name string, more object) []string {
	provider := object{"provider": "openai", "base_url": p.model.url, "model": "scripted", "api_key": name, "timeout": "5m"}
	config := object{
		"nats": p.natsURL, "redis": p.redisURL, "prefix": p.prefix, "judge": p.prefix, "claim_ttl": claimTTL.String(),
		"table": object{"dir": p.table}, "log": object{"format": "json"}, "grace": "2s",
		"streams": object{"replicas": p.nats.Nodes, "commands_mb": p.commandsMB, "partitions": p.partitions},
		"synapse": provider,
		"agents": object{"default": object{
			"model": provider, "tools": []string{"elicit_selection"},
			"mcp": object{"shop": object{
				"transport": "streamable_http", "url": p.model.toolsURL, "timeout": "5m", "headers": object{"Authorization": "Bearer " + name},
			}},
		}},
	}
	maps.Copy(config, more)
	var command []string
	if p.memoryMB > 0 {
		command = []string{"sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$@"`, p.memoryMB<<10), "sh"}
	}
	if p.secure {
		config["nats_auth"] = object{"ca": p.nats.TLS.CA}
		command = append(command, "env", "SSL_CERT_FILE="+p.redis.TLS.CA)
	}
	if p.broken != "" {
		command = append(command, filepath.Join(*bin, "broken"), p.broken, role)
	} else {
		command = append(command, filepath.Join(*bin, role))
	}
	path := filepath.Join(p.group.Dir, name+".yaml")
	data, err := json.Marshal(config)
	must(p.t, err)
	must(p.t, os.WriteFile(path, data, 0o600))
	return append(command, "--config", path)
}

func (p *pipeline) stream(kind string) string { return strings.ToUpper(p.prefix) + "_" + kind }

func (r *rig) process(name string) *procs.Process {
	for _, process := range r.group.Processes() {
		if process.Name == name {
			return process
		}
	}
	panic("no process " + name)
}

// start brings back processes that were stopped.
func (r *rig) start(processes ...*procs.Process) {
	r.restarts.RLock()
	defer r.restarts.RUnlock()
	ctx := r.bounded()
	var starting errgroup.Group
	for _, process := range processes {
		starting.Go(func() error { return process.Start(ctx) })
	}
	if err := starting.Wait(); err != nil {
		r.t.Error(err)
	}
}

// checkProcesses demands that none has crashed, and that no worker has logged an
// error, the password or an erased text.
func (r *rig) checkProcesses() {
	for _, process := range r.group.Processes() {
		if err := process.Crashed(); err != nil {
			r.t.Error(err)
		}
		for line := range bytes.Lines(process.Log()) {
			if bytes.Contains(line, []byte(`"level":"error"`)) || bytes.Contains(line, []byte(password)) || secretWord.Match(line) {
				r.t.Errorf("%s logged %.600s", process.Name, line)
				break
			}
		}
	}
}
