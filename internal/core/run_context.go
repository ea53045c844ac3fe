package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// RequestText returns the text of the message that the run in progress answers.
func (s *State) RequestText() string { return s.original(s.entry(s.Run().N)).Text }

// RunContext returns the context of the run in progress. Messages may arrive
// while a run waits or works, so the log's order is not that of the exchange:
// here the run's message and its own steps come last, and messages that have
// runs of their own to come are left out.
func (s *State) RunContext(o ContextOptions) (events.Context, error) {
	run := s.Run()
	defer s.focus(run)()
	queued := func(n int) bool {
		return slices.ContainsFunc(s.runs().Queue, func(r Request) bool { return r.N == n })
	}
	o.Found = slices.DeleteFunc(slices.Clone(o.Found), func(n int) bool { return n >= run.N })
	c, err := s.Context(o)
	if err != nil {
		return c, err
	}
	var before, turn, steps []events.ContextMessage
	part := &before
	for _, m := range c.Messages {
		switch {
		case m.Role == events.RoleTool: // stays behind its call
		case m.Kind == events.KindOrphan && m.N > run.N, slices.Contains(run.Own, m.N):
			part = &steps
		case m.Role == events.RoleUser && queued(m.N):
			continue
		case m.Role == events.RoleUser && m.N >= run.N:
			part = &turn
		default:
			part = &before
		}
		*part = append(*part, m)
	}
	c.Messages = slices.Concat(before, turn, steps)
	c.Tokens = costOf(c.Messages)
	return c, nil
}

// focus shows Context the record as the run sees it, until restore is called:
// the run's message is the latest from a user, and its latest results are the
// newest messages, in the window whatever has arrived since their calls.
func (s *State) focus(run *Run) (restore func()) {
	log, w := s.log(), s.window()
	user, count, slots := log.User, log.Count, w.Slots
	if s.entry(run.N).Role == events.RoleUser {
		log.User = run.N
	}
	if len(run.Own) > 0 && !s.entry(run.latest()).Removed {
		members := s.unit(s.entry(run.latest()), log.Count)
		log.Count = members[len(members)-1].N
		w.Slots = slices.DeleteFunc(slices.Clone(slots), func(s slot) bool { return s.N > log.Count })
		for _, e := range members {
			if _, present := w.find(e.N); !present && e.N <= w.Cursor {
				w.put(wholeSlot(e))
			}
		}
	}
	return func() { log.User, log.Count, w.Slots = user, count, slots }
}
