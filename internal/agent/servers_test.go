package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
)

// chunks is a Chat Completions stream of these deltas.
func chunks(finish string, deltas ...string) llmtest.Reply {
	var body strings.Builder
	for _, delta := range deltas {
		fmt.Fprintf(&body, "data: {\"choices\":[{\"delta\":%s}]}\n\n", delta)
	}
	fmt.Fprintf(&body, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":%q}]}\n\ndata: [DONE]\n\n", finish)
	return llmtest.Reply{Body: body.String()}
}

// Each server is strict in its own way: about roles, about the prefix of its thinking,
// about the items that follow its reasoning, or about signatures.
func TestEveryTurnIsAnsweredWhileTheWindowMoves(t *testing.T) {
	for _, provider := range llmtest.Providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			r, server := scripted(t, provider, agent.Agent{}, func(req llmtest.Request) llmtest.Reply {
				if req.Last().Role == "tool" {
					return llmtest.Reply{Reasoning: "Nothing there.", Text: "I found nothing."}
				}
				return llmtest.Reply{Reasoning: "I will search.", Calls: []llmtest.Call{{Name: "search", Arguments: `{"query":"x"}`}}}
			})
			r.send(`{"type":"configure","options":{"capacity":4}}`)
			r.send(`{"role":"assistant","text":"Welcome."}`)
			for turn := range 6 {
				r.ask(fmt.Sprint("Where is parcel ", turn, "?"))
				r.finished(events.StopEnd)
				r.send(`{"role":"system","text":"Note %d."}`, turn)
				r.send(`{"text":"Thanks."}`)
			}
			if first := server.Requests()[1]; first.Messages[len(first.Messages)-2].Reasoning != "I will search." {
				t.Errorf("the first call went back without its reasoning: %s", first.Body)
			}
		})
	}
}

func TestAServersReasoningStateGoesBackToIt(t *testing.T) {
	const call = `"index":0,"id":"functions.search:0","function":{"name":"search","arguments":"{\"query\":\"x\"}"}`
	for want, deltas := range map[string][]string{
		`"reasoning_content":"Let me see."`: {`{"reasoning_content":"Let me "}`, `{"reasoning_content":"see."}`, `{"reasoning_content":null,"tool_calls":[{` + call + `}]}`},
		`"reasoning_content":""`:            {`{"reasoning_content":"","tool_calls":[{` + call + `}]}`},
		`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"Let me see.","signature":"c2ln"},{"type":"reasoning.encrypted","data":"QQ=="}]`: {
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"Let me "}]}`, `{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"see."}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"c2ln"},{"type":"reasoning.encrypted","data":"QQ=="}],"tool_calls":[{` + call + `}]}`,
		},
		`"extra_content":{"google":{"thought_signature":"c2ln"}}}]`: {`{"tool_calls":[{` + call + `,"extra_content":{"google":{"thought_signature":"c2ln"}}}]}`},
		`"tool_call_id":"functions.search:0"`:                       {`{"tool_calls":[{` + call + `}]}`},
	} {
		r, server := served(t, "openai", agent.Agent{}, chunks("tool_calls", deltas...), llmtest.Reply{Text: "Done."})
		r.ask("Go")
		r.finished(events.StopEnd)
		if sent := server.Requests()[1].Body; !strings.Contains(sent, want) {
			t.Errorf("want %s in %s", want, sent)
		}
	}
}

func TestAReplyHasNoThoughtsAndNoJSON(t *testing.T) {
	for _, deltas := range [][]string{
		{`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]}]}`, `{"content":[{"type":"text","text":"Good "}]}`, `{"content":"day."}`},
		{`{"content":"<th"}`, `{"content":"ink>Hm.</"}`, `{"content":"think>\n"}`, `{"content":"\nGood day."}`},
	} {
		r, _ := served(t, "openai", agent.Agent{}, chunks("stop", deltas...))
		r.ask("Go")
		got, shown := r.finished(events.StopEnd), ""
		for _, delta := range r.deltas {
			shown += delta.Text
		}
		if got.Text != "Good day." || shown != got.Text {
			t.Errorf("%s: showed %q, and replied %q", deltas, shown, got.Text)
		}
	}
}

func TestAReplyThatTheServerGaveUpOnIsAskedForAgain(t *testing.T) {
	t.Parallel()
	r, _ := served(t, "openai", agent.Agent{}, llmtest.Reply{Text: "Good", Finish: "insufficient_system_resource"}, llmtest.Reply{Text: "Good day."})
	r.ask("Go")
	if got := r.finished(events.StopEnd); got.Text != "Good day." || got.Usage.Calls != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestACutReplyIsMarked(t *testing.T) {
	for _, provider := range llmtest.Providers {
		r, _ := served(t, provider, agent.Agent{}, llmtest.Reply{Text: "Good d", AtLimit: true})
		r.ask("Go")
		if got := r.finished(events.StopLength); got.Text != "Good d" || got.Reply == "" {
			t.Errorf("%s: got %+v", provider, got)
		}
		if !strings.Contains(r.stored(), `"metadata":{"stop":"length"}`) {
			t.Errorf("%s: the stored reply is not marked", provider)
		}
	}
}

func TestSpentCreditIsNotRetried(t *testing.T) {
	for _, provider := range llmtest.Providers {
		r, server := served(t, provider, agent.Agent{}, llmtest.Reply{Status: 429, Body: `{"error":{"message":"Add credit.","code":"credit_balance_exhausted"}}`})
		r.ask("Go")
		if got := next[events.RunFailure](r, events.RunFailed); got.Code != "quota" || len(server.Requests()) != 1 {
			t.Errorf("%s: got %+v after %d requests", provider, got, len(server.Requests()))
		}
	}
}
