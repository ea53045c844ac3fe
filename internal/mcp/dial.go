package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
)

const connectTimeout = 20 * time.Second

var errNoAnswer = fmt.Errorf("no answer in %v", connectTimeout)

// An opening is how a connection begins.
type opening int

const (
	// discoverFirst asks for the stateless protocol, and then falls back to the handshake.
	discoverFirst opening = iota
	// handshakeOnly says nothing that a server from before 2026-07-28 does not know.
	handshakeOnly
)

// dial connects to the server. Some children die or hang at a request that they do not
// know, as do those on the Python SDK up to 1.9.3, so a child that stops answering is
// followed by another that gets only the handshake.
func (s *Server) dial(ctx context.Context, headers map[string]string) (*conn, error) {
	kind := s.config.ChosenTransport()
	if kind == SSE || s.config.HandshakeOnly {
		return s.open(ctx, headers, handshakeOnly)
	}
	c, err := s.open(ctx, headers, discoverFirst)
	stoppedAnswering := isBroken(err) || errors.Is(err, errNoAnswer)
	if kind == Stdio && stoppedAnswering && ctx.Err() == nil {
		return s.open(ctx, headers, handshakeOnly)
	}
	return c, err
}

func (s *Server) open(ctx context.Context, headers map[string]string, how opening) (*conn, error) {
	c := &conn{server: s, calls: map[*exchange]bool{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	t, err := c.newTransport(headers)
	if err != nil {
		c.cancel()
		return nil, fmt.Errorf("connect: %w", err)
	}
	options := []client.ClientOption{client.WithManualInputRoundTrips()}
	if how == handshakeOnly {
		options = append(options, client.WithLegacyProtocolOnly()) //nolint:staticcheck // for servers on protocols before 2026-07-28
	}
	hello := mcp.InitializeRequest{}
	hello.Params.ClientInfo = mcp.Implementation{Name: "echo", Version: "1"}
	if s.config.ChosenTransport() != SSE { // which cannot receive a server's requests
		options = append(options, client.WithElicitationHandler(c))
		hello.Params.Capabilities.Elicitation = &mcp.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}}
	}
	c.client = client.NewClient(t, options...)
	c.client.OnNotification(func(n mcp.JSONRPCNotification) {
		if n.Method == string(mcp.MethodNotificationToolsListChanged) {
			c.changed.Store(true)
		}
	})

	if err := c.greetInTime(ctx, hello); err != nil {
		c.close()
		if words := c.stderr.String(); words != "" {
			err = fmt.Errorf("%w; it wrote %q", err, words)
		}
		return nil, fmt.Errorf("connect: %w", err)
	}
	tools := c.client.GetServerCapabilities().Tools
	if c.stateless() && tools != nil && tools.ListChanged {
		s.work.Go(c.listen)
	}
	return c, nil
}

// greetInTime ends the connection if ctx or the time to connect ends first.
func (c *conn) greetInTime(ctx context.Context, hello mcp.InitializeRequest) error {
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, errNoAnswer)
	defer cancel()
	stop := context.AfterFunc(ctx, c.cancel)
	err := c.greet(hello)
	inTime := stop()
	if !inTime {
		return context.Cause(ctx)
	}
	return err
}

func (c *conn) greet(hello mcp.InitializeRequest) error {
	if err := c.client.Start(c.ctx); err != nil {
		return err
	}
	_, err := c.client.Initialize(c.ctx, hello)
	// The library does not fall back for a server that knows of the stateless
	// protocol but offers only older ones.
	if older, ok := errors.AsType[mcp.UnsupportedProtocolVersionError](err); ok && len(older.Supported) > 0 {
		hello.Params.ProtocolVersion = mcp.NegotiateMutuallySupportedVersion(older.Supported)
		_, err = c.client.Initialize(c.ctx, hello)
	}
	return err
}
