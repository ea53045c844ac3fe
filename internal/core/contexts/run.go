package contexts

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// ForRun returns the context of the run in progress. Messages may arrive while a run
// waits or works, so the log's order is not that of the exchange: here the run's message
// and its own steps come last, and messages that have runs of their own to come are left out.
func ForRun(s *core.Snapshot, o Options) (events.Context, error) {
	run := s.Agent.Run
	o.Found = slices.DeleteFunc(slices.Clone(o.Found), func(n int) bool { return n >= run.N })
	b := newBuilder(asTheRunSeesIt(*s), o)
	b.run = run
	return b.build()
}

// asTheRunSeesIt returns a snapshot in which the run's message is the latest from a user,
// and its latest results are the newest messages, in the window whatever has arrived
// since their calls.
func asTheRunSeesIt(s core.Snapshot) *core.Snapshot {
	run := s.Agent.Run
	if s.Messages.Entry(run.N).Role == events.RoleUser {
		s.Log.User = run.N
	}
	if len(run.Replies) == 0 || s.Messages.Entry(run.LatestReply()).Removed {
		return &s
	}
	members := s.Messages.Unit(s.Messages.Entry(run.LatestReply()), s.Log.Count)
	s.Log.Count = members[len(members)-1].N
	s.Window.Slots = slices.DeleteFunc(slices.Clone(s.Window.Slots), func(slot core.Slot) bool { return slot.N > s.Log.Count })
	for _, e := range members {
		if _, present := s.Window.Find(e.N); !present && e.N <= s.Window.Cursor {
			s.Window.Put(core.WholeSlot(e))
		}
	}
	return &s
}

func (b *builder) inOrderOfTheRun(messages []events.ContextMessage) []events.ContextMessage {
	var before, asked, steps []events.ContextMessage
	part := &before
	for _, m := range messages {
		isStep := slices.Contains(b.run.Replies, m.N) || (m.Kind == events.KindOrphan && m.N > b.run.N)
		switch {
		case m.Role == events.RoleTool: // stays behind its call
		case isStep:
			part = &steps
		case m.Role == events.RoleUser && b.isQueued(m.N):
			continue
		case m.Role == events.RoleUser && m.N >= b.run.N:
			part = &asked
		default:
			part = &before
		}
		*part = append(*part, m)
	}
	return slices.Concat(before, asked, steps)
}

func (b *builder) isQueued(n int) bool {
	return slices.ContainsFunc(b.Agent.Queue, func(r core.RunRequest) bool { return r.N == n })
}
