package core

import (
	"encoding/json"
	"iter"
	"regexp"
	"time"

	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

// AgentHead is the head of the agent part.
type AgentHead struct {
	Run   *Run         `json:"run,omitempty"`
	Queue []RunRequest `json:"queue,omitempty"`
	Usage events.Usage `json:"usage,omitzero"`
}

// A RunRequest asks an agent to answer the message at position N.
type RunRequest struct {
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
	RunRequest
	// Step counts the model's replies, and Tries the beginnings of the next.
	Step  int `json:"step,omitempty"`
	Tries int `json:"tries,omitempty"`
	// Replies has the position of each reply that called tools.
	Replies []int `json:"own,omitempty"`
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

// An Ending says how the run for a message ended, if not simply with its reply. It has no text:
// a failure's own words may quote the prompt, and go with the events.
type Ending struct {
	Stop    string `json:"s,omitempty"`
	Failure string `json:"f,omitempty"`
}

// A Secret is a secret answer. Its value is stored under its reference.
type Secret struct {
	Reference string `json:"reference"`
	// Owner is the one tool that the model may pass it to: the first that it did.
	Owner string `json:"owner,omitempty"`
}

// SecretReference matches what stands for a secret answer where a model can read.
var SecretReference = regexp.MustCompile(`echo_secret_[0-9a-f]{8}`)

// NextRequest returns the request whose turn it is.
func (a *AgentHead) NextRequest() (RunRequest, bool) {
	if a.Run != nil || len(a.Queue) == 0 {
		return RunRequest{}, false
	}
	return a.Queue[0], true
}

// LatestReply returns the position of the latest reply that called tools. There must be one.
func (r *Run) LatestReply() int { return r.Replies[len(r.Replies)-1] }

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
	Questions []Question `json:"questions,omitempty"`
	State     string     `json:"state,omitempty"`
	// Keeper is the process that keeps the call alive while it asks, if any.
	Keeper string `json:"holder,omitempty"`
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
	if r == nil || r.ID != ref.Run || r.Step != ref.Step {
		return nil
	}
	if ref.Index >= len(r.Calls) || r.Calls[ref.Index].Phase == CallDone {
		return nil
	}
	return &r.Calls[ref.Index]
}

// A Question is one that a call has put to the user. The wire calls it an elicitation.
type Question struct {
	ID string `json:"id"`
	tool.Question
	Expires time.Time `json:"expires"`
	// Answer is nil while the question is open. A secret one has no value here.
	Answer *tool.Answer `json:"answer,omitempty"`
}

// Event returns the question as the wire has it.
func (q Question) Event(run string) events.Elicitation {
	if len(q.Schema) == 0 {
		q.Schema = json.RawMessage(`{}`)
	}
	return events.Elicitation{
		Run: run, ID: q.ID, Component: q.Component, Input: q.Input, Schema: q.Schema, Secret: q.Secret, ExpiresAt: q.Expires,
	}
}

// OpenQuestions yields those that have no answer, each with its call.
func (r *Run) OpenQuestions() iter.Seq2[*Question, *Call] {
	return func(yield func(*Question, *Call) bool) {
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
	for q := range r.OpenQuestions() {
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
