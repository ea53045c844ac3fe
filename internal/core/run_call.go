package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// Phase says where a [Call] stands.
type Phase string

// The phases of a call. It goes from ready to running, and from there to done,
// or to asking and ready again.
const (
	CallReady Phase = ""
	// CallRunning is committed before the tool is called. A worker that finds it
	// set by another cannot know whether the call took effect.
	CallRunning Phase = "running"
	CallAsking  Phase = "asking"
	CallDone    Phase = "done"
)

// A Call is one tool call of a run's latest reply.
type Call struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Phase Phase  `json:"phase,omitempty"`
	// Key is the idempotency key. Digest is the same for calls of one tool with
	// the same arguments.
	Key    string `json:"key"`
	Digest string `json:"digest,omitempty"`
	// Source identifies the tool once the call has started, whatever its name
	// comes to mean.
	Source string `json:"source,omitempty"`
	// Tries counts the starts since the last question.
	Tries int `json:"tries,omitempty"`
	// Questions are the latest that it asked, and State names the secret that
	// holds the tool's state, which may quote an answer.
	Questions []Asked `json:"questions,omitempty"`
	State     string  `json:"state,omitempty"`
	// Holder is the process that keeps the call alive while it asks, if any.
	Holder string `json:"holder,omitempty"`
	// Answered is when the last of its questions was answered.
	Answered time.Time `json:"answered,omitzero"`
	// Confirming says that the question is Echo's own: whether to repeat a call
	// in doubt.
	Confirming bool `json:"confirming,omitempty"`
}

// A CallRef names a call. A rule ignores one that has its result.
type CallRef struct {
	Run         string
	Step, Index int
}

// Ref names one of the run's calls.
func (r *Run) Ref(index int) CallRef { return CallRef{r.ID, r.Step, index} }

// Call returns the call that ref names, or nil if it is over. r may be nil.
func (r *Run) Call(ref CallRef) *Call {
	if r == nil || r.ID != ref.Run || r.Step != ref.Step || ref.Index >= len(r.Calls) || r.Calls[ref.Index].Phase == CallDone {
		return nil
	}
	return &r.Calls[ref.Index]
}

func (s *State) editCall(ref CallRef) (*Run, *Call) {
	if s.Run().Call(ref) == nil {
		return nil, nil
	}
	run := s.editRuns().Run
	return run, run.Call(ref)
}

// Arguments returns those of a call of the run in progress, as the model wrote
// them. After an erasure there are none.
func (s *State) Arguments(index int) json.RawMessage {
	if run := s.Run(); !run.Erased {
		if calls := s.original(s.entry(run.latest())).ToolCalls; index < len(calls) && len(calls[index].Arguments) > 0 {
			return calls[index].Arguments
		}
	}
	return json.RawMessage(`{}`)
}

func (r *Run) latest() int { return r.Own[len(r.Own)-1] }

// AddCalls stores a reply that calls tools.
func (s *State) AddCalls(id string, reply events.Message) {
	run := s.editRun(id)
	if run == nil {
		return
	}
	run.Step, run.Tries, run.Erased = run.Step+1, 0, false
	run.Own = append(run.Own, s.say(events.RoleAssistant, reply, marks{}).N)
	for i, call := range reply.ToolCalls {
		run.Calls = append(run.Calls, Call{ID: call.ID, Name: call.Name, Key: fmt.Sprintf("%s-%d-%d", id, run.Step, i), Digest: callDigest(call)})
	}
}

// StartCall commits the intent to call the tool of this source. Of the
// references, it gives the tool those that no other has.
func (s *State) StartCall(ref CallRef, source string, references []string) {
	run, call := s.editCall(ref)
	if call == nil || call.Phase == CallAsking {
		return
	}
	if call.Source == "" {
		s.emit(events.ToolStarted, s.toolEvent(run, ref.Index))
		s.sign(signText, run.latest())
	}
	call.Phase, call.Source = CallRunning, source
	call.Tries++
	call.Key = cmp.Or(run.Doubts[call.Digest], call.Key)
	for i, secret := range run.Secrets {
		if secret.Owner == "" && slices.Contains(references, secret.Reference) {
			run.Secrets[i].Owner = source
		}
	}
}

