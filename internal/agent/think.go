package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// maxTries of one step end a run that kills every worker that takes it.
	maxTries = 20
	// attemptsPerTry keeps the attempts of each try above those of the last.
	attemptsPerTry = 100
	// contextHits from search are offered to each context.
	contextHits    = 8
	mostQueryBytes = 2 << 10

	lastStepNote   = "You can call no more tools. Reply to the user now with what you have, and say what is left undone."
	serverDownNote = "Some of your tools are unavailable at the moment. If the user needs one of them, say so."
)

// think asks the model for the run's next message.
func (l *Stage) think(ctx context.Context, step *stage.Step, agent *Agent) error {
	id := step.Run().ID
	if step.Run().Tries >= maxTries {
		step.FailRun(id, events.CodeInternal, fmt.Sprintf("the model's reply was interrupted %d times; see the agent-worker's log", maxTries))
		return nil
	}
	if err := step.Update(ctx, func(s *core.State) error { s.BeginStep(id); return nil }); err != nil {
		return err
	}
	seen := step.Fresh(ctx)
	run := seen.Run()
	if run == nil || run.ID != id {
		return seen.Err()
	}
	// A reply made from a context that has since been erased from must not land.
	epoch := seen.Epoch() // the watcher must not touch seen, which loads as it is read
	stands := func(s *core.State) bool { return s.Run() != nil && s.Run().ID == id && s.Epoch() == epoch }
	thinking, stop := l.watch(ctx, step.Record, stands)
	reply, err := l.generate(thinking, step, seen, agent)
	interrupted := err != nil && thinking.Err() != nil
	stop()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return land(ctx, step, func(s *core.State) {
		s.Spend(id, reply.Usage)
		if stands(s) && !interrupted {
			conclude(s, id, reply, err, run.Step >= agent.maxSteps())
		}
	})
}

// watch returns a context that ends once the record no longer stands.
func (l *Stage) watch(ctx context.Context, record string, stands func(*core.State) bool) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		for pause(ctx) && stands(l.glance(ctx, record)) {
			continue
		}
	}()
	return ctx, func() { cancel(); <-done }
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(watchEvery):
		return true
	}
}

func (l *Stage) generate(ctx context.Context, step *stage.Step, seen *core.State, agent *Agent) (llm.Reply, error) {
	run := seen.Run()
	request, tokens, err := l.request(ctx, step, seen, agent)
	if err != nil {
		return llm.Reply{}, err
	}
	ctx, end := startModelCall(ctx, step.Record, run.ID, run.Agent, run.Step+1)
	reply, err := agent.Guard.Generate(ctx, agent.Model, request, func(attempt int, text string) {
		l.Stream(step.Record, events.Delta{Run: run.ID, Step: run.Step + 1, Attempt: (run.Tries-1)*attemptsPerTry + attempt, Text: text})
	})
	if u := &reply.Usage; err == nil && u.InputTokens+u.OutputTokens == 0 {
		u.InputTokens, u.OutputTokens = tokens, tokenizer.Count(reply.Message.Text)
		for _, call := range reply.Message.ToolCalls {
			u.OutputTokens += tokenizer.Count(call.Name) + tokenizer.Count(string(call.Arguments))
		}
	}
	end(reply, err)
	return reply, err
}

// request fits the prompt, the tools and the context together into the budget.
func (l *Stage) request(ctx context.Context, step *stage.Step, seen *core.State, agent *Agent) (request llm.Request, tokens int, err error) {
	run := seen.Run()
	secrets, err := l.vault(ctx, step, run)
	if err != nil {
		return request, 0, err
	}
	offers, down := agent.Offers(ctx, secrets.toolContext)
	var notes []string
	if len(down) > 0 {
		notes = append(notes, serverDownNote)
		if run.Step == 0 && ctx.Err() == nil {
			l.Log.Warn("a run goes without some of its tools", zap.String("record", step.Record), zap.String("cause", secrets.hide(errors.Join(down...).Error())))
		}
	}
	if request.NoTools = run.Step >= agent.maxSteps(); request.NoTools {
		notes = append(notes, lastStepNote)
	}
	request.System = agent.prompt(notes...)
	reserve := provider.PromptTokens(request.System)
	for _, offer := range offers {
		declared := declare(offer.Tool)
		request.Tools, reserve = append(request.Tools, declared), reserve+costOf(declared)
	}

	c, err := seen.RunContext(core.ContextOptions{Reserve: reserve, Found: l.found(ctx, seen, agent)})
	if e, ok := errors.AsType[*events.Error](err); ok && e.Code == events.CodeOverBudget {
		err = events.Errorf(e.Code, "%s (the agent's prompt and its %d tools take %d of those tokens)", e.Message, len(offers), reserve)
	}
	// Providers refuse a request that leaves the model nothing to answer.
	request.Messages = c.Messages
	if n := len(c.Messages); n == 0 || c.Messages[n-1].Role != events.RoleUser && c.Messages[n-1].Role != events.RoleTool {
		request.Messages = append(c.Messages, events.ContextMessage{Message: events.Message{Role: events.RoleUser, Text: provider.Continuation}})
	}
	return request, c.Tokens + reserve, err
}

// found returns the positions of old messages that bear on the run's own.
func (l *Stage) found(ctx context.Context, seen *core.State, agent *Agent) (positions []int) {
	query := tokenizer.ClipBytes(seen.RequestText(), mostQueryBytes)
	if agent.Forgetful || query == "" || seen.Run().N == 1 {
		return nil
	}
	hits, err := l.Finder.Find(ctx, seen, query, contextHits)
	if err != nil && ctx.Err() == nil {
		l.Log.Warn("a run goes without search", zap.String("record", seen.Record), zap.Error(err))
	}
	for _, hit := range hits {
		positions = append(positions, hit.N)
	}
	return positions
}

// conclude stores what came of asking the model.
func conclude(s *core.State, id string, generated llm.Reply, err error, last bool) {
	reply := generated.Message
	if len(reply.Text) > events.MaxTextBytes || len(reply.ToolCalls) > events.MaxToolCalls {
		err = llm.Failf(llm.BadReply, "the reply has %d bytes and %d calls; the limits are 512 KiB and %d", len(reply.Text), len(reply.ToolCalls), events.MaxToolCalls)
	}
	failure, fromModel := errors.AsType[*llm.Failure](err)
	refusal, fromRules := errors.AsType[*events.Error](err)
	switch {
	case fromModel:
		s.FailRun(id, string(failure.Kind), failure.Error())
	case fromRules:
		s.FailRun(id, refusal.Code, refusal.Message)
	case err != nil:
		s.FailRun(id, events.CodeInternal, err.Error())
	case generated.Cut:
		s.FinishRun(id, reply, events.StopLength)
	case last:
		if len(reply.ToolCalls) > 0 {
			reply = events.Message{Text: reply.Text} // some models call all the same
		}
		s.FinishRun(id, reply, events.StopMaxSteps)
	case len(reply.ToolCalls) > 0:
		s.AddCalls(id, reply)
	default:
		s.FinishRun(id, reply, events.StopEnd)
	}
}
