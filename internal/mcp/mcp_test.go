package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/pkg/tool"
)

type raw = json.RawMessage

var eras = map[string][]server.StreamableHTTPOption{
	"stateless": nil,
	"older":     {server.WithStreamableHTTPProtocolVersions("2025-11-25"), server.WithStateful(true)},
}

func open(t *testing.T, name string, config mcp.Config) *mcp.Server {
	t.Helper()
	s, err := mcp.New(name, config, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, handler http.Handler) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func find(t *testing.T, s *mcp.Server, name string, toolContext map[string]any) mcp.Tool {
	t.Helper()
	tools, err := s.Tools(t.Context(), toolContext)
	i := slices.IndexFunc(tools, func(t mcp.Tool) bool { return t.Name == name })
	if i < 0 {
		t.Fatalf("no tool %s among %d: %v", name, len(tools), err)
	}
	return tools[i]
}

func call(t *testing.T, s *mcp.Server, name string, c tool.Call) tool.Result {
	t.Helper()
	result, err := find(t, s, name, c.Context).Invoke(t.Context(), c)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return result
}

func answer(asked tool.Result, value string) tool.Call {
	return tool.Call{State: asked.State, Answers: []tool.Answer{{Action: tool.Accept, Value: raw(value)}}}
}

func want(t *testing.T, got tool.Result, text string) {
	t.Helper()
	if !strings.Contains(got.Text, text) {
		t.Errorf("got %q, want %q in it", got.Text, text)
	}
}

func says(text string) server.ToolHandlerFunc {
	return returns(sdk.NewToolResultText(text), nil)
}

func returns(result *sdk.CallToolResult, err error) server.ToolHandlerFunc {
	return func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) { return result, err }
}

func with(name string, handler server.ToolHandlerFunc, options ...server.ServerOption) *server.MCPServer {
	s := server.NewMCPServer("test", "1", options...)
	s.AddTool(sdk.NewTool(name), handler)
	return s
}

func connect(t *testing.T, s *server.MCPServer, options ...server.StreamableHTTPOption) *mcp.Server {
	return open(t, "test", mcp.Config{URL: serve(t, server.NewStreamableHTTPServer(s, options...))})
}

func TestAwkwardSchemasLoadAndBadOnesStayAlone(t *testing.T) {
	s := with("secret_admin", says(""), server.WithPaginationLimit(2))
	for name, schema := range map[string]string{
		"awkward": `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object",
			"properties":{"title":{"type":"string"},"tags":{"type":"array"},"tree":{"$ref":"#/$defs/node"}},
			"$defs":{"node":{"type":"object","properties":{"next":{"$ref":"#/$defs/node"}}}}}`,
		"dangling":  `{"type":"object","properties":{"a":{"$ref":"#/nowhere"}}}`,
		"malformed": `{"type":"object","required":true}`,
		"zero":      `{}`,
	} {
		s.AddTool(sdk.NewToolWithRawSchema(name, "", raw(schema)), says("ok"))
	}
	client := open(t, "test", mcp.Config{URL: serve(t, server.NewStreamableHTTPServer(s)), Exclude: []string{"secret_*"}})
	tools, err := client.Tools(t.Context(), nil)
	if err != nil || len(tools) != 2 || !strings.Contains(string(tools[0].Schema), `"title"`) {
		t.Fatalf("tools %+v: %v", tools, err)
	}
	want(t, call(t, client, "awkward", tool.Call{Arguments: raw(`{"title":"x","tags":[1],"tree":{"next":{}}}`)}), "ok")
}

