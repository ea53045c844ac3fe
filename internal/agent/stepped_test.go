package agent_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

var reading = doing("read", func(_ context.Context, call tool.Call) (string, error) {
	return strings.Repeat(fmt.Sprintf("A line of the page %s.\n", call.Arguments), 40), nil
})

func TestAnthropicTakesARunOfAHundredStepsWithCompactions(t *testing.T) {
	t.Parallel()
	const steps = 100
	r, server := scripted(t, "anthropic", agent.Agent{MaxSteps: 2 * steps, Tools: []tool.Tool{reading}}, func(req llmtest.Request) llmtest.Reply {
		if req.N > steps {
			return llmtest.Reply{Reasoning: "That is all.", Text: "Done."}
		}
		reply := calling("read", fmt.Sprintf(`{"page":%d}`, req.N))
		reply.Reasoning = fmt.Sprint("Now page ", req.N, ".")
		return reply
	})
	r.patience = 5 * time.Minute
	r.send(`{"type":"configure","options":{"preset":"thrifty","max_tokens":12000}}`)
	r.ask("Read the book.")
	got, thoughtful := r.finished(events.StopEnd), 0
	for _, request := range server.Requests() {
		if slices.ContainsFunc(request.Messages, func(m llmtest.Message) bool { return m.Reasoning != "" }) {
			thoughtful++
		}
	}
	if compactions := len(r.all(events.ContextCompacted)); got.Usage.Calls != steps+1 || compactions < 3 || thoughtful < steps/2 {
		t.Errorf("%d calls, %d of them with thinking, and %d compactions", got.Usage.Calls, thoughtful, compactions)
	}
}

func TestFindsAndNotesStayWhereARequestHadThem(t *testing.T) {
	read := calls("read", `{}`)
	bubble(t, agent.Agent{MaxSteps: 2, Tools: []tool.Tool{reading}}, []reply{read, read, says("Enough."), read, says("Done.")}, func(r *rig) {
		r.send(`{"type":"configure","options":{"preset":"thrifty","capacity":2,"summary":false}}`)
		for _, text := range []string{"The combination is 4711.", "Thanks.", "Hello again.", "Fine."} {
			r.send(`{"text":%q}`, text)
		}
		r.send(`{"type":"configure","options":{"capacity":0}}`)
		synctest.Wait()
		r.ask("combination")
		r.finished(events.StopMaxSteps)
		r.ask("Go on")
		r.finished(events.StopEnd)

		requests := r.asked()
		for i, request := range requests[1:] {
			if before := requests[i]; !strings.HasPrefix(transcript(request), transcript(before)) || request.System != before.System {
				t.Errorf("request %d is %s\nafter %s", i+2, transcript(request), transcript(before))
			}
		}
		if first, last := transcript(requests[0]), transcript(requests[4]); !strings.HasSuffix(first, "4711.") || !strings.Contains(last, "no more tools") {
			t.Errorf("the first request is %s\nand the last %s", first, last)
		}
	})
}
