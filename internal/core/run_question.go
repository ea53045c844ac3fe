package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"time"

	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

// maxAsked questions in one run stop a tool that never ends asking.
const maxAsked = 256

// Reference matches what stands for a secret answer where a model can read.
var Reference = regexp.MustCompile(`echo_secret_[0-9a-f]{8}`)

// Asked is a question to the user.
type Asked struct {
	ID string `json:"id"`
	tool.Question
	Expires time.Time `json:"expires"`
	// Answer is nil while the question is open. A secret one has no value here.
	Answer *tool.Answer `json:"answer,omitempty"`
}

func (q Asked) event(run string) events.Elicitation {
	if len(q.Schema) == 0 {
		q.Schema = json.RawMessage(`{}`)
	}
	return events.Elicitation{
		Run: run, ID: q.ID, Component: q.Component, Input: q.Input, Schema: q.Schema, Secret: q.Secret, ExpiresAt: q.Expires,
	}
}

func (r *Run) openQuestions() iter.Seq2[*Asked, *Call] {
	return func(yield func(*Asked, *Call) bool) {
		for i := range r.Calls {
			call := &r.Calls[i]
			for k := range call.Questions {
				if call.Questions[k].Answer == nil && !yield(&call.Questions[k], call) {
					return
				}
			}
		}
	}
}

// Deadline returns when the first open question expires, zero if none is open.
func (r *Run) Deadline() time.Time {
	var first time.Time
	for q := range r.openQuestions() {
		if first.IsZero() || q.Expires.Before(first) {
			first = q.Expires
		}
	}
	return first
}

// Expired says whether an open question has expired.
func (r *Run) Expired(now time.Time) bool {
	deadline := r.Deadline()
	return !deadline.IsZero() && !now.Before(deadline)
}

// Asking is a call's pause for answers. See [Call] for its fields.
type Asking struct {
	Questions     []tool.Question
	State, Holder string
	Confirming    bool
	Life          time.Duration
}

// Ask opens a call's questions. In a run that is ending it ends the call instead.
func (s *State) Ask(ref CallRef, a Asking) {
	run, call := s.editCall(ref)
	if call == nil {
		return
	}
	if run.Stop != "" || run.Erased || run.Asked+len(a.Questions) > maxAsked {
		s.FinishCall(ref, CallResult{Text: "The call was not completed: its question could not be put to the user.", Outcome: events.OutcomeError})
		return
	}
	call.Phase, call.Tries, call.Questions, call.Holder, call.Confirming = CallAsking, 0, nil, a.Holder, a.Confirming
	s.setState(run, ref.Index, a.State)
	for _, question := range a.Questions {
		run.Asked++
		q := Asked{ID: fmt.Sprintf("%s-q%d", run.ID, run.Asked), Question: question, Expires: s.Now.Add(a.Life)}
		call.Questions = append(call.Questions, q)
		s.emit(events.ElicitationRequested, q.event(run.ID))
		s.sign(signText, run.latest())
	}
}

func (s *State) setState(run *Run, index int, state string) {
	call := &run.Calls[index]
	if state != "" {
		call.State = fmt.Sprintf("%s-state-%d", run.ID, index)
		s.setSecret(call.State, []byte(state), SecretLife)
	} else if call.State != "" {
		s.setSecret(call.State, nil, 0)
		call.State = ""
	}
}

var answerOutcomes = map[string]string{
	events.ActionAccept:  events.OutcomeAccepted,
	events.ActionDecline: events.OutcomeDeclined,
	events.ActionCancel:  events.OutcomeCancelled,
}

// answer closes an open question.
func (s *State) answer(c events.Command) error {
	if run := s.Run(); run != nil && !run.Expired(s.Now) {
		for q, call := range run.openQuestions() {
			if q.ID == c.Elicitation {
				return s.accept(s.editRuns().Run, call, q, c)
			}
		}
	}
	return events.Errorf(events.CodeNotFound, "record %s has no open question %q", s.Record, c.Elicitation)
}

func (s *State) accept(run *Run, call *Call, q *Asked, c events.Command) error {
	answer := tool.Answer{Action: cmp.Or(c.Action, events.ActionAccept)}
	if answer.Accepted() {
		if err := q.Check(c.Value); err != nil {
			return events.Errorf(events.CodeInvalidAnswer, "question %s stays open: %v", q.ID, err)
		}
		if !q.Secret {
			answer.Value = c.Value
		} else if len(c.Value) > 0 {
			answer.Reference = "echo_secret_" + shortHash(q.ID)[:8]
			run.Secrets = append(run.Secrets, Secret{Reference: answer.Reference})
			s.setSecret(answer.Reference, c.Value, SecretLife)
		}
	}
	q.Answer = &answer
	s.addContext(&run.Request, c.ToolContext)
	s.emit(events.ElicitationClosed, events.Closed{ID: q.ID, Outcome: answerOutcomes[answer.Action]})
	if !slices.ContainsFunc(call.Questions, func(q Asked) bool { return q.Answer == nil }) {
		call.Phase, call.Answered = CallReady, s.Now
		s.wake(PartAgent)
	}
	return nil
}
