package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/tool"
)

// MetaKey is the field of a call's _meta that holds its idempotency key.
const MetaKey = "echo/idempotency_key"

// pause is the state of a call that has asked. With none of its fields set the
// call is simply made again.
type pause struct {
	// IDs name the questions to a stateless server, and State is its own.
	IDs   []string `json:"ids,omitempty"`
	State string   `json:"state,omitempty"`
	// Held names an exchange that waits in the process that asked.
	Held string `json:"held,omitempty"`
	// Done says that the tool has finished, and the answer is for the model,
	// after Text.
	Done bool   `json:"done,omitempty"`
	Text string `json:"text,omitempty"`
}

func (p pause) ask(questions ...tool.Question) (tool.Result, error) {
	state, err := json.Marshal(p)
	return tool.Ask(string(state), questions...), err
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
	request := mcp.CallToolRequest{}
	request.Params.Name, request.Params.Arguments = name, call.Arguments
	request.Params.Meta = &mcp.Meta{AdditionalFields: map[string]any{MetaKey: call.Key}}
	if parent := telemetry.Traceparent(ctx); parent != "" {
		// A child process has no headers, so MCP also gives it a place in _meta.
		request.Header, request.Params.Meta.AdditionalFields["traceparent"] = http.Header{"Traceparent": {parent}}, parent
	}
	switch {
	case p.Held != "":
		if e := s.unhold(p.Held); e != nil {
			return e.resume(ctx, call.Answers[0])
		}
		if !repeatable {
			return tool.Result{}, fmt.Errorf("the connection to MCP server %s was lost while its question was open: %w", s.name, tool.ErrUnknownOutcome)
		}
	case len(p.IDs) == len(call.Answers) && len(p.IDs) > 0:
		request.Params.RequestState, request.Params.InputResponses = p.State, mcp.InputResponses{}
		for i, id := range p.IDs {
			request.Params.InputResponses[id] = mcp.NewElicitationInputResponse(*response(call.Answers[i]))
		}
	default:
		// The user was sent to a page that the server wants visited first.
		for _, answer := range call.Answers {
			if !answer.Accepted() {
				return tool.Result{}, errors.New(answer.String())
			}
		}
	}
	return session.call(ctx, request, repeatable)
}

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
		if attempt == 3 || !isBusy && !errors.Is(err, errBroken) {
			return result, err
		}
		if isBusy {
			request.Params.RequestState = busy.state
		}
		select {
		case <-ctx.Done():
			return tool.Result{}, err
		case <-time.After(time.Duration(attempt) * 100 * time.Millisecond):
		}
	}
}

var errBroken = errors.New("the connection broke")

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
	_, broken := errors.AsType[*transport.Error](e.err)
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
