package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

var errCancelled = errors.New("the run was cancelled")

// stacked is the error of a tool that panicked. Only the stack is logged: the
// panic's value may quote a user.
type stacked interface {
	error
	Stack() string
}

// dueCalls returns the calls that this worker can act on, and when that may
// change without a wake-up.
func (s *Stage) dueCalls(run *core.Run, now time.Time) (due []int, wait time.Time) {
	wait = run.Deadline()
	for i, call := range run.Calls {
		keptElsewhere := call.Phase == core.CallReady && call.Keeper != "" && call.Keeper != s.self
		until := call.Answered.Add(keeperGrace)
		if keptElsewhere && now.Before(until) {
			if wait.IsZero() || until.Before(wait) {
				wait = until
			}
		} else if call.Phase == core.CallReady || call.Phase == core.CallRunning {
			due = append(due, i)
		}
	}
	return due, wait
}

// call makes the calls of the run's latest reply side by side, and returns when
// none is in flight. A call whose question is answered meanwhile goes on at once.
func (s *Stage) call(ctx context.Context, pass *stage.Pass, agent *Agent) error {
	type landing struct {
		index int
		err   error
	}
	working, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	first := pass.Run().Ref(0)
	flying, landed := map[int]bool{}, make(chan landing)
	var failure error
	for seen := pass.State; ; seen = s.glance(ctx, pass.Record) {
		switch run := seen.Run(); {
		case seen.Err() != nil:
			failure = cmp.Or(failure, seen.Err())
		case run == nil || run.Ref(0) != first:
			interrupt(errCancelled)
		case failure == nil:
			if run.Interrupt {
				interrupt(errCancelled)
			}
			due, _ := s.dueCalls(run, seen.Now)
			var jobs []job
			jobs, failure = s.plan(ctx, pass, agent, seen, slices.DeleteFunc(due, func(i int) bool { return flying[i] }))
			for _, j := range jobs {
				flying[j.ref.Index] = true
				go func() { landed <- landing{j.ref.Index, s.perform(ctx, working, pass, agent, j)} }()
			}
		}
		if len(flying) == 0 {
			return failure
		}
		select {
		case done := <-landed:
			delete(flying, done.index)
			failure = cmp.Or(failure, done.err)
		case <-time.After(watchEvery):
		}
	}
}

// perform calls a tool under working, and commits what came of it under ctx.
func (s *Stage) perform(ctx, working context.Context, pass *stage.Pass, agent *Agent, j job) error {
	quotes := make(chan lookup.Result, 1)
	working, end := startToolCall(context.WithValue(working, quotesKey{}, quotes), j)
	result, err := j.offer.Invoke(working, j.call)
	end(err)
	if panicked, ok := errors.AsType[stacked](err); ok {
		s.Log.Error("a tool panicked", zap.String("record", pass.Record), zap.String("tool", j.offer.Name), zap.String("stack", panicked.Stack()))
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx) // the next worker decides whether to repeat it
	}
	if len(result.Questions) > 0 {
		return s.ask(ctx, pass, agent, j, result)
	}
	ended := runs.CallResult{Text: result.Text, Outcome: events.OutcomeOK, Inputs: j.inputs, Conclusive: err == nil}
	switch {
	case errors.Is(err, tool.ErrUnknownOutcome):
		ended.Text, ended.Outcome = err.Error()+". "+doubtAdvice, events.OutcomeUnknown
	case err != nil:
		ended.Text, ended.Outcome = err.Error(), events.OutcomeError
	case len(quotes) > 0:
		found := <-quotes
		ended.Quotes, ended.Remembers = found.Quotes, found.Remembers
	}
	ended.Text = j.secrets.hide(ended.Text)
	return land(ctx, pass, func(tx *core.LogTx) { runs.FinishCall(tx, j.ref, ended) })
}

func (s *Stage) ask(ctx context.Context, pass *stage.Pass, agent *Agent, j job, result tool.Result) error {
	asking := runs.Asking{Questions: j.secrets.hideIn(result.Questions), State: result.State, Life: agent.questionLife()}
	if result.Release != nil {
		asking.Keeper = s.self
	}
	var first string
	err := land(ctx, pass, func(tx *core.LogTx) {
		runs.Ask(tx, j.ref, asking)
		first = firstQuestion(tx.Agent.Run.Call(j.ref))
	})
	if result.Release != nil {
		s.keep(keptCall{pass.Record, j.ref, first, result.Release})
	}
	return err
}
