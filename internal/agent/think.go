package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/contexts"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// maxTries of one step end a run that kills every worker that takes it.
	maxTries = 20
	// attemptsPerTry keeps the attempts of each try above those of the last.
	attemptsPerTry = 100
	// longestSettling is about the most that a step waits for the archive stage.
	longestSettling = 512 * time.Millisecond
	// searchedBytes of the message to answer are the query for its context.
	searchedBytes = 2 << 10

	lastStepNote   = "You can call no more tools. Reply to the user now with what you have, and say what is left undone."
	serverDownNote = "Some of your tools are unavailable at the moment. If the user needs one of them, say so."
)

// think asks the model for the run's next message.
func (s *Stage) think(ctx context.Context, pass *stage.Pass, agent *Agent) error {
	begun := pass.Run()
	id := begun.ID
	if begun.Tries >= maxTries {
		runs.Fail(pass.BeginLog(), id, events.CodeInternal, fmt.Sprintf("the model's reply was interrupted %d times; see the agent-worker's log", maxTries))
		return nil
	}
	if err := pass.Update(ctx, func(tx *core.LogTx) { runs.BeginStep(tx, id) }); err != nil {
		return err
	}
	seen := settled(ctx, pass)
	run := seen.Agent.Run
	if run == nil || run.ID != id {
		return seen.Err()
	}
	asked := premise{id, seen.Epoch()}
	thinking, stop := s.watch(ctx, pass.Record, asked)
	reply, err := s.generate(thinking, pass, seen, agent)
	interrupted := err != nil && thinking.Err() != nil
	stop()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return land(ctx, pass, func(tx *core.LogTx) {
		runs.Spend(tx, id, reply.Usage)
		if asked.stands(tx.Agent.Run, tx.Epoch()) && !interrupted {
			conclude(tx, id, reply, err, run.Step >= agent.maxSteps())
		}
	})
}

// settled loads the record. Where reasoning is bound, it first gives the archive stage a
// moment to catch up: a change after this request would cost the reply its reasoning.
func settled(ctx context.Context, pass *stage.Pass) *core.Snapshot {
	for wait := time.Millisecond; ; wait *= 2 {
		seen := pass.Fresh(ctx).Snapshot()
		behind := seen.Window.Binds && seen.Window.Cursor < seen.Log.Count
		if !behind || wait > longestSettling/2 || !pause(ctx, wait) {
			return seen
		}
	}
}

// A premise is what a reply depends on: that its run goes on, and that nothing has been
// erased from its context.
type premise struct{ run, epoch string }

func (p premise) stands(run *core.Run, epoch string) bool {
	return run != nil && run.ID == p.run && epoch == p.epoch
}

// watch returns a context that ends once the premise no longer stands.
func (s *Stage) watch(ctx context.Context, record string, p premise) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		for pause(ctx, watchEvery) {
			seen := s.glance(ctx, record)
			if !p.stands(seen.Run(), seen.Epoch()) {
				return
			}
		}
	}()
	return ctx, func() { cancel(); <-done }
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (s *Stage) generate(ctx context.Context, pass *stage.Pass, seen *core.Snapshot, agent *Agent) (llm.Reply, error) {
	run := seen.Agent.Run
	request, tokens, err := s.request(ctx, pass, seen, agent)
	if err != nil {
		return llm.Reply{}, err
	}
	ctx, end := startModelCall(ctx, pass.Record, run.ID, run.Agent, run.Step+1)
	reply, err := agent.Guard.Generate(ctx, agent.Model, request, func(attempt int, text string) {
		s.Stream(pass.Record, events.Delta{Run: run.ID, Step: run.Step + 1, Attempt: (run.Tries-1)*attemptsPerTry + attempt, Text: text})
	})
	if u := &reply.Usage; err == nil && u.InputTokens+u.OutputTokens == 0 {
		u.InputTokens = tokens
		u.OutputTokens = tokenizer.Count(reply.Message.Text) + core.CallTokens(reply.Message.ToolCalls)
	}
	end(reply, err)
	return reply, err
}

