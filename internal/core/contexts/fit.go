package contexts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// A selection is what fits.
type selection struct {
	units []unit
	// quotes are the summary and what search found, here and in other records.
	quotes []message
	// room and slots are what is left of the budget and of the capacity.
	room, slots int
	// intact says that it is the window as it stands, with nothing left out or put in,
	// up to the newest tool traffic.
	intact bool
}

// fit returns the messages of a plan that fit the room.
func (b *builder) fit(p plan, room int) ([]events.ContextMessage, error) {
	fixed, err := b.fixed(p, room)
	if err != nil {
		return nil, err
	}
	chosen, err := b.choose(p, fixed, nil)
	if err != nil {
		return nil, err
	}
	// What to quote depends on what is shown, and then pushes some of that out. So does
	// reasoning, which may then turn out to be stale. Neither can make a choice fail.
	var finds []message
	if !b.stepped {
		finds = slices.Concat(b.finds(chosen, min(room/4, fixed.room)), b.newMemories(chosen, min(room/4, fixed.room)))
	}
	if len(finds) > 0 {
		chosen, _ = b.choose(p, fixed, finds)
	}
	if p.newest != nil && b.hasStaleReasoning(*p.newest, chosen) {
		p.newest = new(p.newest.withoutReasoning())
		chosen, _ = b.choose(p, fixed, finds)
	}
	memories := chosen.takeMemories()
	messages := chosen.inOrder()
	left := b.addReasoning(messages, chosen)
	return finish(slices.Concat(p.system, messages, b.ending(chosen, memories, room/4, left))), nil
}

// fixed selects what cannot be dropped or cut.
func (b *builder) fixed(p plan, room int) (selection, error) {
	s := selection{room: room, slots: b.capacity, intact: p.complete}
	own := costOf(p.system) + costOf(note(b.preface.Note))
	for _, u := range p.pinned {
		s.units = append(s.units, u.withoutReasoning())
	}
	if p.user != nil {
		user := *p.user
		if b.StubUser && own+costOfUnits(s.units)+user.cost() > room {
			user = b.newUnit([]core.Entry{b.Messages.Entry(b.Log.User)}, true)
		}
		s.units = append(s.units, user)
		s.slots -= user.slots
	}
	need := own + costOfUnits(s.units)
	if need > room {
		return s, b.overBudget("the system, pinned and latest user messages", need, room, "raise max_tokens, or unpin or remove one")
	}
	s.room -= need
	return s, nil
}

// choose adds to what is fixed, in this order: the newest tool traffic, the summary, the
// finds, and the rest from newest to oldest.
func (b *builder) choose(p plan, s selection, finds []message) (selection, error) {
	s.units = slices.Clone(s.units)
	summary := b.summary()
	if p.newest != nil {
		newest, fits := fitNewest(*p.newest, s.room, costOf(summary), costOfUnits(p.rest), p.boundCall != 0)
		if !fits {
			fixed := costOf(p.system) + costOfUnits(s.units)
			return s, b.overBudget("the system, pinned and latest user messages and the newest tool calls", fixed+newest.cost(), fixed+s.room, "raise max_tokens")
		}
		s.add(newest) // whatever the capacity
	}
	for _, quote := range slices.Concat(summary, finds) {
		fits := quote.cost() <= s.room
		if fits {
			s.quotes = append(s.quotes, quote)
			s.room -= quote.cost()
		}
		if !fits || quote.Kind == events.KindFound {
			s.intact = false
		}
	}
	s.addRest(p.rest)
	return s, nil
}

func (s *selection) add(u unit) {
	s.units = append(s.units, u)
	s.room -= u.cost()
	s.slots -= u.slots
}

// addRest adds units from the newest on, until one does not fit.
func (s *selection) addRest(rest []unit) {
	most := s.room
	for _, u := range slices.Backward(rest) {
		u = lighten(u, s.room, most)
		fits := u.cost() <= s.room && u.slots <= s.slots
		s.intact = s.intact && fits && !u.shortened
		switch {
		case fits:
			s.add(u)
		case u.cost() > most:
			continue // it could never fit, which is no reason to lose what came before
		default:
			return
		}
	}
}

// lighten takes from a unit what it can spare, until it fits the room. Its arguments are
// cut only if it would not fit the most room that there can be.
func lighten(u unit, room, most int) unit {
	if u.cost() > room {
		u = u.withoutReasoning()
	}
	if u.cost() > room {
		u = u.withoutAttachments()
	}
	if u.cost() > most {
		u = u.with(func(m *message) { cutCalls(m, core.CutArgumentTokens) })
	}
	return u
}

// shows says that the selection has a message, and not just its stub.
func (s selection) shows(n int) bool {
	return slices.ContainsFunc(s.units, func(u unit) bool {
		return slices.ContainsFunc(u.messages, func(m message) bool { return m.N == n && m.Kind != events.KindStub })
	})
}

// inOrder puts each unit in its place. The quotes follow the system and pinned
// messages that lead the context, and end it only if it has nothing else.
func (s selection) inOrder() []message {
	slices.SortFunc(s.units, func(a, b unit) int { return cmp.Or(a.place-b.place, a.leader-b.leader) })
	at := slices.IndexFunc(s.units, func(u unit) bool { return !u.leads })
	if at < 0 {
		at = slices.IndexFunc(s.units, func(u unit) bool { return u.messages[0].Role != events.RoleSystem })
	}
	if at < 0 {
		at = len(s.units)
	}
	var messages []message
	for _, u := range slices.Insert(slices.Clone(s.units), at, unit{messages: s.quotes}) {
		messages = append(messages, u.messages...)
	}
	return messages
}

// finish names again the calls whose id is empty or used, and their results.
func finish(messages []message) []events.ContextMessage {
	finished := make([]events.ContextMessage, len(messages))
	for i, m := range messages {
		finished[i] = m.finished()
	}
	used := map[string]bool{}
	for at := range finished {
		m := &finished[at]
		m.ToolCalls = slices.Clone(m.ToolCalls)
		for i := range m.ToolCalls {
			call := &m.ToolCalls[i]
			for try := 0; call.ID == "" || used[call.ID]; try++ {
				call.ID = fmt.Sprintf("call_%d_%d", m.N, try*events.MaxToolCalls+i)
			}
			used[call.ID] = true
			finished[at+1+i].ToolCallID = call.ID
		}
	}
	return finished
}
