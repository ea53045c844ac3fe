package contexts

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// ForRun returns the context of the run in progress, which ends in a note for the model, unless
// that is empty. The reply must be stored with the preface.
//
// Messages may arrive while a run waits or works, so the log's order is not that of the exchange:
// here the run's message and its own steps come last, and messages that have runs of their own
// to come are left out.
func ForRun(s *core.Snapshot, o Options, note string) (events.Context, core.Preface, error) {
	run, seen := s.Agent.Run, *s
	o.Found = slices.DeleteFunc(slices.Clone(o.Found), func(n int) bool { return n >= run.N })
	b := newBuilder(&seen, o)
	b.run, b.preface = run, core.Preface{Note: note}
	b.seeAsTheRun()
	c, err := b.build()
	if b.stepped {
		b.preface.Reserve = o.Reserve
	}
	return c, b.preface, err
}

// seeAsTheRun makes the run's message the latest from a user, and its latest results the newest
// messages, in the window whatever has arrived since their calls.
func (b *builder) seeAsTheRun() {
	run := b.run
	if b.Messages.Entry(run.N).Role == events.RoleUser {
		b.Log.User = run.N
	}
	if len(run.Replies) == 0 || b.Messages.Entry(run.LatestReply()).Removed {
		return
	}
	members := b.Messages.Unit(b.Messages.Entry(run.LatestReply()), b.Log.Count)
	b.Log.Count = members[len(members)-1].N
	b.window = b.window.Between(0, b.Log.Count+1)
	for _, e := range members {
		if _, present := b.window.Get(e.N); !present && e.N <= b.Window.Cursor {
			slot := core.WholeSlot(e)
			slot.Extra = e.Reasoning
			b.window = b.window.With(slot)
		}
	}
}

// The places of a unit in a run's context, in their order.
const (
	beforeTheRun = iota
	askedOfTheRun
	stepOfTheRun
)

// place is beforeTheRun for all in another context.
func (b *builder) place(leader core.Entry) int {
	switch {
	case b.run == nil || leader.N < b.run.N:
		return beforeTheRun
	case leader.Role == events.RoleTool || slices.Contains(b.run.Replies, leader.N):
		return stepOfTheRun
	case leader.Role == events.RoleUser:
		return askedOfTheRun
	}
	return beforeTheRun
}

// interjects says that a message has come during the run, and is no part of it.
func (b *builder) interjects(e core.Entry) bool {
	return b.run != nil && e.N > b.run.N && b.place(e) == beforeTheRun
}

// awaitsItsOwnRun says that a run's context is to leave a message out.
func (b *builder) awaitsItsOwnRun(e core.Entry) bool {
	isQueued := func(r core.RunRequest) bool { return r.N == e.N }
	return b.run != nil && e.Role == events.RoleUser && slices.ContainsFunc(b.Agent.Queue, isQueued)
}

// prefaceOf returns what a run's context has just before a reply.
func (b *builder) prefaceOf(e core.Entry) []message {
	if b.run == nil || !b.hasExtra(e) {
		return nil
	}
	var quotes []message
	for _, found := range b.Messages.Entries(e.Preface.Found) {
		if !found.Removed {
			quotes = append(quotes, b.quote(found, e.Preface.Limit))
		}
	}
	return slices.Concat(quotes, b.memoriesBefore(e), note(e.Preface.Note))
}

func note(text string) []message {
	if text == "" {
		return nil
	}
	return []message{written("", events.RoleUser, text)}
}
