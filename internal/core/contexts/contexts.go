// Package contexts makes what to send to a model.
//
// The window is fitted to the budget twice. The archive stage does it for good, and what
// it takes out reaches the summary. A read does it again, for this request alone, since
// that stage may be behind, and does not know the request's format, budget or finds.
//
//	candidates.go  which messages may be shown
//	unseen.go      which of them the model is waiting for
//	unit.go        each in the forms that it can take
//	fit.go         which of them fit
//	cut.go         what is left of tool traffic that does not
//	quotes.go      what Echo adds: the system prompt, the summary and the finds
//	memories.go    what it adds from the user's other records
//	run.go         what is otherwise for the agent
//	reasoning.go   whose reasoning goes along
package contexts

import (
	"cmp"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
)

// Options shape one context.
type Options struct {
	// MaxTokens replaces the record's budget, if it is not 0.
	MaxTokens int
	// Reserve is taken off the budget, for what the caller adds to the request.
	Reserve int
	// Found are positions that search found, best first.
	Found []int
	// Memories are what it found in the user's other records, best first. Recollect reads those
	// that the record names, and leaves out what is erased. If it is nil, none can be read.
	Memories  []lookup.Memory
	Recollect func([]events.Source) ([]lookup.Memory, error)
	// Searched says that the read has a query, whatever that found.
	Searched bool
	// Format and Alternate say how the context will be rendered, and so what is sent of it.
	Format    string
	Alternate bool
	// StubUser shows the stub of a latest user message that is over the budget,
	// where the context would otherwise be refused.
	StubUser bool
}

// A builder makes one context.
type builder struct {
	*core.Snapshot
	Options
	budget, capacity int
	// stepped says that the context is to extend the last: it has all that the window has,
	// as the window has it, and all that is on its way there.
	stepped bool
	window  core.SlotList
	// turn is the user message that the model is answering. It is set by plan.
	turn int
	// run is set if the context is for a run of the agent.
	run     *core.Run
	preface core.Preface
	// recollected and failure are what came of Recollect.
	recollected []lookup.Memory
	failure     error
}

// Build returns a context. It is valid however far behind the later stages are.
func Build(s *core.Snapshot, o Options) (events.Context, error) {
	if err := s.Exists(); err != nil {
		return events.Context{}, err
	}
	seen := *s
	return newBuilder(&seen, o).build()
}

// newBuilder may change the snapshot's heads.
func newBuilder(s *core.Snapshot, o Options) *builder {
	settings := s.Log.Settings
	b := &builder{
		Snapshot: s, Options: o, stepped: core.Stepped(*settings), window: s.Slots.All(),
		budget: core.Limit(cmp.Or(o.MaxTokens, settings.MaxTokens)), capacity: core.Limit(settings.Capacity),
	}
	if b.stepped {
		b.capacity += len(b.window) // only a compaction takes anything out for that
	} else {
		b.window = slices.DeleteFunc(b.window, func(slot core.Slot) bool { return slot.Stray })
	}
	if from := s.PendingRewind(); from != core.End {
		s.Window.Forget(from, core.End)
	}
	return b
}

// before returns the position that precedes n in the conversation, or 0.
func (b *builder) before(n int) int { return b.Messages.Latest(n-1, b.Log.Controls) }

// build fits the messages again if what their rendering adds does not fit beside them. Each
// round reserves more than the last, and too much is over_budget, so that ends.
func (b *builder) build() (events.Context, error) {
	p := b.plan()
	for reserve := b.Reserve; ; {
		messages, err := b.fit(p, b.budget-reserve)
		if err := cmp.Or(b.Err(), b.failure, err); err != nil {
			return events.Context{}, err
		}
		added := b.added(messages)
		c := events.Context{Messages: messages, Tokens: added}
		for _, m := range messages {
			c.Tokens += m.Tokens
		}
		if c.Tokens+b.Reserve <= b.budget {
			return c, nil
		}
		reserve = b.Reserve + added
	}
}

// added returns what rendering adds to the messages.
func (b *builder) added(messages []events.ContextMessage) int {
	if b.run == nil {
		return formats.Added(messages, b.Format, b.Alternate)
	}
	return formats.AddedToRequest(messages, b.Format)
}

// overBudget is the error of a context whose indispensable part needs more than the room.
func (b *builder) overBudget(what string, need, room int, advice string) error {
	return events.Errorf(events.CodeOverBudget, "%s need %d tokens, and the budget is %d; %s", what, need+b.budget-room, b.budget, advice)
}
