package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"go.uber.org/zap"
)

// newTransport returns the transport of a connection. The library's own log is
// dropped: it may quote a credential, and every failure comes back as an error.
func (c *conn) newTransport(headers map[string]string) (transport.Interface, error) {
	config, quiet := c.server.config, slog.New(slog.DiscardHandler)
	client := &http.Client{Transport: lateReplies{c.ctx, c.server.http}, CheckRedirect: sameOrigin}
	switch config.transport() {
	case Stdio:
		return stdioTransport{transport.NewStdioWithOptions(config.Command, nil, config.Args,
			transport.WithCommandFunc(c.command), transport.WithCommandLogger(quiet)), c.server}, nil
	case SSE:
		t, err := transport.NewSSE(config.URL, transport.WithHeaders(headers), transport.WithHTTPClient(client),
			transport.WithSSELogger(quiet), transport.WithResponseTimeout(24*time.Hour))
		return sseTransport{t, c.server}, err
	}
	t, err := transport.NewStreamableHTTP(config.URL, transport.WithHTTPHeaders(headers), transport.WithHTTPBasicClient(client),
		transport.WithHTTPLogger(quiet), transport.WithContinuousListening()) //nolint:staticcheck // for servers on protocols before 2026-07-28
	return httpTransport{t, c.server}, err
}

func (c *conn) command(ctx context.Context, command string, _, args []string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, command, args...)
	cmd.Env = []string{} // nil would pass on the worker's own, with the providers' keys
	for name, value := range c.server.config.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Stderr, cmd.WaitDelay = &c.stderr, time.Second
	return cmd, nil
}

// tail keeps the last words of a child, to say why it did not start.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-1024):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}

// sameOrigin keeps the headers from following a redirect to another server.
func sameOrigin(req *http.Request, via []*http.Request) error {
	if first := via[0].URL; req.URL.Host != first.Host || req.URL.Scheme != first.Scheme || len(via) > 5 {
		return errors.New("refused a redirect away from the configured server")
	}
	return nil
}

// lateReplies lets a user take more than 30 seconds over a question. The library
// posts the answer under a deadline that began when the question arrived. No
// request of this package has a deadline, so an expired one is such an answer.
type lateReplies struct {
	life context.Context
	next http.RoundTripper
}

func (l lateReplies) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodPost && errors.Is(req.Context().Err(), context.DeadlineExceeded) {
		req = req.WithContext(l.life)
	}
	return l.next.RoundTrip(req)
}

// The transports are embedded by their concrete types because the client looks
// for their optional methods.
type (
	httpTransport struct {
		*transport.StreamableHTTP
		server *Server
	}
	sseTransport struct {
		*transport.SSE
		server *Server
	}
	stdioTransport struct {
		*transport.Stdio
		server *Server
	}
)

// RequiresLegacyProtocol lets a listening transport try the stateless protocol
// first. It listens only if the server turns out to be older.
func (httpTransport) RequiresLegacyProtocol() bool { return false }

func (t httpTransport) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return t.server.send(ctx, t.StreamableHTTP, r)
}

func (t sseTransport) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return t.server.send(ctx, t.SSE, r)
}

func (t stdioTransport) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return t.server.send(ctx, t.Stdio, r)
}

// send takes malformed tools out of a list, where the library would refuse the
// whole page for one of them.
func (s *Server) send(ctx context.Context, t transport.Interface, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, err := t.SendRequest(ctx, r)
	if err != nil || r.Method != string(mcp.MethodToolsList) || response.Error != nil {
		return response, err
	}
	var page map[string]json.RawMessage
	var tools []json.RawMessage
	if json.Unmarshal(response.Result, &page) == nil && json.Unmarshal(page["tools"], &tools) == nil {
		tools = slices.DeleteFunc(tools, func(definition json.RawMessage) bool {
			err := json.Unmarshal(definition, new(mcp.Tool))
			if err != nil {
				s.log.Warn("left out a malformed MCP tool", zap.Error(err))
			}
			return err != nil
		})
		if page["tools"], err = json.Marshal(tools); err == nil {
			response.Result, err = json.Marshal(page)
		}
	}
	return response, err
}
