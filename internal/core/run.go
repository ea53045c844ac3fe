package core

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/echo/echo/pkg/events"
)

const (
	// maxQueued requests may wait in one record.
	maxQueued = 1000
	// SecretLife is how long secrets outlast the last one set, should their run
	// never end.
	SecretLife = 24 * time.Hour
)

type agentHead struct {
	Run   *Run         `json:"run,omitempty"`
	Queue []Request    `json:"queue,omitempty"`
	Usage events.Usage `json:"usage,omitzero"`
}

// A Request asks an agent to answer the message at position N.
type Request struct {
	// ID is that of its run.
	ID      string `json:"id"`
	N       int    `json:"n"`
	Message string `json:"message"`
	Agent   string `json:"agent"`
	// Contexts name the secrets that hold its tool_context, oldest first.
	Contexts []string `json:"contexts,omitempty"`
	// Trace is the W3C traceparent of the command that made it, if that had one.
	Trace string `json:"trace,omitempty"`
}

// A Run is a request in progress. It holds no text of any message, so that
// erasure has little to find in it.
type Run struct {
	Request
	// Step counts the model's replies, and Tries the beginnings of the next.
	Step  int `json:"step,omitempty"`
	Tries int `json:"tries,omitempty"`
	// Own has the position of each reply that called tools.
	Own []int `json:"own,omitempty"`
	// Calls are those of the latest reply, until all have results.
	Calls []Call `json:"calls,omitempty"`
	// Asked counts the run's questions.
	Asked int `json:"asked,omitempty"`
	// Secrets are the secret answers so far.
	Secrets []Secret `json:"secrets,omitempty"`
	// Doubts are the calls whose outcome is unknown: their keys, by digest.
	Doubts map[string]string `json:"doubts,omitempty"`
	// Stop is set while a run that must end waits for calls in flight.
	// Interrupt asks the worker to cancel those.
	Stop      string `json:"stop,omitempty"`
	Interrupt bool   `json:"interrupt,omitempty"`
	// Erased says that the latest reply may have quoted a message since
	// removed, and has been emptied.
	Erased bool         `json:"erased,omitempty"`
	Usage  events.Usage `json:"usage,omitzero"`
}

// A Secret is a secret answer. Its value is stored under its reference.
type Secret struct {
	Reference string `json:"reference"`
	// Owner is the one tool that the model may pass it to: the first that it did.
	Owner string `json:"owner,omitempty"`
}

func (s *State) runs() *agentHead { return head[agentHead](s, PartAgent) }

// editRuns takes the log's head too. Ingest holds that in every commit, so it
// never decides by a run that has moved on, even when it changes nothing here.
func (s *State) editRuns() *agentHead {
	edit[logHead](s, PartLog)
	return edit[agentHead](s, PartAgent)
}

// Run returns the run in progress, or nil. Only the rules may change it.
func (s *State) Run() *Run { return s.runs().Run }

// editRun returns the run of this id for changing, or nil if it has ended.
func (s *State) editRun(id string) *Run {
	if run := s.Run(); run == nil || run.ID != id {
		return nil
	}
	return s.editRuns().Run
}

func shortHash(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("%x", sum[:8])
}

// request queues a run that answers e. Apply calls it for "reply": true.
func (s *State) request(e *entry, toolContext map[string]any) error {
	runs := s.editRuns()
	if len(runs.Queue) >= maxQueued {
		return events.Errorf(events.CodeLimit, "%d replies are waiting in this record, which is the limit; wait, or send cancel", maxQueued)
	}
	r := Request{
		ID: "r" + shortHash(s.Record, s.log().position(), s.Now.UnixNano()),
		N:  e.N, Message: e.ID, Agent: s.log().Settings.Agent, Trace: s.trace,
	}
	s.addContext(&r, toolContext)
	runs.Queue = append(runs.Queue, r)
	s.wake(PartAgent)
	return nil
}

func (s *State) addContext(r *Request, toolContext map[string]any) {
	if len(toolContext) > 0 {
		name := fmt.Sprintf("%s-context-%d", r.ID, len(r.Contexts))
		r.Contexts = append(r.Contexts, name)
		s.setSecret(name, encode(toolContext), SecretLife)
	}
}

// judged is called at the end of each topic fold, to wake a run that waits for
// a verdict.
func (s *State) judged() {
	if len(s.runs().Queue) > 0 {
		s.wake(PartAgent)
	}
}

// NextRequest returns the request whose turn it is.
func (s *State) NextRequest() (Request, bool) {
	if runs := s.runs(); runs.Run == nil && len(runs.Queue) > 0 {
		return runs.Queue[0], true
	}
	return Request{}, false
}

// OffTopic gives the verdict on a request's message, once there is one.
func (s *State) OffTopic(r Request) (excluded, judged bool) {
	if r.N > s.topic().Cursor {
		return false, false
	}
	return need[verdict](s, verdictKey(r.N)).excluded(), true
}

