package openai_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider/openai"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
)

func TestStreamsOfCompatibleServers(t *testing.T) {
	call := func(id, name, arguments string) string {
		return fmt.Sprintf(`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":%q,"function":{"name":%q,"arguments":%q}}]}}]}`, id, name, arguments)
	}
	finish := func(reason string) string { return `{"choices":[{"finish_reason":"` + reason + `"}]}` }
	const text = `{"choices":[{"delta":{"content":"So"}}]}`
	for name, c := range map[string]struct {
		chunks []string
		want   string
	}{
		"one index for all calls": {[]string{call("1", "a", `{"x":1}`), call("2", "b", ""), finish("stop")}, `a{"x":1}b{}`},
		"a repeated id and name":  {[]string{call("1", "a", `{"x"`), call("1", "a", `:1}`), finish("tool_calls")}, `a{"x":1}`},
		"broken arguments":        {[]string{call("", "a", `{x`), finish("tool_calls")}, `a"{x"`},
		"text cut short":          {[]string{text, finish("length")}, "So"},
		"a call cut short":        {[]string{call("1", "a", `{`), finish("length")}, "bad_reply"},
		"filtered":                {[]string{text, finish("content_filter")}, "blocked"},
		"an error after text":     {[]string{text, `{"error":{"code":429,"message":"slow"}}`}, "rate_limited"},
		"done but not finished":   {[]string{text, "[DONE]"}, "unavailable"},
	} {
		server := llmtest.OpenAI(t, llmtest.Replies(llmtest.Reply{Body: ": keep-alive\n\ndata: " + strings.Join(c.chunks, "\n\ndata: ") + "\n\n"}))
		m, err := llm.NewClient(openai.API{}, llm.Config{Model: "m", BaseURL: server.URL, ReasoningEffort: "none"})
		if err != nil {
			t.Fatal(err)
		}
		reply, err := m.Generate(t.Context(), llm.Request{Messages: []events.ContextMessage{{Message: events.Message{Text: "Hi"}}}}, nil)
		got := reply.Message.Text
		for _, call := range reply.Message.ToolCalls {
			got += call.Name + string(call.Arguments)
		}
		if err != nil {
			got += string(llm.Classify(err).Kind)
		}
		if got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
		if sent := server.Requests()[0]; sent.Header.Get("Authorization") != "" || !strings.Contains(sent.Body, `"reasoning_effort":"none"`) {
			t.Errorf("sent %v %s", sent.Header, sent.Body)
		}
	}
}
