package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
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
		if string(got) != "add_message! erase_user! export_user get_context label_record! list_records recall search search_user\n" {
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

// A browser sends the requests of another site's page, and reports each header
// that CORS would keep the page from sending or reading.
type browser struct{ page caller }

func (b browser) RoundTrip(r *http.Request) (*http.Response, error) {
	allowed := b.page.as("").do("OPTIONS", r.URL.Path, "").want(204).header.Get("Access-Control-Allow-Headers")
	for name := range r.Header {
		if !listsHeader("Accept, "+allowed, name) {
			b.page.t.Errorf("the page may not send %s", name)
		}
	}
	r = r.Clone(r.Context())
	r.Header.Set("Origin", b.page.header.Get("Origin"))
	response, err := b.page.client.Transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	for name := range response.Header {
		needed := strings.HasPrefix(name, "Mcp-") || listsHeader("Retry-After, WWW-Authenticate", name)
		if needed && !listsHeader(response.Header.Get("Access-Control-Expose-Headers"), name) {
			b.page.t.Errorf("the page may not read %s", name)
		}
	}
	return response, nil
}

func listsHeader(list, name string) bool {
	return slices.Contains(strings.Split(strings.ToLower(list), ", "), strings.ToLower(name))
}

func TestAnotherSitesPageSpeaksEveryVersion(t *testing.T) {
	t.Parallel()
	const site = "https://app.example"
	c := start(t, pipeline(t), gateway.Config{Token: ownerToken, Origins: []string{site}}, gateway.Limits{})
	c.send(`{"text":"The sky is blue."}`).want(200)
	web := &http.Client{Transport: browser{c.with("Origin", site)}}
	for _, version := range []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"} {
		page := must(client.NewStreamableHttpClient(c.url+"/mcp", transport.WithHTTPBasicClient(web),
			transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + ownerToken})))
		defer page.Close()
		must(0, page.Start(t.Context()))
		must(page.Initialize(t.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: version}}))
		for _, tool := range must(page.ListTools(t.Context(), mcp.ListToolsRequest{})).Tools {
			if strings.Contains(string(must(tool.MarshalJSON())), "x-mcp-header") {
				t.Errorf("%s makes a page send a header of its own", tool.Name)
			}
		}
		result := must(page.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "get_context", Arguments: map[string]any{"record": "demo"}}}))
		if result.IsError || page.ProtocolVersion() != version {
			t.Errorf("%s: spoke %s, and got %v", version, page.ProtocolVersion(), result.Content)
		}
	}

	refused, err := web.Post(c.url+"/mcp", "application/json", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	defer refused.Body.Close()
	if refused.StatusCode != 401 {
		t.Errorf("without a token: %s", refused.Status)
	}
}
