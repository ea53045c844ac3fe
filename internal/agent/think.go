package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// maxTries of one step end a run that kills every worker that takes it.
	maxTries = 20
	// attemptsPerTry keeps the attempts of each try above those of the last.
	attemptsPerTry = 100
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
	var reply llm.Reply
	request, err := s.request(thinking, pass, seen, agent)
	if err == nil {
		reply, err = s.generate(thinking, pass.Record, run, agent, request)
	}
	interrupted := err != nil && thinking.Err() != nil
	stop()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, core.ErrChanged) {
		return nil // the next pass begins the step again
	}
	return land(ctx, pass, func(tx *core.LogTx) {
		runs.Spend(tx, id, reply.Usage)
		if asked.stands(tx.Agent.Run, tx.Epoch()) && !interrupted {
			conclude(tx, id, request, reply, err)
		}
	})
}

// settled loads the record. Where reasoning is bound or compaction is stepped, it first gives
// the archive stage a moment to catch up.
func settled(ctx context.Context, pass *stage.Pass) *core.Snapshot {
	for wait := time.Millisecond; ; wait *= 2 {
		seen := pass.Fresh(ctx).Snapshot()
		changeIsDear := seen.Window.Binds || core.Stepped(seen.Window.Settings)
		if !changeIsDear || !seen.Unsettled() || wait >= core.LongestSettling || delay.Sleep(ctx, wait) != nil {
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
		for delay.Sleep(ctx, watchEvery) == nil {
			seen := s.glance(ctx, record)
			if !p.stands(seen.Run(), seen.Epoch()) {
				return
			}
		}
	}()
	return ctx, func() { cancel(); <-done }
}

func (s *Stage) generate(ctx context.Context, record string, run *core.Run, agent *Agent, request request) (llm.Reply, error) {
	ctx, end := startModelCall(ctx, record, run.ID, run.Agent, run.Step+1)
	reply, err := agent.Guard.Generate(ctx, agent.Model, request.Request, func(piece events.Delta) {
		piece.Run, piece.Step, piece.Attempt = run.ID, run.Step+1, (run.Tries-1)*attemptsPerTry+piece.Attempt
		s.Stream(record, piece)
	})
	if u := &reply.Usage; err == nil && u.InputTokens+u.OutputTokens == 0 {
		u.InputTokens = request.tokens
		u.OutputTokens = tokenizer.Count(reply.Message.Text) + core.CallTokens(reply.Message.ToolCalls)
	}
	end(reply, err)
	return reply, err
}

// conclude stores what came of asking the model.
func conclude(tx *core.LogTx, id string, asked request, generated llm.Reply, err error) {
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
		runs.Finish(tx, id, reply, asked.preface, events.StopLength)
	case asked.NoTools:
		if len(reply.ToolCalls) > 0 {
			reply = events.Message{Text: reply.Text} // some models call all the same
		}
		runs.Finish(tx, id, reply, asked.preface, events.StopMaxSteps)
	case len(reply.ToolCalls) > 0:
		runs.AddCalls(tx, id, reply, asked.preface)
	default:
		runs.Finish(tx, id, reply, asked.preface, events.StopEnd)
	}
}
