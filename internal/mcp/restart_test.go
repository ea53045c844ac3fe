package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/pkg/tool"
)

// A forgetful server has a tool "book", which asks its questions in turn and returns the
// answers. It keeps each call's state in memory.
type forgetful struct {
	mu        sync.Mutex
	questions []string
	states    map[string][]string
	begun     int
	// refusing makes it refuse every state.
	refusing bool
}

func (f *forgetful) serve(t *testing.T, options ...sdk.ToolOption) *mcp.Server {
	s := server.NewMCPServer("test", "1")
	s.AddTool(sdk.NewTool("book", options...), f.book)
	return connect(t, s)
}

// forget drops every state. Later calls are asked these questions.
func (f *forgetful) forget(questions ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.questions, f.states = questions, map[string][]string{}
}

func (f *forgetful) starts() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.begun
}

func (f *forgetful) book(_ context.Context, r sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	state := r.Params.RequestState
	answers, known := f.states[state]
	switch {
	case state == "":
		f.begun++
		state = fmt.Sprint("call-", f.begun)
	case !known || f.refusing:
		return nil, errors.New("Invalid or expired requestState")
	default:
		reply := server.ElicitationResponse(r.Params.InputResponses, "q")
		answers = append(answers, fmt.Sprint(reply.Action, " ", reply.Content))
	}
	if len(answers) == len(f.questions) {
		return sdk.NewToolResultText(strings.Join(answers, ", ")), nil
	}
	f.states[state] = answers
	return server.NewInputRequestBuilder(state).Elicit("q", form(f.questions[len(answers)])).ToolResult(), nil
}

// form asks for a field that is named like the question's first word.
func form(question string) sdk.ElicitationParams {
	field, _, _ := strings.Cut(question, " ")
	return sdk.ElicitationParams{Message: question, RequestedSchema: raw(`{"type":"object","properties":{"` + field + `":{}}}`)}
}

func wantQuestion(t *testing.T, got tool.Result, text string) {
	t.Helper()
	if len(got.Questions) != 1 || !strings.Contains(string(got.Questions[0].Input), text) {
		t.Fatalf("got %+v, want the question %q", got, text)
	}
}

var idempotent = sdk.WithIdempotentHintAnnotation(true)

func TestAnswersOutliveTheServersState(t *testing.T) {
	f := &forgetful{}
	questions := []string{"day ?", "hour ?", "hour ?"}
	f.forget(questions...)
	result := call(t, f.serve(t, idempotent), "book", tool.Call{})
	for i, question := range questions {
		wantQuestion(t, result, question)
		f.forget(questions...)
		result = call(t, f.serve(t, idempotent), "book", answer(result, fmt.Sprintf(`{"n":%d}`, i))) // on another worker
	}
	want(t, result, "accept map[n:0], accept map[n:1], accept map[n:2]")
}

func TestADeclineOutlivesTheServersState(t *testing.T) {
	f := &forgetful{}
	f.forget("day ?")
	s := f.serve(t, sdk.WithReadOnlyHintAnnotation(true))
	asked := call(t, s, "book", tool.Call{})
	f.forget("day ?")
	want(t, call(t, s, "book", tool.Call{State: asked.State, Answers: []tool.Answer{{Action: tool.Decline}}}), "decline")
}

func TestAnAnswerIsNotGivenToAnotherQuestion(t *testing.T) {
	f := &forgetful{}
	f.forget("price 10", "sure ?")
	s := f.serve(t, idempotent)
	second := call(t, s, "book", answer(call(t, s, "book", tool.Call{}), `{"old":1}`))
	f.forget("price 20", "sure ?")
	again := call(t, s, "book", answer(second, `{"old":2}`))
	wantQuestion(t, again, "price 20")
	last := call(t, s, "book", answer(again, `{"new":1}`))
	wantQuestion(t, last, "sure ?")
	f.forget("price 20", "sure ?")
	want(t, call(t, s, "book", answer(last, `{"new":2}`)), "accept map[new:1], accept map[new:2]")
}

