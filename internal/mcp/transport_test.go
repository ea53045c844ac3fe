package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/pkg/tool"
)

// TestMain makes the test's own binary the stdio server that a client starts.
func TestMain(m *testing.M) {
	switch os.Getenv("SERVE_STDIO") {
	case "flood":
		_ = server.NewStdioServer(flood()).Listen(context.Background(), os.Stdin, os.Stdout)
	case "stubborn":
		_ = server.NewStdioServer(with("find", says("found"))).Listen(context.Background(), os.Stdin, os.Stdout)
		never, held, _ := os.Pipe()
		defer held.Close()
		_, _ = io.Copy(io.Discard, never)
	case "strict":
		serveStrictly(os.Stdin, os.Stdout)
	case "broken":
		fmt.Fprintln(os.Stderr, "no such database")
	default:
		m.Run()
	}
}

func self(t *testing.T, role string) mcp.Config {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return mcp.Config{Command: program, Env: map[string]string{"SERVE_STDIO": role}}
}

// serveStrictly ends at a request from after its time, without a reply, as a server on
// the Python SDK up to 1.9.3 does.
func serveStrictly(in io.Reader, out io.Writer) {
	results := map[string]string{
		"initialize": `{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"old","version":"1"}}`,
		"ping":       `{}`,
		"tools/list": `{"tools":[{"name":"find","inputSchema":{"type":"object"}}]}`,
		"tools/call": `{"content":[{"type":"text","text":"found"}]}`,
	}
	for requests := json.NewDecoder(in); ; {
		var request struct {
			ID     raw
			Method string
		}
		if requests.Decode(&request) != nil {
			return
		}
		if request.Method == "notifications/initialized" {
			continue
		}
		result, known := results[request.Method]
		if !known {
			return
		}
		fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result)
	}
}

func TestAChildThatDiesAtAnUnknownRequestLoads(t *testing.T) {
	t.Parallel()
	want(t, call(t, open(t, "test", self(t, "strict")), "find", tool.Call{}), "found")
}

// flood is a server whose "read" and "write" reply with too much, while a call
// of "wait" is in flight. That one ends with "count".
func flood() *server.MCPServer {
	var floods atomic.Int32
	waiting, counted := make(chan struct{}), make(chan struct{})
	tooMuch := func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		<-waiting
		floods.Add(1)
		return sdk.NewToolResultText(strings.Repeat("x", 32<<20)), nil
	}
	s := with("write", tooMuch)
	s.AddTool(sdk.NewTool("read", sdk.WithReadOnlyHintAnnotation(true)), tooMuch)
	s.AddTool(sdk.NewTool("wait"), func(ctx context.Context, _ sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		close(waiting)
		select {
		case <-counted:
		case <-ctx.Done():
		}
		return sdk.NewToolResultText("waited"), nil
	})
	s.AddTool(sdk.NewTool("count"), func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		close(counted)
		return sdk.NewToolResultText(fmt.Sprint(floods.Load(), " floods")), nil
	})
	return s
}

func TestAChildThatDoesNotStartSaysWhy(t *testing.T) {
	for text, config := range map[string]mcp.Config{
		"no such database":           self(t, "broken"),
		"connect: start the command": {Command: t.TempDir()},
	} {
		if _, err := open(t, "test", config).Tools(t.Context(), nil); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %s", err, text)
		}
	}
}

func TestCloseEndsAChildThatOutlivesItsInput(t *testing.T) {
	t.Parallel()
	s := open(t, "test", self(t, "stubborn"))
	want(t, call(t, s, "find", tool.Call{}), "found")
	s.Close() // waits for the process
}

func TestHandshakeOnlySendsNothingNewer(t *testing.T) {
	web := server.NewStreamableHTTPServer(with("find", says("found")))
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sdk.IsModernProtocol(r.Header.Get("Mcp-Protocol-Version")) {
			t.Errorf("got a request for %s", r.Header.Get("Mcp-Method"))
		}
		web.ServeHTTP(w, r)
	}))
	want(t, call(t, open(t, "test", mcp.Config{URL: url, HandshakeOnly: true}), "find", tool.Call{}), "found")
}
