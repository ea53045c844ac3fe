package mcp

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/echo/echo/internal/delay"
)

const probeTimeout = 10 * time.Second

// conn is one connection to a server, under one set of headers.
type conn struct {
	server *Server
	client *client.Client
	ctx    context.Context // ends with the connection
	cancel context.CancelFunc
	stderr tail
	// changed is set when the server says that its tools have.
	changed atomic.Bool
	listed  atomic.Bool
	// orphans says that the server may still work on a call that was given up.
	orphans atomic.Bool

	mu      sync.Mutex
	users   int
	retired bool
	calls   map[*exchange]bool // in flight
}

func (c *conn) stateless() bool { return mcp.IsModernProtocol(c.client.ProtocolVersion()) }

// listen keeps a subscription to list changes open. One may be missed while it
// is closed.
func (c *conn) listen() {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		_ = c.client.Listen(c.ctx, mcp.SubscriptionFilter{ToolsListChanged: true}) // opened again whatever ended it
		c.changed.Store(true)
		if delay.Sleep(c.ctx, pause) != nil {
			return
		}
	}
}

// within returns a context that ends with ctx, with the connection or after
// timeout, yet has no deadline: see [lateReplies].
func (c *conn) within(ctx context.Context, timeout time.Duration) (context.Context, func()) {
	inner, cancel := context.WithCancel(c.ctx)
	stop, timer := context.AfterFunc(ctx, cancel), time.AfterFunc(timeout, cancel)
	return inner, func() { stop(); timer.Stop(); cancel() }
}

// probe finds out whether the server still knows this connection. Learning it
// from a failed call would leave in doubt whether the call took effect.
func (c *conn) probe(ctx context.Context) (err error) {
	ctx, cancel := c.within(ctx, probeTimeout)
	defer cancel()
	if c.stateless() {
		_, err = c.client.Discover(ctx, mcp.DiscoverRequest{})
		return err
	}
	err = c.client.Ping(ctx) //nolint:staticcheck // for servers on protocols before 2026-07-28
	if errors.Is(err, mcp.ErrMethodNotFound) {
		return nil
	}
	return err
}

// acquire takes the connection for one use, unless it is retired. A child on
// the older protocol is passed over while it waits for an answer: see
// [conn.asker].
func (c *conn) acquire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.retired {
		return false
	}
	if c.server.config.ChosenTransport() == Stdio {
		for call := range c.calls {
			if call.asked.Load() {
				return false
			}
		}
	}
	c.users++
	return true
}

// release ends a use. A retired connection closes with its last.
func (c *conn) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users--
	if c.users == 0 && c.retired {
		c.server.work.Go(c.close)
	}
}

// retire takes the connection out of use, and lets calls in flight finish.
func (c *conn) retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.retired && c.users == 0 {
		c.server.work.Go(c.close)
	}
	c.retired = true
}

func (c *conn) state() (users int, retired bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.users, c.retired
}

func (c *conn) close() {
	_ = c.client.Close() // nothing depends on how the server took it
	c.cancel()
}
