package contexts

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// addReasoning spends what is left of the room on the reasoning that is not yet sent, from
// the newest back. Bound reasoning is sent only where all before it is as its model saw it,
// and a provider takes no gap in it. So what is sent is always the latest, and what has
// gone stale never comes back. It returns the room that is then left.
func (b *builder) addReasoning(messages []message, chosen selection) (left int) {
	fresh := b.freshness(messages, chosen)
	room, full := chosen.room, false
	for i := range slices.Backward(messages) {
		m := &messages[i]
		switch {
		case m.weight.Reasoning == 0:
		case m.weight.Bound && !fresh(*m):
			m.withReasoning = false
		case m.withReasoning:
		case !full && m.weight.Reasoning <= room:
			m.withReasoning = true
			room -= m.weight.Reasoning
		default:
			full = true
		}
	}
	return room
}

func (b *builder) hasStaleReasoning(u unit, chosen selection) bool {
	return slices.ContainsFunc(u.messages, func(m message) bool { return m.weight.Bound && !b.freshness(chosen.inOrder(), chosen)(m) })
}

// freshness returns a test of whether a reply was written after exactly what the context
// has before it. Echo never sees a client's request. So this takes it for granted that each
// was made from the context, read under the same budget, and says no where it is in doubt.
func (b *builder) freshness(messages []message, chosen selection) func(message) bool {
	if b.run != nil {
		return func(message) bool { return true } // the provider package checks the agent's requests, by its stamps
	}
	// A client that searches may have had finds in an earlier read, though this one has none.
	// Until the window first changes, all is whole, and so only other records are quoted.
	mayHaveHadFinds := b.Searched && (b.Window.Changed > 0 || core.Remembers(*b.Log.Settings))
	if !chosen.intact || mayHaveHadFinds {
		return func(message) bool { return false }
	}
	changed := max(b.windowChanged(), b.logChanged(messages), b.sawExcerpt(messages))
	return func(m message) bool {
		if m.turn == b.turn || b.stepped { // whose reads wait for the archive stage
			return m.N > changed
		}
		// Its context may have been read before the archive stage had taken its user message.
		return m.turn > changed
	}
}

// windowChanged is the window's Changed, once the stages have taken the controls and the
// decisions that are on their way.
func (b *builder) windowChanged() int {
	changed := max(b.Window.Changed, b.Window.Steps.Stale)
	if b.Window.Controls < b.Log.Controls {
		changed = max(changed, b.Controls.Need(b.Log.Controls).After)
	}
	if b.Window.Decisions < b.Topic.Decisions {
		changed = max(changed, b.Decisions.Need(b.Topic.Decisions).After)
	}
	return changed
}

// logChanged returns the latest position at which the context changed otherwise than at
// its end, for reasons that the window knows nothing of.
func (b *builder) logChanged(messages []message) (changed int) {
	latest := 0
	for i, m := range messages {
		switch {
		case m.N == 0:
		case m.Role == events.RoleSystem && !b.stepped: // it leads the request, wherever it was sent
			changed = max(changed, m.N, latest)
		case m.N < latest && m.Role != events.RoleTool: // a late result has moved up past it
			changed = max(changed, latest)
		case m.Role == events.RoleUser && m.N > latest+1 && !b.stepped:
			changed = max(changed, b.sawGapFilled(m.N, messages[min(i+1, len(messages)-1)].N))
		}
		latest = max(latest, m.N)
	}
	return changed
}

// sawGapFilled is for a user message whose predecessor is not in the context. It returns
// the position up to which replies may have been written while it was: strays are shown
// for the turn after them, and results until the next reply.
func (b *builder) sawGapFilled(user, next int) int {
	switch before := b.before(user); {
	case before == 0:
		return 0
	case user == b.turn && user != b.Log.User && b.isExcluded(before): // a text beside the results has ended its turn
		return b.Log.User
	case b.Messages.Entry(before).IsResult():
		return next
	case user == b.Log.User:
		return 0
	}
	return user
}

// addedMargin is more than rendering adds to a context that has bound reasoning.
const addedMargin = 32

// sawExcerpt returns the latest reply that was written while the tool traffic before it was
// the newest, and may have been shown otherwise than it is now: cut to fit, or not yet a stub.
func (b *builder) sawExcerpt(messages []message) (reply int) {
	tokens := b.Reserve + addedMargin
	var step struct {
		open, edited bool
		reasoning    int
	}
	for _, m := range messages {
		if step.open && m.Role == events.RoleAssistant {
			if step.edited || tokens+step.reasoning > b.budget {
				reply = m.N
			}
			step.open = false
		}
		if len(m.ToolCalls) > 0 || m.Kind == events.KindOrphan {
			step.open, step.edited, step.reasoning = true, false, m.weight.Reasoning
		}
		step.edited = step.edited || m.edited
		tokens += m.size()
	}
	return reply
}

// firstBoundCall returns the first call of the open turn whose bound reasoning is worth
// keeping the context as it is, or 0. There is none once the turn has its reply.
func (b *builder) firstBoundCall(p plan) int {
	if p.newest == nil {
		return 0
	}
	for _, u := range append(slices.Clip(p.rest), *p.newest) {
		for _, m := range u.messages {
			if m.weight.Bound && len(m.ToolCalls) > 0 && m.N > max(b.turn, b.Window.Changed) {
				return m.N
			}
		}
	}
	return 0
}

// exemptFromCapacity has the steps from a bound call on take no slots, so that they push
// out nothing which came before it. The archive stage holds still likewise.
func (p *plan) exemptFromCapacity() {
	p.newest.slots = 0
	if p.user != nil && p.user.leader > p.boundCall {
		p.user.slots = 0
	}
	for i := range p.rest {
		if p.rest[i].leader >= p.boundCall {
			p.rest[i].slots = 0
		}
	}
}
