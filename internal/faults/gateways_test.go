//go:build unix

package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/pkg/events"
)

const (
	// chatBudget is so small that a conversation compacts within a few turns.
	chatBudget = 1500
	// chatters talk at once, and between them send a request every chatInterval.
	chatters, chatInterval = 8, 80 * time.Millisecond
)

// gateways are the replicas of the proxy before a pipeline. No fault hits them, since a client
// cannot be answered by a process that is dead.
type gateways struct {
	*pipeline
	provider *provider
	replicas processes
	// urls are the replicas' own, and probes those of their readiness for the proxy.
	urls, probes []string
	lines        []line
	markers      atomic.Uint64

	mu    sync.Mutex
	chats []*chat
}

func (p *pipeline) gateways() *gateways {
	g := &gateways{pipeline: p, provider: newProvider(p.t), lines: corpus(p.t)}
	for i := range replicas {
		name, address, metrics := fmt.Sprint(p.prefix, "-", gateway, "-", i), p.freeAddress(), p.freeAddress()
		g.replicas = append(g.replicas, p.startGateway(name, object{
			"http": address, "metrics": metrics,
			"upstreams": object{"scripted": object{"url": g.provider.url, "options": object{"max_tokens": chatBudget}}},
		}))
		g.urls, g.probes = append(g.urls, "http://"+address), append(g.probes, "http://"+metrics+"/readyz?for=proxy")
	}
	return g
}

func (p *pipeline) startGateway(name string, config object) *process {
	replica, err := p.group.Start(p.bounded(), name, procs.EchoReady, p.command(gateway, name, config)...)
	must(p.t, err)
	return replica
}

func (r *rig) freeAddress() string {
	port, err := procs.FreePort()
	must(r.t, err)
	return fmt.Sprint("127.0.0.1:", port)
}

// chatter plays conversations until stop.
func (g *gateways) chatter() (stop func()) {
	var over atomic.Bool
	var count atomic.Uint64
	var chatting sync.WaitGroup
	tick := time.Tick(chatInterval)
	for range chatters {
		chatting.Go(func() {
			for !over.Load() {
				c := g.chat(count.Add(1))
				c.pace = func() { <-tick }
				c.play(6+c.random.IntN(14), over.Load)
				c.pace = nil
			}
		})
	}
	return func() {
		over.Store(true)
		chatting.Wait()
	}
}

// verify fails the test for each broken promise of the proxy, once the faults are over. It
// writes the chats concerned beside the logs.
func (g *gateways) verify() (all []check.Chat) {
	// For some seconds a gateway does not publish again what NATS has acknowledged, even if a
	// failover has lost it. A new process knows of no such thing.
	for _, replica := range g.replicas {
		if err := replica.Stop(g.bounded()); err != nil {
			g.t.Fatalf("%s did not stop cleanly: %v\n%s", replica.Name, err, replica.Tail())
		}
	}
	must(g.t, g.conn.FlushTimeout(defaultPatience))
	g.drain()
	g.start(g.replicas...)

	patient, reported := true, 0
	for _, c := range g.chats {
		if patient {
			patient = c.catchUp()
		} else {
			c.History = nil // one record that stays behind is enough to wait for
		}
		all = append(all, c.Chat)
		violations := check.Proxied(c.Chat)
		if len(violations) > 0 && reported < 10 {
			reported++
			g.t.Errorf("%v, and %d more", violations[0], len(violations)-1)
			must(g.t, os.WriteFile(filepath.Join(g.group.Dir, c.Name+".json"), []byte(jsonOf(c.Chat)), 0o600))
		}
	}
	for _, replica := range g.replicas {
		if words := check.Markers(string(replica.Log())); len(words) > 0 {
			g.t.Errorf("%s logged %v", replica.Name, words)
		}
	}
	return all
}

