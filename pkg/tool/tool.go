// Package tool defines what an agent can call: functions with a JSON Schema,
// which may ask the user questions before they answer.
//
// A tool keeps nothing in memory between a question and its answer. It returns
// the question with a state of its own, and is called again with that state
// and the answers, perhaps much later and on another worker.
package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"time"
)

// DefaultTimeout limits a call to a tool that sets no timeout.
const DefaultTimeout = time.Minute

// ErrUnknownOutcome marks an error after which the call may or may not have
// taken effect, such as a connection lost before the reply. The agent does not
// make that call again without the user's consent.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// Tool is a function that a model can call. [New] makes one from a struct type.
type Tool struct {
	// Name matches [A-Za-z_][A-Za-z0-9_-]{0,63}, which every provider accepts.
	Name string
	// Description tells the model when to call the tool.
	Description string
	// Schema is the JSON Schema of the arguments, an object. Empty allows any.
	Schema json.RawMessage
	// ReadOnly declares that a call changes nothing, and Idempotent that a
	// second call with the same [Call.Key] changes nothing more. Either allows
	// Echo to repeat a call whose worker died.
	ReadOnly, Idempotent bool
	// Timeout limits one call, [DefaultTimeout] if 0. The time that a question
	// stays open does not count.
	Timeout time.Duration
	// Run does the work, and must be safe for concurrent use. The model reads
	// the text of its error.
	Run func(context.Context, Call) (Result, error)
}

// Call is one use of a tool.
type Call struct {
	// Record names the conversation.
	Record string
	// Key is unique to the call and the same on every attempt, also after a
	// question. Pass it to a service that takes an idempotency key.
	Key string
	// Arguments is a JSON object that fits the schema, with defaults applied.
	Arguments json.RawMessage
	// Context is the run's tool_context, which no model sees. Do not change it.
	Context map[string]any
	// Answers is empty on the first call. After [Ask] it has one answer for
	// each question, in order, and State is the state that went with them.
	Answers []Answer
	State   string
}

// Result is what a call returns: a text for the model, or questions for the user.
type Result struct {
	Text string
	// Questions pause the call until all are closed. State comes back with
	// their answers.
	Questions []Question
	State     string
	// Release is set only by a tool that cannot put all it needs into State,
	// such as an open connection. The answers then go to this process while it
	// lives. Release is called when the call has moved on, with them or without.
	Release func()
}

// Text returns a result that the model reads as it is.
func Text(text string) Result { return Result{Text: text} }

// JSON returns a result that holds v as JSON.
func JSON(v any) (Result, error) {
	data, err := marshal(v)
	return Text(string(data)), err
}

// Ask returns a result that puts questions to the user.
func Ask(state string, questions ...Question) Result {
	return Result{Questions: questions, State: state}
}

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// Validate reports why the tool cannot be offered to a model.
func (t Tool) Validate() error {
	switch {
	case !validName.MatchString(t.Name):
		return fmt.Errorf("tool name %.80q: want 1 to 64 letters, digits, _ or -, starting with a letter or _", t.Name)
	case t.Run == nil:
		return fmt.Errorf("tool %s: Run is nil", t.Name)
	case t.Timeout < 0:
		return fmt.Errorf("tool %s: the timeout is negative", t.Name)
	}
	schema, err := compile(t.Schema)
	if err != nil {
		return fmt.Errorf("tool %s: %w", t.Name, err)
	}
	if !allowsObject(schema) {
		return fmt.Errorf(`tool %s: the schema must have the type "object"`, t.Name)
	}
	return nil
}

// Repeatable reports whether a call may be made again when its outcome is unknown.
func (t Tool) Repeatable() bool { return t.ReadOnly || t.Idempotent }

// Invoke calls the tool as an agent does: it applies defaults, validates the
// arguments, enforces the timeout and turns a panic into an error.
//
// It returns when ctx ends even if Run does not. Unless the tool is
// [Tool.Repeatable], the error is then an [ErrUnknownOutcome].
func (t Tool) Invoke(ctx context.Context, call Call) (Result, error) {
	var err error
	if call.Arguments, err = prepare(t.Schema, call.Arguments); err != nil {
		return Result{}, fmt.Errorf("invalid arguments: %w", err)
	}
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}
	timeout := cmp.Or(t.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v", timeout))
	defer cancel()

	done := make(chan outcome, 1)
	go t.run(ctx, call, done)
	select {
	case o := <-done:
		if o.err == nil || ctx.Err() == nil {
			return o.result, o.err
		}
	case <-ctx.Done():
		// A tool that ends just as it is stopped has still ended.
		select {
		case o := <-done:
			if o.err == nil {
				return o.result, nil
			}
		case <-time.After(stopGrace):
		}
	}
	if t.Repeatable() {
		return Result{}, context.Cause(ctx)
	}
	return Result{}, fmt.Errorf("%w: %w", context.Cause(ctx), ErrUnknownOutcome)
}

// stopGrace is how long Invoke waits for a tool whose context has ended.
const stopGrace = 100 * time.Millisecond

type outcome struct {
	result Result
	err    error
}

type panicError struct{ value, stack string }

func (p panicError) Error() string { return "the tool panicked: " + p.value }

// Stack is for the worker's log.
func (p panicError) Stack() string { return p.stack }

func (t Tool) run(ctx context.Context, call Call, done chan<- outcome) {
	o := outcome{err: errors.New("the tool ended without returning")}
	defer func() {
		if p := recover(); p != nil {
			o = outcome{err: panicError{fmt.Sprint(p), string(debug.Stack())}}
		}
		done <- o
	}()
	result, err := t.Run(ctx, call)
	if err == nil {
		err = result.validate()
	}
	if err != nil {
		if result.Release != nil {
			result.Release()
		}
		result = Result{}
	}
	o = outcome{result, err}
}

func (r Result) validate() error {
	if len(r.Questions) > maxQuestions {
		return fmt.Errorf("the tool asked %d questions at once; the limit is %d", len(r.Questions), maxQuestions)
	}
	if len(r.State) > maxStateBytes {
		return fmt.Errorf("the tool's state has %d bytes; the limit is 256 KiB", len(r.State))
	}
	for _, q := range r.Questions {
		if err := q.Validate(); err != nil {
			return err
		}
	}
	return nil
}
