package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// Messages reads the messages of the log. What [Table] says of fetching holds here too.
type Messages struct {
	state *State
}

func messagesOf(s *State) Messages { return Messages{s} }

// Keys returns the fields of the entries at positions, for Prefetch.
func (m Messages) Keys(positions ...int) []string {
	return entryFields.table(m.state).Keys(positions...)
}

// BodyKeys returns those that Original may need.
func (m Messages) BodyKeys(positions ...int) []string {
	return bodyFields.table(m.state).Keys(positions...)
}

// UnitKeys returns those that Unit needs for these leaders.
func (m Messages) UnitKeys(leaders ...int) []string {
	return resultFields.table(m.state).Keys(leaders...)
}

// Entry returns the message at a position, which must exist.
func (m Messages) Entry(n int) Entry {
	e, decoded := m.state.entries[n]
	if !decoded {
		e = need[Entry](m.state, entryFields.key(n))
		m.state.entries[n] = e
	}
	return e
}

// Entries fetches several at once.
func (m Messages) Entries(positions []int) []Entry {
	m.state.fetch(m.Keys(positions...))
	all := make([]Entry, len(positions))
	for i, n := range positions {
		all[i] = m.Entry(n)
	}
	return all
}

// Position returns that of the message of this id, removed or not, or 0.
func (m Messages) Position(id string) int {
	used, _ := idFields.table(m.state).Get(id)
	return used.N
}

// Find returns the message of this id, removed or not.
func (m Messages) Find(id string) (Entry, error) {
	n := m.Position(id)
	if n == 0 {
		return Entry{}, events.Errorf(events.CodeNotFound, "record %s has no message %.140q", m.state.Record, id)
	}
	return m.Entry(n), nil
}

// Recallable returns the position of the message behind an archive id or a message's id, or 0.
func (m Messages) Recallable(id string) int {
	if n, archived := archiveFields.table(m.state).Get(id); archived {
		return n
	}
	return m.Position(id)
}

// Original returns a message as it was sent, but for its tool context.
func (m Messages) Original(e Entry) events.Message {
	if e.HasBody {
		return bodyFields.table(m.state).Need(e.N)
	}
	return events.Message{ID: e.ID, Role: e.Role, Author: e.Author, Time: e.Time, Text: e.Gist, Pinned: e.SentPinned}
}

// Unit returns the messages that stand or fall with e, up to position through.
func (m Messages) Unit(e Entry, through int) []Entry {
	if e.Unit == 0 {
		return []Entry{e}
	}
	results, _ := resultFields.table(m.state).Get(e.Unit)
	results = slices.DeleteFunc(results, func(n int) bool { return n > through })
	return m.Entries(append([]int{e.Unit}, results...))
}

// Visit passes messages and their originals to visit, and does not keep them, so that a
// whole record can be read in pages.
func (m Messages) Visit(positions []int, visit func(Entry, events.Message)) {
	page := messagesOf(&State{Record: m.state.Record, source: m.state.source, stored: map[string][]byte{}, entries: map[int]Entry{}})
	page.state.fetch(append(page.Keys(positions...), page.BodyKeys(positions...)...))
	for _, e := range page.Entries(positions) {
		visit(e, page.Original(e))
	}
	if page.state.err != nil {
		m.state.fail(page.state.err)
	}
}

func (m Messages) put(e Entry) {
	m.state.entries[e.N] = e
	entryFields.writable(m.state).Put(e.N, e)
}