// catchUp sends one more request, and waits until the record is the client's history. It sends
// another only if a gateway has met an outage since, as it may on a starved machine.
func (c *chat) catchUp() bool {
	warned := -1
	return c.until("bring the record of "+c.Name+" to its history", func(ctx context.Context) (err error) {
		if warnings := c.warnings(); warnings != warned || c.storeIsDown() {
			warned = warnings
			c.History = append(c.History, said(events.RoleUser, c.text(1)))
			c.ask(said(events.RoleAssistant, c.text(1)))
		}
		page, err := c.client.Messages(ctx, c.record, events.Query{Limit: 1000})
		if err != nil {
			return err
		}
		c.Stored = page.Messages
		if difference := c.Unrecorded(); difference != "" {
			return fmt.Errorf("in %s %s", c.record, difference)
		}
		return nil
	})
}

func (g *gateways) warnings() (count int) {
	for _, replica := range g.replicas {
		count += bytes.Count(replica.Log(), []byte(`"level":"warn"`))
	}
	return count
}

// storeIsDown says that a gateway has given up on the store since its start, and not yet found it again.
func (g *gateways) storeIsDown() bool {
	return slices.ContainsFunc(g.replicas, func(replica *process) bool {
		last := func(text string) int { return bytes.LastIndex(replica.Log(), []byte(text)) }
		return last("the store does not answer") > max(last("the store answers again"), last(procs.EchoReady))
	})
}

const compactedRequests = "proxied requests that were compacted"

func tallyChats(chats []check.Chat) map[string]int {
	counts := map[string]int{"proxied conversations": len(chats)}
	for _, c := range chats {
		counts["proxied requests"] += len(c.Exchanges)
		for _, x := range c.Exchanges {
			if x.Compacted {
				counts[compactedRequests]++
			}
			if x.Recalled {
				counts["proxied requests with a recall"]++
			}
		}
	}
	return counts
}

// tamperWithChats falsifies a clean chat for each check.
func tamperWithChats(t *testing.T, chats []check.Chat) {
	for _, test := range []struct {
		name  string
		want  check.Promise
		forge func(*check.Chat)
	}{
		{"another conversation's word goes upstream", check.NothingNew, func(c *check.Chat) {
			c.Exchanges[0].Upstream = chats[1].Exchanges[len(chats[1].Exchanges)-1].Upstream
		}},
		{"a request fails", check.NoOutage, func(c *check.Chat) { c.Exchanges[0].Got = "502 Bad Gateway" }},
		{"a call goes upstream without its result", check.NoOutage, func(c *check.Chat) { c.Exchanges[0].Invalid = "unanswered calls" }},
		{"a record lacks the last reply", check.NothingLost, func(c *check.Chat) { c.Stored = c.Stored[:len(c.Stored)-1] }},
	} {
		forged := chats[0]
		forged.Exchanges = slices.Clone(forged.Exchanges)
		test.forge(&forged)
		t.Run(test.name, func(t *testing.T) { demand(t, check.Proxied(forged), test.want) })
	}
}

// TestTheProxyOutlivesItsServices kills Redis and then NATS, and starts a gateway without either.
func TestTheProxyOutlivesItsServices(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	g := r.localPipeline().gateways()
	c := g.chat(1)
	talkUntilCompacted := func() {
		since := len(c.Exchanges)
		r.until("compact", func(context.Context) error {
			c.turn()
			if !c.compactedSince(since) {
				return errors.New("every request went upstream whole")
			}
			return nil
		})
	}
	talkUntilCompacted()

	for _, service := range slices.Concat(r.redisNodes.Nodes, r.natsNodes.Nodes) {
		service.Kill()
		for i, url := range g.urls {
			c.only = url
			c.turn()
			must(t, get(r.bounded(), g.probes[i]))
		}
	}

	late := g.replicas[0]
	late.Kill()
	var starting sync.WaitGroup
	starting.Go(func() { r.start(late) })
	r.until("reach the gateway that waits for its services", func(ctx context.Context) error {
		if err := get(ctx, g.urls[0]+"/v1/status"); !errors.Is(err, errStatus) {
			return fmt.Errorf("want its refusal, and not %w", err)
		}
		return nil
	})
	c.only = g.urls[0]
	c.turn()

	r.start(r.redisNodes.Nodes[0], r.natsNodes.Nodes[0])
	starting.Wait()
	for _, c.only = range g.urls {
		talkUntilCompacted()
	}
	g.verify()
	r.checkProcesses()
}

var errStatus = errors.New("the status is not 200")

func get(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%w: %s answers %s", errStatus, url, response.Status)
	}
	return nil
}
