package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	placeholderText = "[no result]"
	shortenedMark   = "\n[cut to fit the context]"
	// leastResultTokens of a shortened result are worth showing.
	leastResultTokens = 8
	// mostFoundTokens of one search result are shown.
	mostFoundTokens = 256
)

// A unit is a message ready for a context, with the results of its calls.
type unit struct {
	// leader and last are its first and its latest position.
	leader, last int
	pinned       bool
	// size is what it takes of the capacity.
	size     int
	messages []events.ContextMessage
}

func (u unit) cost() int { return costOf(u.messages) }

func (u unit) isToolTraffic() bool { return len(u.messages) > 1 }

func costOf(messages []events.ContextMessage) int {
	total := 0
	for _, m := range messages {
		total += m.Tokens
	}
	return total
}

// written returns a message of Echo's own making.
func written(kind, role, text string) events.ContextMessage {
	return events.ContextMessage{Message: events.Message{Role: role, Text: text}, Kind: kind, Tokens: tokenizer.Count(text) + messageOverhead}
}

// newUnit gives each call of members[0] its result or a placeholder, in the
// order of the calls. It shows the stubs that exist and are wanted.
func (s *State) newUnit(members []*entry, wantStub func(n int) bool) unit {
	first := s.contextMessage(members[0], wantStub)
	u := unit{leader: members[0].N, last: members[len(members)-1].N, size: len(members)}
	if first.Role == events.RoleTool {
		orphan := written(events.KindOrphan, events.RoleUser, fmt.Sprintf("Result of the tool %s:\n%s", cmp.Or(first.Name, "call"), first.Text))
		orphan.ID, orphan.N, orphan.Time, orphan.ArchiveID = first.ID, first.N, first.Time, first.ArchiveID
		first = orphan
	}
	u.messages = append(u.messages, first)
	for i, call := range first.ToolCalls {
		var result events.ContextMessage
		if at := slices.IndexFunc(members, func(e *entry) bool { return e.isResult() && e.Call == i }); at >= 0 {
			result = s.contextMessage(members[at], wantStub)
		} else {
			result = written(events.KindPlaceholder, events.RoleTool, placeholderText)
		}
		result.Name = call.Name
		u.messages = append(u.messages, result)
	}
	return u
}

func (s *State) contextMessage(e *entry, wantStub func(n int) bool) events.ContextMessage {
	m := events.ContextMessage{Message: s.original(e), N: e.N, Tokens: e.Tokens + messageOverhead}
	if e.TextTokens < stubbableTokens || !wantStub(e.N) {
		return m
	}
	if made, ok := read[stub](s, stubKey(e.N)); ok {
		m.Text, m.Format, m.Raw = made.Text, "", nil
		m.Kind, m.ArchiveID, m.Tokens = events.KindStub, made.ArchiveID, m.Tokens-e.TextTokens+made.Tokens
	}
	return m
}

// shortened cuts the longest results of u until it fits room, if that can be.
func (u unit) shortened(room int) (unit, bool) {
	if u.cost() <= room {
		return u, true
	}
	if !u.isToolTraffic() {
		return u, false
	}
	// Short results stay whole, and the others share what is left equally.
	results := slices.Clone(u.messages[1:])
	slices.SortFunc(results, func(a, b events.ContextMessage) int { return a.Tokens - b.Tokens })
	left := room - u.messages[0].Tokens
	for len(results) > 1 && results[0].Tokens <= left/len(results) {
		left, results = left-results[0].Tokens, results[1:]
	}
	share := left / len(results)
	keep := share - messageOverhead - tokenizer.Count(shortenedMark) - 2 // two tokens may form at the joint
	if keep < leastResultTokens {
		return u, false
	}
	u.messages = slices.Clone(u.messages)
	for i := range u.messages[1:] {
		if m := &u.messages[i+1]; m.Tokens > share {
			m.Text, m.Format, m.Raw = tokenizer.Clip(m.Text, keep)+shortenedMark, "", nil
			m.Kind, m.Tokens = events.KindShortened, tokenizer.Count(m.Text)+messageOverhead
		}
	}
	return u, u.cost() <= room
}

// summaryMessage has the user's role, not the system's: it is made from what
// users wrote, and must not gain the weight of an instruction.
func (s *State) summaryMessage() []events.ContextMessage {
	w := s.window()
	if w.Summary == "" || !s.log().Settings.Summary {
		return nil
	}
	return []events.ContextMessage{{
		Message: events.Message{Role: events.RoleUser, Text: summaryHeading + w.Summary},
		Kind:    events.KindSummary, Tokens: w.SummaryTokens + summaryFrame(),
	}}
}

// foundMessages quotes, within room, the best finds that are not whole in the
// context already. They come in the order of the conversation.
func (s *State) foundMessages(positions []int, chosen selection, room int) []events.ContextMessage {
	positions = slices.DeleteFunc(slices.Clone(positions), func(n int) bool { return n > s.log().Count || chosen.showsWhole(n) })
	var found []events.ContextMessage
	for _, e := range s.entriesAt(positions) {
		if e.Removed {
			continue
		}
		text := tokenizer.Clip(s.original(e).Text, min(mostFoundTokens, max(room/2, leastResultTokens)))
		m := written(events.KindFound, events.RoleUser, fmt.Sprintf("Earlier in this conversation, on %s, %s wrote:\n%s",
			e.Time.Format("2 January 2006"), cmp.Or(e.Author, "the "+e.Role), text))
		if m.ID, m.N = e.ID, e.N; m.Tokens <= room {
			room -= m.Tokens
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(a, b events.ContextMessage) int { return a.N - b.N })
	return found
}
