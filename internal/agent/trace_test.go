package agent_test

import (
	"context"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/pkg/events"
)

func TestARunKeepsItsTrace(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans)))
	t.Cleanup(func() { otel.SetTracerProvider(noop.NewTracerProvider()) })

	tools := server.NewMCPServer("test", "1")
	tools.AddTool(sdk.NewTool("parent"), func(_ context.Context, r sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		inMeta, _ := r.Params.Meta.AdditionalFields["traceparent"].(string)
		return sdk.NewToolResultText(r.Header.Get("Traceparent") + " " + inMeta), nil
	})
	site := httptest.NewServer(server.NewStreamableHTTPServer(tools))
	t.Cleanup(site.Close)
	remote, err := mcp.New("remote", mcp.Config{URL: site.URL}, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(remote.Close)
	r, _ := served(t, "openai", agent.Agent{Servers: []*mcp.Server{remote}},
		calling("elicit_selection", choose), calling("parent", `{"a":"`+private+`"}`), llmtest.Reply{Text: private})

	// The second request waits behind the first, whose answer comes in a third trace
	// and goes to another worker.
	first, second, parent := strings.Repeat("1", 32), strings.Repeat("2", 32), strings.Repeat("a", 16)
	r.kill()
	for _, id := range []string{first, second} {
		r.trace = "00-" + id + "-" + parent + "-01"
		r.ask(private)
	}
	r.start()
	q := r.question()
	r.start()
	r.trace = "00-" + strings.Repeat("3", 32) + "-" + parent + "-01"
	r.answer(q, `"a"`)
	r.result(events.OutcomeOK, `"a"`)
	sent := r.result(events.OutcomeOK, first).Result
	r.finished(events.StopEnd)
	r.finished(events.StopEnd)

	got := map[string][]string{}
	for _, span := range spans.Ended() {
		id := span.SpanContext().TraceID().String()
		if span.Parent().SpanID().String() == parent {
			got[id] = append(got[id], span.Name())
		}
		if own := "00-" + id + "-" + span.SpanContext().SpanID().String() + "-01"; span.Name() == "execute_tool parent" && sent != own+" "+own {
			t.Errorf("the server got %q, want %s twice", sent, own)
		}
		r.lacks(private, span.Attributes(), span.Status(), span.Events())
	}
	const asks = "execute_tool elicit_selection"
	if !slices.Equal(got[first], []string{"chat", asks, asks, "chat", "execute_tool parent", "chat"}) || !slices.Equal(got[second], []string{"chat"}) {
		t.Errorf("spans by trace: %v", got)
	}
}