func (s *State) toolEvent(run *Run, index int) events.Tool {
	return events.Tool{Run: run.ID, Call: run.Calls[index].ID, Name: run.Calls[index].Name, Arguments: s.Arguments(index)}
}

// CallResult is how a call ended.
type CallResult struct {
	Text, Outcome string
	// Quotes are the positions of the record's messages that Text repeats.
	Quotes []int
	// Inputs are texts that the tool was given and may repeat. They are taken
	// out if the call's reply has been erased meanwhile.
	Inputs []string
	// Settles says that the call ran to its end, which lifts a doubt about it.
	Settles bool
}

// FinishCall stores a call's result. One that quotes a message since removed is
// dropped, and the call stays in flight, to be made again.
func (s *State) FinishCall(ref CallRef, result CallResult) {
	// The call is looked for first: after a delete its quotes lead nowhere.
	if s.Run().Call(ref) == nil || slices.ContainsFunc(s.entriesAt(result.Quotes), func(e *entry) bool { return e.Removed }) {
		return
	}
	run := s.editRuns().Run
	s.land(run, ref.Index, result)
	if run.Stop != "" {
		s.stop(run.Stop)
	} else {
		run.closeStep()
	}
}

func (s *State) land(run *Run, index int, result CallResult) {
	call, text := &run.Calls[index], strings.ToValidUTF8(result.Text, "\uFFFD")
	if run.Erased {
		text = withoutQuotes(text, result.Inputs)
	}
	if len(text) > events.MaxTextBytes {
		const mark = "\n[cut at 512 KiB]"
		text = tokenizer.ClipBytes(text, events.MaxTextBytes-len(mark)) + mark
	}
	switch {
	case result.Outcome == events.OutcomeUnknown && call.Digest != "":
		if run.Doubts == nil {
			run.Doubts = map[string]string{}
		}
		run.Doubts[call.Digest] = call.Key
	case result.Settles:
		delete(run.Doubts, call.Digest)
	}
	if call.Source != "" {
		s.emit(events.ToolFinished, events.ToolResult{Tool: s.toolEvent(run, index), Result: text, Outcome: result.Outcome})
		s.sign(signText, run.latest(), s.log().Count+1) // the result is the next message
	}
	answered := slices.ContainsFunc(call.Questions, func(q Asked) bool { return q.Answer != nil })
	e := s.say(events.RoleTool,
		events.Message{Text: text, ToolCallID: call.ID, Name: call.Name, IsError: result.Outcome != events.OutcomeOK},
		marks{Answer: answered, Recalled: len(result.Quotes) > 0})
	for _, n := range result.Quotes {
		copies, _ := read[[]int](s, copiesKey(n))
		s.write(copiesKey(n), append(copies, e.N))
	}
	s.setState(run, index, "")
	*call = Call{Phase: CallDone}
}

func (r *Run) closeStep() {
	if !slices.ContainsFunc(r.Calls, func(c Call) bool { return c.Phase != CallDone }) {
		r.Calls = nil
	}
}

// closeCalls closes the open questions with outcome, and gives each call a
// result that says why it has no other. Calls in flight get one only if all.
func (s *State) closeCalls(run *Run, outcome, why string, all bool) {
	for q := range run.openQuestions() {
		s.emit(events.ElicitationClosed, events.Closed{ID: q.ID, Outcome: outcome})
	}
	for i, call := range run.Calls {
		result := CallResult{Text: "The call was not completed: " + why + ".", Outcome: events.OutcomeError}
		switch {
		case call.Phase == CallDone || call.Phase == CallRunning && !all:
			continue
		case call.Phase == CallRunning:
			result = CallResult{Text: "The call may or may not have taken effect: " + why + ".", Outcome: events.OutcomeUnknown}
		}
		for _, q := range call.Questions {
			if q.Answer != nil && !q.Secret && !run.Erased {
				result.Text += "\n" + q.Answer.String()
			}
		}
		s.land(run, i, result)
	}
	run.closeStep()
}
