package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/internal/jsontree"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

const (
	// maxStarts of one call end it, if each has outlived its worker.
	maxStarts = 3

	doubtAdvice = "The call may or may not have taken effect. Check if you can, and tell the user; making it again needs their consent."
	consent     = "yes"
)

// A job is a call whose intent is committed.
type job struct {
	ref     core.CallRef
	offer   Offer
	call    tool.Call
	secrets vault
	inputs  []string
}

// planner decides what becomes of calls that are due.
type planner struct {
	agent   *Agent
	offers  []Offer
	down    []error
	secrets vault
}

// plan commits, for each call that is due, its intent or the result that it gets
// without the tool. It also ends a run whose question has expired.
func (s *Stage) plan(ctx context.Context, pass *stage.Pass, agent *Agent, seen *core.State, due []int) (jobs []job, err error) {
	run := seen.Run()
	if len(due) == 0 && !run.Expired(seen.Now) {
		return nil, nil
	}
	p := planner{agent: agent}
	if p.secrets, err = s.vault(ctx, pass, run); err != nil {
		return nil, err
	}
	p.offers, p.down = agent.Offers(ctx, p.secrets.toolContext)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	err = pass.Update(ctx, func(tx *core.LogTx) {
		runs.Expire(tx)
		jobs = nil
		for _, i := range due {
			j, started := p.decide(tx, run.Ref(i))
			if started {
				jobs = append(jobs, j)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return jobs, nil
}

func (p planner) decide(tx *core.LogTx, ref core.CallRef) (job, bool) {
	run := tx.Agent.Run
	call := run.Call(ref)
	if call == nil || call.Phase == core.CallAsking {
		return job{}, false
	}
	offer, missing := p.find(call)
	mayRepeat := offer.Repeatable() && call.Tries < maxStarts && run.Stop == "" && !run.Erased
	if call.Phase == core.CallRunning && !mayRepeat {
		runs.FinishCall(tx, ref, abandoned(offer))
		return job{}, false
	}
	_, doubted := run.Doubts[call.Digest]
	untouched := call.Tries == 0 && len(call.Questions) == 0
	if doubted && untouched && missing == nil {
		runs.StartCall(tx, ref, offer.source, nil)
		runs.Ask(tx, ref, runs.Asking{Questions: []tool.Question{confirmation(call.Name)}, Confirming: true, Life: p.agent.questionLife()})
		return job{}, false
	}

	arguments := runs.Arguments(tx, ref.Index)
	passed := references(arguments)
	answers, err := p.answers(*call)
	err = errors.Join(missing, err)
	if err == nil {
		err = p.agent.mayPass(passed, offer, run, p.secrets)
	}
	if err != nil {
		runs.StartCall(tx, ref, offer.source, nil)
		runs.FinishCall(tx, ref, runs.CallResult{Text: p.secrets.hide(err.Error()), Outcome: events.OutcomeError})
		return job{}, false
	}
	runs.StartCall(tx, ref, offer.source, passed)
	j := job{ref: ref, offer: offer, secrets: p.secrets, inputs: jsontree.Texts(arguments, runs.ShortestQuote), call: tool.Call{
		Record: tx.Record(), Key: call.Key, Arguments: p.secrets.reveal(arguments), Context: p.secrets.toolContext,
		Answers: answers, State: string(p.secrets.stored[call.State]),
	}}
	if text := requestText(tx.Messages, run); len(text) >= runs.ShortestQuote {
		j.inputs = slices.Insert(j.inputs, 0, text)
	}
	return j, true
}

// find looks a call's tool up by its name, or by its source once it has one.
func (p planner) find(call *core.Call) (Offer, error) {
	at := slices.IndexFunc(p.offers, func(o Offer) bool {
		return o.source == call.Source || call.Source == "" && o.Name == call.Name
	})
	if at >= 0 {
		return p.offers[at], nil
	}
	err := fmt.Errorf("there is no tool %.80q at the moment", call.Name)
	return Offer{source: "?"}, errors.Join(append([]error{err}, p.down...)...)
}

// answers returns those that the tool is to get. Consent is not one of them.
func (p planner) answers(call core.Call) ([]tool.Answer, error) {
	answers, err := p.secrets.answers(call)
	if err != nil || !call.Confirming {
		return answers, err
	}
	var choice string
	if len(answers) == 0 || answers[0].Decode(&choice) != nil || choice != consent {
		return nil, errors.New("the call was not made: its earlier outcome is unknown, and the user did not agree to repeat it")
	}
	return nil, nil
}

// abandoned is the result of a call whose worker died, and that is not repeated.
func abandoned(offer Offer) runs.CallResult {
	if offer.ReadOnly {
		return runs.CallResult{Text: "The call was interrupted.", Outcome: events.OutcomeError}
	}
	return runs.CallResult{Text: "The outcome is unknown: the worker stopped during the call. " + doubtAdvice, Outcome: events.OutcomeUnknown}
}

func confirmation(name string) tool.Question {
	return tool.Pills(fmt.Sprintf("The last attempt at %q was interrupted, and may have gone through. Try it again?", name),
		tool.Option{Label: "Yes, try again", Value: consent}, tool.Option{Label: "No", Value: "no"})
}
