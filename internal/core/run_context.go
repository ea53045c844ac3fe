package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// RunParts are the heads that the agent needs from one moment.
var RunParts = []Part{PartLog, PartTopic, PartWindow, PartAgent}

// RequestText returns the text of the message that the run in progress answers.
func (s *State) RequestText() string { return s.original(s.entry(s.Run().N)).Text }

// RunContext returns the context of the run in progress. Messages may arrive
// while a run waits or works, so the log's order is not that of the exchange:
// here the run's message and its own steps come last, and messages that have
// runs of their own to come are left out.
func (s *State) RunContext(o ContextOptions) (events.Context, error) {
	run, log := s.Run(), s.log()
	fromUser := s.entry(run.N).Role == events.RoleUser
	if fromUser {
		defer func(latest int) { log.User = latest }(log.User)
		log.User = run.N
	}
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