func TestNamesAreUniqueAndADeadServerStopsNoOther(t *testing.T) {
	long := strings.Repeat("x", 100)
	var servers []*mcp.Server
	for _, name := range []string{"a", "b"} {
		s := server.NewMCPServer(name, "1")
		for _, toolName := range []string{"find", name + ".b", name + "_b", long + name, "search" + name} {
			s.AddTool(sdk.NewTool(toolName), says(name+"/"+toolName))
		}
		servers = append(servers, open(t, name, mcp.Config{URL: serve(t, server.NewStreamableHTTPServer(s))}))
	}
	down := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.RawQuery, http.StatusBadGateway) }))
	servers = append(servers, open(t, "down", mcp.Config{URL: down + "?key=0123456789"}))

	tools, errs := mcp.Gather(t.Context(), servers, nil, []string{"searcha"})
	if len(tools) != 10 || len(errs) != 1 || !strings.Contains(errs[0].Error(), "down") || strings.Contains(errs[0].Error(), "0123456789") {
		t.Fatalf("%d tools, errors %v", len(tools), errs)
	}
	seen := map[string]bool{"searcha": true}
	for _, found := range tools {
		result, err := found.Invoke(t.Context(), tool.Call{})
		if err = errors.Join(err, found.Validate()); err != nil || seen[found.Name] || result.Text != found.Server+"/"+found.Original {
			t.Errorf("%s gave %q: %v", found.Name, result.Text, err)
		}
		seen[found.Name] = true
	}
	if !seen["a_find"] || !seen["b_find"] || !seen["searchb"] {
		t.Errorf("names: %v", seen)
	}
}

func TestResults(t *testing.T) {
	s := with("fails", returns(sdk.NewToolResultError("no such slot"), nil))
	s.AddTool(sdk.NewTool("breaks"), returns(nil, errors.New("database down")))
	s.AddTool(sdk.NewTool("structured"), returns(&sdk.CallToolResult{StructuredContent: raw(`{"id":1234567890123456789}`)}, nil))
	client := connect(t, s)
	want(t, call(t, client, "structured", tool.Call{}), `{"id":1234567890123456789}`)
	for name, text := range map[string]string{"fails": "no such slot", "breaks": "database down"} {
		_, err := find(t, client, name, nil).Invoke(t.Context(), tool.Call{})
		if err == nil || !strings.Contains(err.Error(), text) || errors.Is(err, tool.ErrUnknownOutcome) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUsersShareNoConnection(t *testing.T) {
	whoami := func(ctx context.Context, r sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return sdk.NewToolResultText(fmt.Sprint(r.Header.Get("X-User"), " ", r.Params.Meta.AdditionalFields["echo/idempotency_key"], " ",
			server.ClientSessionFromContext(ctx).SessionID())), nil
	}
	url := serve(t, server.NewStreamableHTTPServer(with("whoami", whoami), eras["older"]...))
	s := open(t, "test", mcp.Config{URL: url, Headers: map[string]string{"X-User": "${tool_context.user.id}"}})
	as := func(user string) []string {
		return strings.Fields(call(t, s, "whoami", tool.Call{Key: "k1", Context: map[string]any{"user": map[string]any{"id": user}}}).Text)
	}
	if a, b, again := as("a"), as("b"), as("a"); a[0] != "a" || b[0] != "b" || a[1] != "k1" || a[2] == b[2] || a[2] != again[2] {
		t.Errorf("got %v, %v, %v", a, b, again)
	}
	for text, user := range map[string]any{"needs tool_context.user.id": nil, "control character": map[string]any{"id": "a\r\nX-Admin: 1"}} {
		if tools, err := s.Tools(t.Context(), map[string]any{"user": user}); len(tools) > 0 || err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %s", err, text)
		}
	}
}

func TestRestartBetweenCallsRepeatsNoWrite(t *testing.T) {
	for era, options := range eras {
		t.Run(era, func(t *testing.T) {
			var writes atomic.Int32
			var current atomic.Pointer[server.StreamableHTTPServer]
			var crash atomic.Bool
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
			t.Cleanup(web.Close)
			write := func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				n := writes.Add(1)
				if crash.Load() {
					web.CloseClientConnections()
				}
				return sdk.NewToolResultText(fmt.Sprint("write ", n)), nil
			}
			s := open(t, "test", mcp.Config{URL: web.URL})
			for n := 1; n <= 2; n++ {
				current.Store(server.NewStreamableHTTPServer(with("write", write), options...))
				web.CloseClientConnections()
				want(t, call(t, s, "write", tool.Call{}), fmt.Sprint("write ", n))
			}
			crash.Store(true)
			if _, err := find(t, s, "write", nil).Invoke(t.Context(), tool.Call{}); !errors.Is(err, tool.ErrUnknownOutcome) || writes.Load() != 3 {
				t.Errorf("after %d writes: %v", writes.Load(), err)
			}
		})
	}
}

