// Package record is Echo in one process: a conversation in memory that keeps its
// topic, filters strays, archives long messages and gives a context for a model.
// It runs the same stages as the workers, and needs neither NATS nor Redis.
//
// Failures that Echo reports, a rejected command among them, are of the type
// [*events.Error].
package record

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
)

// Message is one message of the conversation.
type Message = events.Message

// Options change the record's rules. Options{Preset: events.PresetThrifty} suits a provider
// that has a prompt cache.
type Options = events.Options

// A Record is one conversation. It is safe for concurrent use, and a read does
// not wait for a command.
type Record struct {
	id     string
	reader reads.Reader

	mu     sync.Mutex
	engine stage.Inline
}

// Add appends a message, settles the record, and returns what happened.
func (r *Record) Add(ctx context.Context, m Message) ([]events.Event, error) {
	return r.Do(ctx, events.Command{Message: m})
}

// Do is Add for any command: a batch, configure, pin, unpin, restore, rewind,
// remove or delete. If ctx ends first, the command may have been taken, and the next
// call finishes its work.
func (r *Record) Do(ctx context.Context, c events.Command) ([]events.Event, error) {
	for _, m := range append([]Message{c.Message}, c.Messages...) {
		if m.Reply {
			return nil, events.Errorf(events.CodeInvalid, "reply: a record in one process has no agent; send its Context to your model")
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.engine.Do(ctx, r.id, c)
}

// Describe returns the topic, the settings, the summary and the totals.
func (r *Record) Describe(ctx context.Context) (events.Record, error) {
	described, err := r.reader.Record(ctx, r.id)
	if unborn(err) {
		return events.Record{Record: r.id, Options: r.engine.Defaults}, nil
	}
	return described, err
}

// Context returns what to send to a model. It takes q.MaxTokens, q.Q and q.Tools. A
// latest user message that is over the budget is an error, over_budget, unless a Synapse
// writes the stubs: its stub then stands for it.
func (r *Record) Context(ctx context.Context, q events.Query) (events.Context, error) {
	c, err := r.reader.Context(ctx, r.id, q)
	switch {
	case unborn(err) && q.Tools:
		return lookup.Offered(events.Context{}, false), nil
	case unborn(err):
		return events.Context{}, nil
	}
	return c, err
}

// ContextAs is Context as the request fields of the provider that q.Format names.
func (r *Record) ContextAs(ctx context.Context, q events.Query) (json.RawMessage, error) {
	c, err := r.Context(ctx, q)
	if err != nil {
		return nil, err
	}
	return formats.Render(c, q.Format, q.Alternate)
}

// Messages returns every message as it was sent, and where it stands.
func (r *Record) Messages(ctx context.Context) ([]events.Stored, error) {
	var all []events.Stored
	for after := 0; ; {
		page, err := r.reader.Messages(ctx, r.id, events.Query{After: after})
		if err != nil && !unborn(err) {
			return nil, err
		}
		all = append(all, page.Messages...)
		after = page.Next
		if after == 0 {
			return all, nil
		}
	}
}

// Recall returns the original behind an archive id, or a message's id.
func (r *Record) Recall(ctx context.Context, id string) (events.Stored, error) {
	return r.reader.Recall(ctx, r.id, id)
}

// Search returns the k messages that best match the text, or 10 if k is 0.
func (r *Record) Search(ctx context.Context, text string, k int) ([]events.Stored, error) {
	found, err := r.reader.Search(ctx, r.id, events.Query{Q: text, K: k})
	if unborn(err) {
		return nil, nil
	}
	return found.Messages, err
}

// Lookup answers a model's call of a tool that q.Tools offered. The call is in any form
// that [events.ToolCallOf] takes, and [events.IsLookup] tells it from those of your own
// tools. The result is ready for Add; if the model's arguments are wrong, it says so to
// the model and has IsError.
func (r *Record) Lookup(ctx context.Context, call any) (Message, error) {
	return r.reader.Lookup(ctx, r.id, call)
}

// unborn says whether a read failed because the record has had no command. To
// whoever holds the Record, it is only empty.
func unborn(err error) bool {
	e, ok := errors.AsType[*events.Error](err)
	return ok && e.Code == events.CodeNotFound
}
