// Package llmtest has scripted model servers for tests. They speak the
// providers' wire formats on loopback, streaming or not as they are asked, and
// refuse a history that the provider would.
package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/echo/echo/internal/provider/providertest"
)

// The token counts of every reply.
const (
	InputTokens  = 11
	OutputTokens = 7
)

// Request is a call that a server got.
type Request struct {
	// N counts the server's requests from 1.
	N      int
	URL    string
	Header http.Header
	Body   string
	Stream bool
	System string
	// Messages are the others. A prompt is one user message.
	Messages []Message
	// Tools names those that the model may call.
	Tools []string
}

// Last returns the request's last message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Message is one message of a request, in any format.
type Message struct {
	// Role is "user", "assistant" or "tool".
	Role, Text string
	Calls      []Call
	// Reasoning is what the server gave with an assistant's message, and got back.
	Reasoning string
	// CallID and Name say which call a tool message answers.
	CallID, Name string
}

// Call is a call to a tool. In a reply, Gemini's server makes up a missing
// Signature for the first call, and the others a missing ID.
type Call struct {
	ID, Name string
	// Arguments is JSON, {} if empty.
	Arguments string
	Signature string
}

// Reply says how to answer one request.
type Reply struct {
	// Text streams word by word.
	Text  string
	Calls []Call
	// Reasoning comes before the text, in the form of the server's API.
	Reasoning string
	// Cut leaves out the finish reason.
	Cut bool
	// AtLimit ends the reply with the API's reason for a token limit.
	AtLimit bool
	// Finish, if set, is the finish reason.
	Finish string
	// Status, if set, fails the call with Text as the error's message.
	Status int
	Header http.Header
	// Body, if set, is sent as it is, with Status or 200.
	Body string
	// Wait, if set, holds the reply until it is closed or the client leaves.
	Wait <-chan struct{}
}

// A Script answers requests, possibly several at once.
type Script func(Request) Reply

// Replies gives these replies in order, and then repeats the last.
func Replies(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.N, len(replies))-1] }
}

// Server is a scripted model. It stops when its test ends.
type Server struct {
	// URL is the base URL to configure.
	URL string

	format   format
	script   Script
	stopping <-chan struct{}
	mu       sync.Mutex
	requests []Request
	open     atomic.Int64
}

type object = map[string]any

type format interface {
	// read fills in a request from its URL and body, or says why it is refused.
	read(*Request) error
	// write returns the reply's JSON: one value, or the events of a stream.
	write(Request, Reply) []any
	// name is the format's.
	name() string
}

// OpenAI starts a server with the Chat Completions API.
func OpenAI(t testing.TB, script Script) *Server { return start(t, openAI{}, "/v1", script) }

// Template starts a server with the Chat Completions API, behind a chat template that
// is strict about roles.
func Template(t testing.TB, script Script) *Server {
	return start(t, openAI{strict: true}, "/v1", script)
}

// Responses starts a server with the Responses API, which stores nothing.
func Responses(t testing.TB, script Script) *Server { return start(t, &responses{}, "/v1", script) }

// Anthropic starts a server with the Messages API. It signs its thinking over the
// request, and refuses a block whose prefix has changed. If thinking.block_binding
// says drop_block it drops that block instead, and the script does not see it.
func Anthropic(t testing.TB, script Script) *Server { return start(t, anthropic{}, "", script) }

// Providers are the values of "provider" in a configuration.
var Providers = []string{"openai", "openai-responses", "anthropic", "gemini"}

// Start starts the server of one of [Providers]. That of openai is a [Template].
func Start(t testing.TB, provider string, script Script) *Server {
	starts := map[string]func(testing.TB, Script) *Server{"openai": Template, "openai-responses": Responses, "anthropic": Anthropic, "gemini": Gemini}
	return starts[provider](t, script)
}

// Gemini starts a server with the Gemini API.
func Gemini(t testing.TB, script Script) *Server { return start(t, gemini{}, "", script) }