// request fits the prompt, the tools and the context together into the budget.
func (s *Stage) request(ctx context.Context, pass *stage.Pass, seen *core.Snapshot, agent *Agent) (request llm.Request, tokens int, err error) {
	run := seen.Agent.Run
	secrets, err := s.vault(ctx, pass, run)
	if err != nil {
		return request, 0, err
	}
	offers, down := agent.Offers(ctx, secrets.toolContext)
	var notes []string
	if len(down) > 0 {
		notes = append(notes, serverDownNote)
		if run.Step == 0 && ctx.Err() == nil {
			s.Log.Warn("a run goes without some of its tools", zap.String("record", pass.Record), zap.String("cause", secrets.hide(errors.Join(down...).Error())))
		}
	}
	request.NoTools = run.Step >= agent.maxSteps()
	if request.NoTools {
		notes = append(notes, lastStepNote)
	}
	request.System = agent.prompt(notes...)
	reserve := provider.PromptTokens(request.System)
	for _, offer := range offers {
		declared := declare(offer.Tool)
		request.Tools = append(request.Tools, declared)
		reserve += costOf(declared)
	}

	c, err := contexts.ForRun(seen, contexts.Options{Format: agent.Model.Format(), Reserve: reserve, Found: s.found(ctx, seen, agent)})
	if e, ok := errors.AsType[*events.Error](err); ok && e.Code == events.CodeOverBudget {
		err = events.Errorf(e.Code, "%s (the agent's prompt and its %d tools take %d of those tokens)", e.Message, len(offers), reserve)
	}
	if err != nil {
		return request, 0, err
	}
	request.Messages = c.Messages
	if !awaitsReply(c.Messages) { // providers refuse a request that leaves the model nothing to answer
		request.Messages = append(c.Messages, events.ContextMessage{Message: events.Message{Role: events.RoleUser, Text: provider.Continuation}})
	}
	return request, c.Tokens + reserve, nil
}

func awaitsReply(messages []events.ContextMessage) bool {
	if len(messages) == 0 {
		return false
	}
	last := messages[len(messages)-1].Role
	return last == events.RoleUser || last == events.RoleTool
}

// requestText returns the text of the message that a run answers.
func requestText(messages core.Messages, run *core.Run) string {
	return messages.Original(messages.Entry(run.N)).Text
}

// found returns the positions of old messages that bear on the run's own.
func (s *Stage) found(ctx context.Context, seen *core.Snapshot, agent *Agent) []int {
	run := seen.Agent.Run
	if agent.Forgetful || run.N == 1 {
		return nil
	}
	earlier := *seen // the run's own steps would push the finds about from one step to the next
	earlier.Log.Count = run.N - 1
	positions, err := reads.Finds(ctx, s.Finder, &earlier, tokenizer.ClipBytes(requestText(seen.Messages, run), searchedBytes))
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("a run goes without search", zap.String("record", seen.Record()), zap.Error(err))
	}
	return positions
}

// conclude stores what came of asking the model.
func conclude(tx *core.LogTx, id string, generated llm.Reply, err error, last bool) {
	reply := generated.Message
	if len(reply.Text) > events.MaxTextBytes || len(reply.ToolCalls) > events.MaxToolCalls {
		err = llm.Failf(llm.BadReply, "the reply has %d bytes and %d calls; the limits are 512 KiB and %d", len(reply.Text), len(reply.ToolCalls), events.MaxToolCalls)
	}
	failure, fromModel := errors.AsType[*llm.Failure](err)
	refusal, fromRules := errors.AsType[*events.Error](err)
	switch {
	case fromModel:
		runs.Fail(tx, id, string(failure.Kind), failure.Error())
	case fromRules:
		runs.Fail(tx, id, refusal.Code, refusal.Message)
	case err != nil:
		runs.Fail(tx, id, events.CodeInternal, err.Error())
	case generated.Cut:
		reply.Metadata = core.Encode(map[string]string{"stop": events.StopLength}) // it outlasts the event
		runs.Finish(tx, id, reply, events.StopLength)
	case last:
		if len(reply.ToolCalls) > 0 {
			reply = events.Message{Text: reply.Text} // some models call all the same
		}
		runs.Finish(tx, id, reply, events.StopMaxSteps)
	case len(reply.ToolCalls) > 0:
		runs.AddCalls(tx, id, reply)
	default:
		runs.Finish(tx, id, reply, events.StopEnd)
	}
}
