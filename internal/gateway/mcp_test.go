package gateway_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/nats-io/nats.go"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/gateway/gatewaytest"
)

// TestMain makes the test's own binary the stdio server that a client starts.
func TestMain(m *testing.M) {
	url := os.Getenv("SERVE_STDIO")
	if url == "" {
		m.Run()
	} else if err := gateway.ServeStdio(context.Background(), must(bus.New(must(nats.Connect(url)), "", bus.Limits{})), "test", os.Stdin, os.Stdout); err != nil {
		panic(err)
	}
}

func TestOfficialTypeScriptClientListsAndCallsTheTools(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	c := start(t, n, gateway.Config{Token: ownerToken}, gateway.Limits{})
	for _, args := range [][]string{{c.url + "/mcp", ownerToken}, {"stdio", must(os.Executable()), n.Config.NATS}} {
		got := gatewaytest.Node(t, "@modelcontextprotocol/sdk", "testdata/mcp_client.cjs", args...)
		if string(got) != "add_message! get_context list_records recall search\n" {
			t.Errorf("%s: the tools are %s", args[0], got)
		}
	}
}

func TestToolsNameTheCauseOfAFailure(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	c := open(t, n)
	for _, mcpClient := range []*client.Client{
		must(client.NewStreamableHttpClient(c.url + "/mcp")),
		must(client.NewStdioMCPClient(must(os.Executable()), []string{"SERVE_STDIO=" + n.Config.NATS})),
	} {
		defer mcpClient.Close()
		must(0, mcpClient.Start(t.Context()))
		must(mcpClient.Initialize(t.Context(), mcp.InitializeRequest{}))
		c.send(`{"type":"delete"}`).want(200)
		c.send(`{"type":"configure","options":{"topic":"none"}}`).want(200)
		type args = map[string]any
		for _, step := range []struct {
			tool string
			args args
			want string
		}{
			{"add_message", args{"record": "demo", "id": "m1", "text": "The sky is blue.", "pinned": true}, `false {"id":"m1","status":"included"}`},
			{"add_message", args{"record": "demo", "id": "m1", "text": "The sky is blue.", "pinned": true}, `false {"id":"m1","status":"duplicate"}`},
			{"add_message", args{"record": "demo", "id": "m1", "text": "Other words."}, "true id_conflict"},
			{"add_message", args{"record": "demo", "text": ""}, "true invalid"},
			{"add_message", args{"record": "demo", "text": "x", "reply": true}, "reply"},
			{"add_message", args{"record": "a.b", "text": "x"}, "true invalid: record"},
			{"search", args{"record": "demo.record x", "query": "x"}, "true invalid: record"},
			{"search", args{"record": "demo"}, "query"},
			{"get_context", args{"record": "absent"}, "true not_found"},
			{"get_context", args{"record": "demo", "max_tokens": 1}, "true over_budget"},
			{"get_context", args{"record": "demo"}, `"pinned":true`},
		} {
			result := must(mcpClient.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: step.tool, Arguments: step.args}}))
			if got := fmt.Sprint(result.IsError, " ", mcp.GetTextFromContent(result.Content[0])); !strings.Contains(got, step.want) {
				t.Errorf("%s %v: got %s, want %s", step.tool, step.args, got, step.want)
			}
		}
	}
	c.post("/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`).want(202)
	c.post("/mcp", `{`).want(400, "jsonrpc")
}
