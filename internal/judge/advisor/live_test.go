package advisor

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/synapse/openai"
)

// TestLiveServer checks the wire format against a real server that needs no key.
// What the model writes is logged, and need not be of any use.
func TestLiveServer(t *testing.T) {
	url, name := os.Getenv("ECHO_TEST_MODEL_URL"), os.Getenv("ECHO_TEST_MODEL")
	if url == "" {
		t.Skip("needs an OpenAI-compatible server: set ECHO_TEST_MODEL_URL and ECHO_TEST_MODEL")
	}
	synapse, synapseErr := openai.New(openai.Config{BaseURL: url, Model: name})
	model, err := llm.NewClient(formats.Named(events.FormatOpenAI), llm.Config{BaseURL: url, Model: name})
	if err := errors.Join(synapseErr, err); err != nil {
		t.Fatal(err)
	}
	report := func(what string) func(any, events.Usage, error) {
		return func(got any, usage events.Usage, err error) {
			t.Logf("%s: %v, %+v, %v", what, got, usage, err)
			if err != nil && llm.Classify(err).Kind != llm.BadReply || usage.InputTokens == 0 {
				t.Errorf("%s did not reach the model", what)
			}
		}
	}
	ctx, a := t.Context(), New(synapse, Config{MaxInputTokens: 2000})
	report("prompt")(a.guard.Prompt(ctx, synapse, "What is the capital of France? Answer in one word."))
	questions := questionsOn("The sun is yellow.", "My name is John Doe.")
	report("review")(a.Review(ctx, questions))
	report("label")(a.Label(ctx, questions[1].Recent, false))
	trip := "Your flight to Lisbon leaves on Monday at nine from gate four, and you may bring one bag. The booking code is BK-7731."
	report("describe")(a.Describe(ctx, trip+" The hotel by the river has a pool, and serves breakfast until ten.", 48))
	report("summarise")(a.Summarise(ctx, trip, []core.Line{{Text: "I need a window seat, and a meal without nuts, since I am allergic."}, parcel(7)[0]}, 48))

	var pieces []string
	call := events.ToolCall{ID: "a", Name: "weather", Arguments: []byte(`{"city":"Lisbon"}`)}
	reply, err := a.guard.Generate(ctx, model, llm.Request{
		System: "Answer in one sentence.", NoTools: true, Tools: []llm.Tool{{Name: "weather"}},
		Messages: []events.ContextMessage{
			{Message: events.Message{Text: "What is the weather in Lisbon?"}},
			{Message: events.Message{Role: events.RoleAssistant, ToolCalls: []events.ToolCall{call}}},
			{Message: events.Message{Role: events.RoleTool, ToolCallID: call.ID, Text: "Sunny, 24 degrees."}},
		},
	}, func(d events.Delta) { pieces = append(pieces, d.Text) })
	report("generate")(reply.Message.Text, reply.Usage, err)
	if len(pieces) < 2 || strings.Join(pieces, "") != reply.Message.Text {
		t.Errorf("streamed %q", pieces)
	}
}