func TestListChanges(t *testing.T) {
	for era, options := range eras {
		t.Run(era, func(t *testing.T) {
			s := with("old", says(""), server.WithToolCapabilities(true))
			client := connect(t, s, options...)
			find(t, client, "old", nil)
			// The subscription opens in the background, so the change is announced until it is seen.
			for range 2000 {
				s.AddTool(sdk.NewTool("new"), says(""))
				call(t, client, "old", tool.Call{})
				if tools, _ := client.Tools(t.Context(), nil); len(tools) == 2 {
					return
				}
			}
			t.Error("the new tool never appeared")
		})
	}
}

func TestStatelessQuestionResumesElsewhere(t *testing.T) {
	verify := func(_ context.Context, r sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if reply := server.ElicitationResponse(r.Params.InputResponses, "code"); reply != nil {
			return sdk.NewToolResultText(fmt.Sprint(r.Params.RequestState, " ", reply.Action, " ", reply.Content)), nil
		}
		return server.NewInputRequestBuilder("step-2").Elicit("code", sdk.ElicitationParams{
			Message: "Code?", RequestedSchema: raw(`{"type":"object","properties":{"otp":{"type":"string"},"a":{"type":"string"}}}`),
		}).ToolResult(), nil
	}
	asked := call(t, connect(t, with("verify", verify)), "verify", tool.Call{})
	if len(asked.Questions) != 1 || !asked.Questions[0].Secret || asked.Release != nil {
		t.Fatalf("asked %+v", asked)
	}
	if schema := string(asked.Questions[0].Schema); !strings.Contains(schema, `"properties":{"otp":`) {
		t.Errorf("the fields have lost their order: %s", schema)
	}
	want(t, call(t, connect(t, with("verify", verify)), "verify", answer(asked, `{"otp":"1234"}`)), "step-2 accept map[otp:1234]")
}

func TestMarkedResultAsksAndIsNotCalledAgain(t *testing.T) {
	var calls atomic.Int32
	s := connect(t, with("slots", func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		calls.Add(1)
		return sdk.NewToolResultStructuredOnly(raw(`{"is_elicitation":true,"component":"pills","input":{"text":"When?","options":["9","10"]}}`)), nil
	}))
	asked := call(t, s, "slots", tool.Call{})
	if q := asked.Questions[0]; q.Component != "pills" || q.Check(raw(`"11"`)) == nil || !strings.Contains(string(q.Input), `"label":"9"`) {
		t.Fatalf("asked %+v", q)
	}
	if got := call(t, s, "slots", answer(asked, `"10"`)); got.Text != `The user answered: "10"` || calls.Load() != 1 {
		t.Errorf("got %q after %d calls", got.Text, calls.Load())
	}
}

func TestConfigErrors(t *testing.T) {
	for text, config := range map[string]mcp.Config{
		"want streamable_http": {Transport: "ws"},
		"url: want":            {URL: "localhost:1"},
		"needs a command":      {Transport: mcp.Stdio},
		"headers only":         {Command: "x", Env: map[string]string{"T": "${tool_context.token}"}},
		"pattern":              {Command: "x", Include: []string{"["}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %s", err, text)
		}
	}
}

func TestAServerThatFailedIsNotWaitedForAndComesBack(t *testing.T) {
	var down atomic.Bool
	hung, web := make(chan struct{}), server.NewStreamableHTTPServer(with("find", says("found")))
	s := open(t, "test", mcp.Config{URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		<-hung
		web.ServeHTTP(w, r)
	}))})
	down.Store(true)
	if _, err := s.Tools(t.Context(), nil); err == nil {
		t.Error("no error from a server that is down")
	}
	down.Store(false)
	for waited := false; !waited; {
		began := time.Now()
		if _, err := s.Tools(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "502") {
			t.Fatalf("while it hangs: %v", err)
		}
		waited = time.Since(began) >= time.Second
	}
	close(hung)
	want(t, call(t, s, "find", tool.Call{}), "found")
}
