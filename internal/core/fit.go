package core

import (
	"fmt"
	"slices"

	"github.com/echo/echo/pkg/events"
)

// contextPlan is all that could be in a context, and the limits.
type contextPlan struct {
	budget, capacity int
	// pinned and user, the latest user message, cannot be dropped.
	pinned []unit
	user   *unit
	// rest is oldest first.
	rest           []unit
	summary, found []events.ContextMessage
}

// selection is what fits.
type selection struct {
	units []unit
	// notes are the summary and what search found.
	notes []events.ContextMessage
}

func (p contextPlan) fixedCost() int {
	cost := 0
	if p.user != nil {
		cost = p.user.cost()
	}
	for _, u := range p.pinned {
		cost += u.cost()
	}
	return cost
}

// choose fills the budget in this order: what cannot be dropped, the newest tool
// traffic, the summary, the finds, and then the rest from newest to oldest.
func (p contextPlan) choose() selection {
	chosen := selection{units: slices.Clone(p.pinned)}
	room, slots, rest := p.budget-p.fixedCost(), p.capacity, slices.Clone(p.rest)
	latest := 0
	if p.user != nil {
		chosen.units, slots, latest = append(chosen.units, *p.user), slots-1, p.user.last
	}
	// The newest tool traffic is what the model asked for, so it is shortened
	// before it is dropped, and may exceed the capacity.
	if at := newest(rest); at >= 0 && rest[at].last > latest && rest[at].isToolTraffic() {
		u, ok := rest[at].shortened(room - costOf(p.summary))
		if !ok {
			u, ok = rest[at].shortened(room)
		}
		if ok {
			chosen.units, room, slots = append(chosen.units, u), room-u.cost(), slots-u.size
		}
		rest = slices.Delete(rest, at, at+1)
	}
	for _, note := range slices.Concat(p.summary, p.found) {
		if note.Tokens <= room {
			chosen.notes, room = append(chosen.notes, note), room-note.Tokens
		}
	}
	whole := room
	for _, u := range slices.Backward(rest) {
		if u.cost() > whole {
			continue // it could never fit, which is no reason to lose what came before
		}
		if room, slots = room-u.cost(), slots-u.size; room < 0 || slots < 0 {
			break
		}
		chosen.units = append(chosen.units, u)
	}
	return chosen
}

// newest returns the index of the unit with the latest message, or -1.
func newest(units []unit) int {
	at := -1
	for i, u := range units {
		if at < 0 || u.last > units[at].last {
			at = i
		}
	}
	return at
}

func (c selection) showsWhole(n int) bool {
	return slices.ContainsFunc(c.units, func(u unit) bool {
		return slices.ContainsFunc(u.messages, func(m events.ContextMessage) bool { return m.N == n && m.Kind != events.KindStub })
	})
}

// assemble puts each unit in its place. The notes follow the system and pinned
// messages that lead the context, and never end it.
func (c selection) assemble() events.Context {
	slices.SortFunc(c.units, func(a, b unit) int { return a.leader - b.leader })
	notesAt := slices.IndexFunc(c.units, func(u unit) bool { return !u.pinned })
	if notesAt < 0 {
		notesAt = slices.IndexFunc(c.units, func(u unit) bool { return u.messages[0].Role != events.RoleSystem })
	}
	messages, used := []events.ContextMessage{}, map[string]bool{}
	for i, u := range c.units {
		if i == notesAt {
			messages = append(messages, c.notes...)
		}
		messages = append(messages, u.withUniqueIDs(used)...)
	}
	if notesAt < 0 {
		messages = append(messages, c.notes...)
	}
	return events.Context{Tokens: costOf(messages), Messages: messages}
}

// withUniqueIDs names again the calls whose id is empty or used.
func (u unit) withUniqueIDs(used map[string]bool) []events.ContextMessage {
	if !u.isToolTraffic() {
		return u.messages
	}
	messages := slices.Clone(u.messages)
	messages[0].ToolCalls = slices.Clone(messages[0].ToolCalls)
	for i := range messages[0].ToolCalls {
		call := &messages[0].ToolCalls[i]
		for try := 0; call.ID == "" || used[call.ID]; try++ {
			call.ID = fmt.Sprintf("call_%d_%d", u.leader, try*events.MaxToolCalls+i)
		}
		used[call.ID] = true
		messages[i+1].ToolCallID = call.ID
	}
	return messages
}