func TestASecretIsNeitherKeptNorUsedAgain(t *testing.T) {
	f := &forgetful{}
	f.forget("day ?", "otp ?", "sure ?")
	s := f.serve(t, idempotent)
	result := call(t, s, "book", tool.Call{})
	for _, value := range []string{`{"day":"Monday"}`, `{"otp":"SECRET"}`} {
		result = call(t, s, "book", answer(result, value))
	}
	if strings.Contains(result.State, "SECRET") {
		t.Errorf("the state is %s", result.State)
	}
	f.forget("day ?", "otp ?", "sure ?")
	wantQuestion(t, call(t, s, "book", answer(result, `{}`)), "otp ?")
}

func TestAToolWithSideEffectsIsNotRestarted(t *testing.T) {
	f := &forgetful{}
	f.forget("day ?")
	s := f.serve(t)
	asked := call(t, s, "book", tool.Call{})
	f.forget("day ?")
	_, err := find(t, s, "book", nil).Invoke(t.Context(), answer(asked, `{}`))
	if !errors.Is(err, tool.ErrUnknownOutcome) || !strings.Contains(err.Error(), "did not take the answer") || f.starts() != 1 {
		t.Errorf("after %d starts: %v", f.starts(), err)
	}
}

func TestAServerThatRefusesEveryStateDoesNotAskForEver(t *testing.T) {
	for question, wantStarts := range map[string]int{"day ?": 2, "otp ?": 4} {
		f := &forgetful{refusing: true}
		f.forget(question)
		book := find(t, f.serve(t, idempotent), "book", nil)
		result, err := book.Invoke(t.Context(), tool.Call{})
		for err == nil && f.starts() < 10 {
			result, err = book.Invoke(t.Context(), answer(result, `{}`))
		}
		if err == nil || errors.Is(err, tool.ErrUnknownOutcome) || f.starts() != wantStarts {
			t.Errorf("%s after %d starts: %v", question, f.starts(), err)
		}
	}
}

func TestLargeAnswersDoNotOverfillTheState(t *testing.T) {
	f := &forgetful{}
	f.forget("a", "b", "c", "d", "e", "f", "g")
	s := f.serve(t, idempotent)
	result := call(t, s, "book", tool.Call{})
	for len(result.Questions) > 0 {
		result = call(t, s, "book", answer(result, `{"text":"`+strings.Repeat("x", 60<<10)+`"}`))
	}
}

func TestAnAnswerOutlivesAnOlderServersCall(t *testing.T) {
	for _, fault := range []string{"the server restarts", "the worker dies"} {
		t.Run(fault, func(t *testing.T) {
			var current atomic.Pointer[server.StreamableHTTPServer]
			start := func() {
				s := server.NewMCPServer("test", "1", server.WithElicitation())
				s.AddTool(sdk.NewTool("book", idempotent), func(ctx context.Context, _ sdk.CallToolRequest) (*sdk.CallToolResult, error) {
					reply, err := s.RequestElicitation(ctx, sdk.ElicitationRequest{Params: form("day ?")})
					if err != nil {
						return nil, err
					}
					return sdk.NewToolResultText(fmt.Sprint(reply.Content)), nil
				})
				current.Store(server.NewStreamableHTTPServer(s, eras["older"]...))
			}
			start()
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
			t.Cleanup(web.Close)
			s := open(t, "test", mcp.Config{URL: web.URL})
			asked := call(t, s, "book", tool.Call{})
			wantQuestion(t, asked, "day ?")
			if fault == "the worker dies" {
				s.Close()
				s = open(t, "test", mcp.Config{URL: web.URL})
			} else {
				start()
				web.CloseClientConnections()
			}
			want(t, call(t, s, "book", answer(asked, `{"day":"Monday"}`)), "Monday")
		})
	}
}
