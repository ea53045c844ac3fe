package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/echo/echo/pkg/tool"
)

// exchange is one request in flight. Before 2026-07-28 a server asks in the
// middle of it, so it can outlive the call of the tool that began it.
type exchange struct {
	session    *session
	repeatable bool
	cancel     context.CancelFunc
	questions  chan elicitation
	asked      atomic.Bool
	open       elicitation // the one that the user has before them

	done   chan struct{} // closed once result and err are set
	result *mcp.CallToolResult
	err    error
}

type elicitation struct {
	params mcp.ElicitationParams
	reply  chan *mcp.ElicitationResult
}

type exchangeKey struct{}

// begin sends a request, and releases c when it has ended.
func (s *session) begin(c *conn, request mcp.CallToolRequest, repeatable bool) *exchange {
	e := &exchange{session: s, repeatable: repeatable, questions: make(chan elicitation), done: make(chan struct{})}
	ctx, cancel := context.WithCancel(context.WithValue(c.ctx, exchangeKey{}, e))
	e.cancel = cancel
	stop := context.AfterFunc(s.server.ctx, cancel)
	c.mu.Lock()
	c.calls[e] = true
	c.mu.Unlock()
	s.server.work.Go(func() {
		defer close(e.done)
		e.result, e.err = c.client.CallTool(ctx, request)
		if ctx.Err() != nil {
			c.orphans.Store(true)
		}
		stop()
		cancel()
		c.mu.Lock()
		delete(c.calls, e)
		c.mu.Unlock()
		c.release()
	})
	return e
}

// wait returns the request's result, or its next question.
func (e *exchange) wait(ctx context.Context) (tool.Result, error) {
	select {
	case <-e.done:
		return e.outcome()
	case <-ctx.Done():
		e.cancel()
		return tool.Result{}, context.Cause(ctx)
	case e.open = <-e.questions:
	}
	server, id := e.session.server, rand.Text()
	server.mu.Lock()
	server.held[id] = e
	server.mu.Unlock()
	result, err := pause{Held: id}.ask(question(e.open.params))
	result.Release = func() {
		if server.unhold(id) != nil {
			e.abandon()
		}
	}
	return result, err
}

func (e *exchange) ended() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

func (e *exchange) resume(ctx context.Context, answer tool.Answer) (tool.Result, error) {
	e.open.reply <- response(answer)
	return e.wait(ctx)
}

// abandon tells the server that no answer will come, and gives it a moment to
// end the request itself.
func (e *exchange) abandon() {
	e.open.reply <- response(tool.Answer{Action: tool.Cancel})
	time.AfterFunc(time.Second, e.cancel)
}

func (s *Server) unhold(id string) *exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.held[id]
	delete(s.held, id)
	return e
}

// Elicit passes a server's question to the call that caused it. It outlasts
// ctx, which the library ends after 30 seconds.
func (c *conn) Elicit(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	e, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		e = c.asker()
		if e == nil {
			return nil, errors.New("cannot tell which call this question belongs to; try the call again")
		}
	}
	e.asked.Store(true)
	q := elicitation{request.Params, make(chan *mcp.ElicitationResult, 1)}
	select {
	case e.questions <- q:
		select {
		case reply := <-q.reply:
			return reply, nil
		case <-e.done:
		}
	case <-e.done:
	}
	return response(tool.Answer{Action: tool.Cancel}), nil
}

// askerWait is how long a question waits for the calls beside its own to end.
const askerWait = 10 * time.Second

// asker finds the call behind a question that came with no sign of it, as all
// do over stdio. The call that asked cannot end, so it is the last one left of
// those now in flight. A guess could show one user's question to another, so
// with several left there is none.
func (c *conn) asker() *exchange {
	c.mu.Lock()
	calls := slices.Collect(maps.Keys(c.calls))
	c.mu.Unlock()
	ended, stop := make(chan *exchange, len(calls)), make(chan struct{})
	defer close(stop)
	for _, e := range calls {
		go func() {
			select {
			case <-e.done:
				ended <- e
			case <-stop:
			}
		}()
	}
	for limit := time.After(askerWait); len(calls) > 1; {
		select {
		case e := <-ended:
			// A call that failed or was given up may be the one that asked.
			if e.err != nil || e.result.IsError || e.asked.Load() {
				return nil
			}
			calls = slices.DeleteFunc(calls, func(other *exchange) bool { return other == e })
		case <-limit:
			return nil
		}
	}
	if c.orphans.Load() {
		c.retire() // so that the next try can ask
		return nil
	}
	if len(calls) == 0 {
		return nil
	}
	return calls[0]
}
