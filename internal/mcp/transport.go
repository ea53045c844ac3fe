package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"go.uber.org/zap"
)

// newTransport returns the transport of a connection. The library's own log is
// dropped: it may quote a credential, and every failure comes back as an error.
func (c *conn) newTransport(headers map[string]string) (transport.Interface, error) {
	config, quiet := c.server.config, slog.New(slog.DiscardHandler)
	client := &http.Client{Transport: boundedEvents{lateReplies{c.ctx, c.server.http}}, CheckRedirect: sameOrigin}
	switch config.ChosenTransport() {
	case Stdio:
		process, err := startChild(c.ctx, config, &c.stderr)
		if err != nil {
			return nil, err
		}
		t := transport.NewIO(boundLines(process.stdout, maxMessage), process, nil)
		transport.WithCommandLogger(quiet)(t)
		return stdioTransport{t, c.server}, nil
	case SSE:
		t, err := transport.NewSSE(config.URL, transport.WithHeaders(headers), transport.WithHTTPClient(client),
			transport.WithSSELogger(quiet), transport.WithMaxMessageBytes(maxMessage), transport.WithResponseTimeout(24*time.Hour))
		return sseTransport{t, c.server}, err
	}
	t, err := transport.NewStreamableHTTP(config.URL, transport.WithHTTPHeaders(headers), transport.WithHTTPBasicClient(client),
		transport.WithHTTPLogger(quiet), transport.WithHTTPMaxMessageBytes(maxMessage),
		transport.WithContinuousListening()) //nolint:staticcheck // for servers on protocols before 2026-07-28
	return httpTransport{t, c.server}, err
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

// send gives errTooLarge for a reply over the limit, whatever the transport. It
// also takes malformed tools out of a list, where the library would refuse the
// whole page for one of them.
func (s *Server) send(ctx context.Context, t transport.Interface, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, err := t.SendRequest(ctx, r)
	if errors.Is(err, transport.ErrMessageTooLarge) || isStandIn(response) {
		return nil, errTooLarge
	}
	switch {
	case err != nil || response.Error != nil:
	case r.Method == string(mcp.MethodToolsList):
		response.Result, err = s.withoutMalformedTools(response.Result)
	case r.Method == string(mcp.MethodToolsCall):
		response.Result = quoteSchemasIn(response.Result)
	}
	return response, err
}

// withoutMalformedTools leaves it to the library to refuse what is no page of tools.
func (s *Server) withoutMalformedTools(result json.RawMessage) (json.RawMessage, error) {
	var page map[string]json.RawMessage
	var tools []json.RawMessage
	isPage := json.Unmarshal(result, &page) == nil && json.Unmarshal(page["tools"], &tools) == nil
	if !isPage {
		return result, nil
	}
	tools = slices.DeleteFunc(tools, func(definition json.RawMessage) bool {
		err := json.Unmarshal(definition, new(mcp.Tool))
		if err != nil {
			s.log.Warn("left out a malformed MCP tool", zap.Error(err))
		}
		return err != nil
	})
	kept, err := json.Marshal(tools)
	if err != nil {
		return nil, err
	}
	page["tools"] = kept
	return json.Marshal(page)
}
