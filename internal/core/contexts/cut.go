package contexts

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// leastShare is the tokens below which a cut text tells next to nothing.
const leastShare = 64

// fitNewest returns as much of the newest tool traffic as fits the room. If not even its
// bare calls do, it returns those, and false. The summary and the older units would like
// so many tokens of the same room.
func fitNewest(u unit, room, summary, older int, awaitsBoundCall bool) (_ unit, fits bool) {
	own := room - summary // what it may have, if the others get their due
	switch {
	case awaitsBoundCall && core.LeavesRoomForResults(summary+older, room):
		own -= older
	case u.cost() > own:
		// It is cut in any case. A model that saw nothing else would repeat its earlier steps.
		own -= min(older, room/4)
	}
	if u.cost() <= own {
		return u, true
	}
	// The others give way before the reasoning does, and that before the texts lose their sense.
	for _, try := range []struct {
		unit unit
		room int
	}{{u, own}, {u, room}, {u.withoutReasoning(), own}, {u.withoutReasoning(), room}} {
		if shortened, ok := cut(try.unit, try.room, leastShare); ok {
			return shortened, true
		}
	}
	return cut(u.withoutReasoning(), room, 0)
}

// cut shares out the room among a unit's texts and arguments. The short ones stay whole,
// and the others get equal shares, which must have at least so many tokens.
func cut(u unit, room, least int) (_ unit, fits bool) {
	if u.cost() <= room {
		return u, true
	}
	var sizes []int
	framing := u.cost()
	for _, m := range u.messages {
		content := m.content()
		sizes = append(sizes, content)
		framing -= content
		for _, call := range m.ToolCalls {
			arguments := tokenizer.Count(string(call.Arguments))
			sizes = append(sizes, arguments)
			framing -= arguments
		}
	}
	share := excerpt.Share(sizes, room-framing)
	if share < least {
		return u, false
	}
	u = u.with(func(m *message) {
		cutContent(m, share)
		cutCalls(m, share)
	})
	return u, u.cost() <= room
}

// cutContent cuts a message's text, with its attachments, to a limit.
func cutContent(m *message, limit int) {
	if m.content() > limit {
		m.Text = m.lead + excerpt.Text(m.Text[len(m.lead):], limit-tokenizer.Count(m.lead), m.recallID)
		m.shorten()
	}
}

// cutCalls cuts the arguments of each of a message's calls to a limit.
func cutCalls(m *message, limit int) {
	tooLong := func(call events.ToolCall) bool { return tokenizer.Count(string(call.Arguments)) > limit }
	if !slices.ContainsFunc(m.ToolCalls, tooLong) {
		return
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		m.ToolCalls[i].Arguments = excerpt.Arguments(call.Arguments, limit)
	}
	m.shorten()
}