// GeminiChat is Gemini for the chats of Google's Python SDK, which are less tidy than Echo's requests.
func GeminiChat(t testing.TB, script Script) *Server {
	return start(t, gemini{chat: true}, "", script)
}

func start(t testing.TB, f format, path string, script Script) *Server {
	s := &Server{format: f, script: script, stopping: t.Context().Done()}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL + path
	return s
}

// Requests returns those received so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Open counts the requests that are neither answered nor given up.
func (s *Server) Open() int { return int(s.open.Load()) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.open.Add(1)
	defer s.open.Add(-1)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := Request{URL: r.URL.String(), Header: r.Header, Body: string(body)}
	refusal := s.format.read(&req)
	if refusal == nil && s.format != (gemini{chat: true}) {
		refusal = providertest.Check(s.format.name(), body)
	}
	s.mu.Lock()
	req.N = len(s.requests) + 1
	s.requests = append(s.requests, req)
	s.mu.Unlock()
	if refusal != nil {
		s.send(w, req, Reply{Status: http.StatusBadRequest, Text: refusal.Error()})
		return
	}
	reply := s.script(req)
	if reply.Wait != nil {
		select {
		case <-reply.Wait:
		case <-r.Context().Done():
			return
		case <-s.stopping:
			return
		}
	}
	s.send(w, req, reply)
}

func (s *Server) send(w http.ResponseWriter, req Request, reply Reply) {
	stream := req.Stream && reply.Status == 0
	w.Header().Set("Content-Type", "application/json")
	if stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	switch {
	case reply.Body != "":
		fmt.Fprint(w, reply.Body)
	case reply.Status != 0:
		fmt.Fprint(w, encode(object{"error": object{"code": reply.Status, "message": cmp.Or(reply.Text, http.StatusText(reply.Status))}}))
	case !stream:
		fmt.Fprint(w, encode(s.format.write(req, reply)[0]))
	default:
		for _, event := range s.format.write(req, reply) {
			if fields, ok := event.(object); ok && fields["type"] != nil {
				fmt.Fprintf(w, "event: %s\n", fields["type"])
			}
			fmt.Fprintf(w, "data: %s\n\n", encode(event))
			w.(http.Flusher).Flush()
		}
	}
}

// encode returns a value's JSON, or a string as it is.
func encode(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("llmtest: the script's reply is not JSON: %v", err))
	}
	return string(data)
}

// finish returns the reason for the reply's end, given the API's own.
func (r Reply) finish(usual, atLimit string) string {
	if r.AtLimit {
		usual = atLimit
	}
	return cmp.Or(r.Finish, usual)
}

// id returns the id of the reply's call i.
func (c Call) id(req Request, i int) string {
	return cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", req.N, i+1))
}

// halves returns the call's arguments in two pieces.
func (c Call) halves() (head, tail string) {
	arguments := []rune(cmp.Or(c.Arguments, "{}"))
	return string(arguments[:len(arguments)/2]), string(arguments[len(arguments)/2:])
}

func pieces(text string) []string {
	return slices.DeleteFunc(strings.SplitAfter(text, " "), func(s string) bool { return s == "" })
}

// checkPairs demands one result for each call, directly behind it.
func checkPairs(messages []Message) error {
	if len(messages) == 0 {
		return fmt.Errorf("the request has no messages")
	}
	var open []Call
	for i, m := range messages {
		at := slices.IndexFunc(open, func(c Call) bool { return c.ID == m.CallID && c.Name == m.Name })
		switch {
		case m.Role == "tool" && at < 0:
			return fmt.Errorf("message %d answers no call", i)
		case m.Role == "tool":
			open = slices.Delete(open, at, at+1)
		case len(open) > 0:
			return fmt.Errorf("message %d comes before the result of %s", i, open[0].Name)
		default:
			open = slices.Clone(m.Calls)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the call to %s has no result", open[0].Name)
	}
	return nil
}
