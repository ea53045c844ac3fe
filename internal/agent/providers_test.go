package agent_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/internal/mcp/mcptest"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
)

// served runs an agent on a provider's adapter and a scripted server.
func served(t *testing.T, provider string, agent agent.Agent, replies ...llmtest.Reply) (*rig, *llmtest.Server) {
	return scripted(t, provider, agent, llmtest.Replies(replies...))
}

func scripted(t *testing.T, provider string, agent agent.Agent, script llmtest.Script) (*rig, *llmtest.Server) {
	server := llmtest.Start(t, provider, script)
	model, err := llm.NewClient(formats.OfVendor(provider), llm.Config{APIKey: "key", Model: "m", BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	agent.Model = model
	r := newRig(t, &agent)
	r.start()
	return r, server
}

func calling(name, arguments string) llmtest.Reply {
	return llmtest.Reply{Calls: []llmtest.Call{{Name: name, Arguments: arguments}}}
}

func TestProviders(t *testing.T) {
	const signature = "c2lnbmVk"
	for _, provider := range llmtest.Providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			r, server := served(t, provider, agent.Agent{},
				llmtest.Reply{Calls: []llmtest.Call{{Name: "elicit_selection", Arguments: choose, Signature: signature}, {Name: "search", Arguments: `{"query":"x"}`}}},
				llmtest.Reply{Text: "You ch", Cut: true},
				llmtest.Reply{Text: "You chose a."})
			r.ask("Go")
			q := r.question()
			r.result(events.OutcomeOK, "Nothing found")
			r.start() // another worker resumes
			r.answer(q, `"a"`)
			got := r.finished(events.StopEnd)
			if last := r.deltas[len(r.deltas)-1]; got.Text != "You chose a." || got.Usage.Calls != 3 || last.Step != 2 || last.Attempt != 2 {
				t.Errorf("got %+v, last delta %+v", got, last)
			}
			sent := server.Requests()[2].Messages
			if sent[2].Name != "elicit_selection" || sent[3].Name != "search" {
				t.Errorf("results %+v", sent[2:])
			}
			if calls := sent[1].Calls; provider == "gemini" && (calls[0].Signature != signature || calls[1].Signature != "") {
				t.Errorf("calls %+v", calls)
			}
		})
	}
}

func TestReferenceServersThroughARun(t *testing.T) {
	for _, transport := range []string{mcp.Stdio, mcp.StreamableHTTP} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			var agent agent.Agent
			for name, config := range map[string]mcp.Config{
				"everything": mcptest.Everything(t, transport), "files": mcptest.Filesystem(t, dir), "down": {Command: filepath.Join(dir, "absent")},
			} {
				server, err := mcp.New(name, config, zap.NewNop())
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(server.Close)
				agent.Servers = append(agent.Servers, server)
			}
			file := filepath.Join(dir, "note.txt")
			r, model := served(t, map[string]string{mcp.Stdio: "gemini", mcp.StreamableHTTP: "openai"}[transport], agent,
				calling("get-sum", `{"a":2,"b":3}`),
				calling("trigger-elicitation-request", `{}`),
				calling("write_file", fmt.Sprintf(`{"path":%q,"content":"hello"}`, file)),
				calling("read_text_file", fmt.Sprintf(`{"path":%q}`, file)),
				llmtest.Reply{Text: "Done."})
			r.ask("Go")
			r.result(events.OutcomeOK, "is 5")
			r.answer(r.question(), `{"name":"Example"}`)
			r.result(events.OutcomeOK, "Name: Example")
			r.result(events.OutcomeOK, "wrote")
			r.result(events.OutcomeOK, "hello")
			r.finished(events.StopEnd)
			for _, request := range model.Requests() {
				if strings.Count(request.Body, "tools are unavailable") != 1 || request.System != "" {
					t.Errorf("request %d does not tell once, after the prompt, of the server that is down: %s", request.N, request.Body)
				}
			}
		})
	}
}

// The rig's scripted model takes messages as they are.
func (script) Format() string { return "" }
