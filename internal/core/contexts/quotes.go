package contexts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// So many tokens of one find are shown.
const leastFoundTokens, mostFoundTokens = 8, 256

// summary has the user's role, not the system's: it is made from what users wrote, and
// must not gain the weight of an instruction.
func (b *builder) summary() []message {
	cost := b.SummaryCost()
	if cost == 0 {
		return nil
	}
	return []message{{ContextMessage: events.ContextMessage{
		Message: events.Message{Role: events.RoleUser, Text: core.SummaryHeading + b.Window.Summary},
		Kind:    events.KindSummary, Tokens: cost,
	}}}
}

// finds quotes, within room, the best finds that are not whole in the context
// already. They come in the order of the conversation.
func (b *builder) finds(chosen selection, room int) []message {
	positions := slices.DeleteFunc(slices.Clone(b.Found), func(n int) bool { return n > b.Log.Count || chosen.shows(n) })
	var finds []message
	for _, e := range b.Messages.Entries(positions) {
		if e.Removed {
			continue
		}
		limit := min(mostFoundTokens, max(room/2, leastFoundTokens))
		m := written(events.KindFound, events.RoleUser, fmt.Sprintf("Earlier in this conversation, on %s, %s wrote:\n%s",
			e.Time.Format("2 January 2006"), cmp.Or(e.Author, "the "+e.Role), tokenizer.Clip(b.Messages.Original(e).Text, limit)))
		m.ID, m.N = e.ID, e.N
		if m.Tokens <= room {
			room -= m.Tokens
			finds = append(finds, m)
		}
	}
	slices.SortFunc(finds, func(a, b message) int { return a.N - b.N })
	return finds
}
