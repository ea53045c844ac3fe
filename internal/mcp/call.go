package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/tool"
)

// metaKey is the field of a call's _meta that holds its idempotency key.
const metaKey = "echo/idempotency_key"

// mostAttempts bounds how often one request is sent.
const mostAttempts = 3

// A toolCall is one call of a tool, which may take several requests.
type toolCall struct {
	session *session
	// request has neither a state nor answers.
	request    mcp.CallToolRequest
	repeatable bool
}

func (s *Server) call(ctx context.Context, name string, repeatable bool, call tool.Call) (tool.Result, error) {
	var p pause
	if len(call.Answers) > 0 {
		if err := json.Unmarshal([]byte(call.State), &p); err != nil {
			return tool.Result{}, fmt.Errorf("the state of the call is damaged: %w", err)
		}
	}
	if p.Done {
		return tool.Text(joinLines(p.Text, call.Answers[0].String())), nil
	}
	session, err := s.session(call.Context)
	if err != nil {
		return tool.Result{}, fmt.Errorf("MCP server %s: %w", s.name, err)
	}
	c := toolCall{session, newRequest(ctx, name, call), repeatable}
	result, err := c.proceed(ctx, p, call.Answers)
	if !repeatable {
		return result, err
	}
	past := p.Past.with(p.Asked, call.Answers)
	if isForgotten(err) && past.Setbacks < mostSetbacks {
		result, past, err = c.restart(ctx, past)
	}
	return past.attach(result), err
}

func newRequest(ctx context.Context, name string, call tool.Call) mcp.CallToolRequest {
	request := mcp.CallToolRequest{}
	request.Params.Name = name
	request.Params.Arguments = call.Arguments
	request.Params.Meta = &mcp.Meta{AdditionalFields: map[string]any{metaKey: call.Key}}
	if parent := telemetry.Traceparent(ctx); parent != "" {
		request.Header = http.Header{"Traceparent": {parent}}
		// A child process has no headers, so MCP also gives it a place in _meta.
		request.Params.Meta.AdditionalFields["traceparent"] = parent
	}
	return request
}

// proceed takes the call from a pause to its result or its next questions.
func (c toolCall) proceed(ctx context.Context, p pause, answers []tool.Answer) (tool.Result, error) {
	if p.Held != "" {
		return c.answerHeld(ctx, p.Held, answers[0])
	}
	if len(p.IDs) > 0 && len(p.IDs) == len(answers) {
		return c.answerStateless(ctx, p, answers)
	}
	// This is the start, or the user was sent to a page that the server wants visited first.
	for _, answer := range answers {
		if !answer.Accepted() {
			return tool.Result{}, errors.New(answer.String())
		}
	}
	return c.session.call(ctx, c.request, c.repeatable)
}

func (c toolCall) answerHeld(ctx context.Context, id string, answer tool.Answer) (tool.Result, error) {
	server := c.session.server
	e := server.unhold(id)
	if e == nil {
		return tool.Result{}, c.forgotten(fmt.Errorf("the connection to MCP server %s was lost while its question was open", server.name))
	}
	tooLate := e.ended() // as when the server has tired of waiting
	result, err := e.resume(ctx, answer)
	answerLost := errors.Is(err, errBroken) || (tooLate && err != nil)
	if answerLost && c.repeatable {
		return tool.Result{}, c.forgotten(err)
	}
	return result, err
}

func (c toolCall) answerStateless(ctx context.Context, p pause, answers []tool.Answer) (tool.Result, error) {
	request := c.request
	request.Params.RequestState = p.State
	request.Params.InputResponses = mcp.InputResponses{}
	for i, id := range p.IDs {
		request.Params.InputResponses[id] = mcp.NewElicitationInputResponse(*response(answers[i]))
	}
	result, err := c.session.call(ctx, request, c.repeatable)
	if err != nil && p.State != "" && aboutState.MatchString(err.Error()) {
		return tool.Result{}, c.forgotten(fmt.Errorf("the server forgot the call while its question was open, and did not take the answer: %w", err))
	}
	return result, err
}

// aboutState matches a server's refusal of its own state, for which the protocol has
// no code of its own. The Python SDK says "Invalid or expired requestState".
var aboutState = regexp.MustCompile(`(?i)request[ _-]?state|expired state|state (has |is )?expired`)

// call sends a request again if that can do no harm: when the server asks for
// it, or when the connection broke under a repeatable tool.
func (s *session) call(ctx context.Context, request mcp.CallToolRequest, repeatable bool) (tool.Result, error) {
	for attempt := 1; ; attempt++ {
		c, err := s.connect(ctx)
		if err != nil {
			return tool.Result{}, s.explain(err)
		}
		result, err := s.begin(c, request, repeatable).wait(ctx)
		busy, isBusy := errors.AsType[busyError](err)
		again := isBusy || errors.Is(err, errBroken)
		if !again || attempt == mostAttempts {
			return result, err
		}
		if isBusy {
			request.Params.RequestState = busy.state
		}
		if delay.Sleep(ctx, time.Duration(attempt)*100*time.Millisecond) != nil {
			return tool.Result{}, err
		}
	}
}

var errBroken = errors.New("the connection broke")

// isBroken reports whether a request of the library's failed for want of a reply.
func isBroken(err error) bool {
	_, broken := errors.AsType[*transport.Error](err)
	return broken
}

// busyError is a stateless server's request to be called again later.
type busyError struct{ state string }

func (busyError) Error() string { return "the MCP server is busy; try again later" }

// outcome reads the server's reply.
func (e *exchange) outcome() (tool.Result, error) {
	if required, ok := errors.AsType[mcp.URLElicitationRequiredError](e.err); ok && len(required.Elicitations) > 0 {
		var questions []tool.Question
		for _, params := range required.Elicitations {
			questions = append(questions, tool.URL(params.Message, params.URL))
		}
		return pause{}.ask(questions...)
	}
	broken := isBroken(e.err)
	_, refused := errors.AsType[*transport.AuthorizationRequiredError](e.err)
	tooLarge := errors.Is(e.err, errTooLarge)
	switch {
	case tooLarge && e.repeatable:
		// Not errBroken: the same call would get the same reply.
		return tool.Result{}, fmt.Errorf("%w; the tool may have done its work, so ask it for less", e.session.explain(errTooLarge))
	case tooLarge:
		return tool.Result{}, fmt.Errorf("%w: %w", e.session.explain(errTooLarge), tool.ErrUnknownOutcome)
	case broken && !refused && e.repeatable:
		return tool.Result{}, fmt.Errorf("%w: %w", e.session.explain(e.err), errBroken)
	case broken && !refused:
		return tool.Result{}, fmt.Errorf("%w: %w", e.session.explain(e.err), tool.ErrUnknownOutcome)
	case e.err != nil:
		return tool.Result{}, e.session.explain(e.err)
	case e.result.NeedsInput():
		return inputRequests(e.result)
	}
	return convert(e.result, e.session.hider.Replace)
}

func inputRequests(result *mcp.CallToolResult) (tool.Result, error) {
	if len(result.InputRequests) == 0 {
		return tool.Result{}, busyError{result.RequestState}
	}
	p := pause{IDs: slices.Sorted(maps.Keys(result.InputRequests)), State: result.RequestState}
	var questions []tool.Question
	for _, id := range p.IDs {
		request := result.InputRequests[id]
		if request.Elicitation == nil {
			return tool.Result{}, fmt.Errorf("the MCP server asked for %.40s, which Echo does not offer", request.Method)
		}
		questions = append(questions, question(*request.Elicitation))
	}
	return p.ask(questions...)
}