// StartRun starts the request of this id, if it is still the next.
func (s *State) StartRun(id string) {
	if r, ok := s.NextRequest(); ok && r.ID == id {
		runs := s.editRuns()
		runs.Run, runs.Queue = &Run{Request: r}, runs.Queue[1:]
		s.emit(events.RunStarted, events.Run{Run: r.ID, Message: r.Message})
		s.sign(signRun, r.N)
	}
}

// BeginStep notes that the model is about to be asked, so that a worker that
// takes over streams under a higher attempt.
func (s *State) BeginStep(id string) {
	if run := s.editRun(id); run != nil {
		run.Tries++
	}
}

// Spend adds to what a run has spent on its model.
func (s *State) Spend(id string, usage events.Usage) {
	if run := s.editRun(id); run != nil {
		run.Usage, s.runs().Usage = run.Usage.Plus(usage), s.runs().Usage.Plus(usage)
	}
}

// FinishRun ends a run with the assistant's last message.
func (s *State) FinishRun(id string, reply events.Message, stop string) {
	run := s.editRun(id)
	if run == nil {
		return
	}
	result := events.RunResult{Run: id, Message: run.Message, Usage: run.Usage, Stop: stop}
	var said []int
	if reply.Text != "" {
		e := s.say(events.RoleAssistant, reply, marks{})
		result.Text, result.Reply, said = reply.Text, e.ID, []int{e.N}
	}
	s.endRun(events.RunFinished, result)
	s.sign(signText, said...)
}

// FailRun ends a run that cannot go on.
func (s *State) FailRun(id, code, cause string) {
	if run := s.editRun(id); run != nil {
		s.closeCalls(run, events.OutcomeCancelled, "the run failed", true)
		s.endRun(events.RunFailed, events.RunFailure{Run: id, Message: run.Message, Code: code, Error: cause})
	}
}

// say appends a message of the agent's.
func (s *State) say(role string, m events.Message, marked marks) *entry {
	m.ID, m.Role, m.Pinned = "", role, false
	e, _ := s.add(m, "", marked) // only a pin can fail
	return e
}

func (s *State) endRun(kind string, data any) {
	runs := s.editRuns()
	s.dropContexts(runs.Run.Request)
	for _, secret := range runs.Run.Secrets {
		s.setSecret(secret.Reference, nil, 0)
	}
	s.emit(kind, data)
	s.sign(signText+closing(signRun), runs.Run.N)
	runs.Run = nil
	if len(runs.Queue) > 0 {
		s.wake(PartAgent)
	}
}

func (s *State) dropContexts(r Request) {
	for _, name := range r.Contexts {
		s.setSecret(name, nil, 0)
	}
}

// outcomes of the open questions, by why their run stops.
var stopOutcomes = map[string]string{
	events.StopCancelled:  events.OutcomeCancelled,
	events.StopSuperseded: events.OutcomeSuperseded,
	events.StopExpired:    events.OutcomeExpired,
}

// stop ends the run, at once unless a call is in flight: its result must land.
func (s *State) stop(reason string) {
	run := s.editRuns().Run
	run.Stop = cmp.Or(run.Stop, reason)
	s.closeCalls(run, stopOutcomes[run.Stop], "the run was stopped ("+run.Stop+")", false)
	if len(run.Calls) == 0 {
		s.FinishRun(run.ID, events.Message{}, run.Stop)
	}
	s.wake(PartAgent)
}

// supersede closes the open questions, because the user sent a message instead.
func (s *State) supersede(_ *entry) {
	if run := s.Run(); run != nil && !run.Deadline().IsZero() {
		s.stop(events.StopSuperseded)
	}
}

// Expire ends the run if one of its questions has expired.
func (s *State) Expire() {
	if run := s.Run(); run != nil && run.Expired(s.Now) {
		s.stop(events.StopExpired)
	}
}

// cancel ends the run and the requests for one.
func (s *State) cancel() {
	if s.Run() != nil {
		s.editRuns().Run.Interrupt = true
		s.stop(events.StopCancelled)
	}
	s.cancelQueued(func(Request) bool { return true })
}

func (s *State) cancelQueued(matches func(Request) bool) {
	if !slices.ContainsFunc(s.runs().Queue, matches) {
		return
	}
	runs := s.editRuns()
	for _, r := range runs.Queue {
		if matches(r) {
			s.dropContexts(r)
			s.emit(events.RunFinished, events.RunResult{Run: r.ID, Message: r.Message, Stop: events.StopCancelled})
		}
	}
	runs.Queue = slices.DeleteFunc(runs.Queue, matches)
}

// describeRuns adds the run, the open questions and the agent's usage.
func (s *State) describeRuns(r *events.Record) {
	r.Usage.Agent = s.runs().Usage
	if run := s.Run(); run != nil {
		r.Run = &events.Run{Run: run.ID, Message: run.Message}
		for q := range run.openQuestions() {
			r.Elicitations = append(r.Elicitations, q.event(run.ID))
		}
	}
}
