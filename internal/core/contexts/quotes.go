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

// system returns the record's system prompt.
func (b *builder) system() []message {
	prompt := b.Settings().System
	if prompt == "" {
		return nil
	}
	return []message{written(events.KindSystem, events.RoleSystem, prompt)}
}

// summary has the user's role, not the system's: it is made from what users wrote, and
// must not gain the weight of an instruction.
func (b *builder) summary() []message {
	cost := b.SummaryCost()
	if cost == 0 {
		return nil
	}
	return []message{{ContextMessage: events.ContextMessage{
		Message: events.Message{Role: events.RoleUser, Text: core.SummaryHeading + b.Window.Shown()},
		Kind:    events.KindSummary, Tokens: cost,
	}}}
}

// findLimit returns the tokens that one find may have, if all have this room.
func findLimit(room int) int { return min(mostFoundTokens, max(room/2, leastFoundTokens)) }

// finds quotes, within room, the best finds that are not whole in the context
// already. They come in the order of the conversation.
func (b *builder) finds(chosen selection, room int) []message {
	positions := slices.DeleteFunc(slices.Clone(b.Found), func(n int) bool { return n > b.Log.Count || chosen.shows(n) })
	var finds []message
	limit := findLimit(room)
	for _, e := range b.Messages.Entries(positions) {
		if e.Removed || e.RewoundBy(b.Log.Controls) {
			continue
		}
		if m := b.quote(e, limit); m.Tokens <= room {
			room -= m.Tokens
			finds = append(finds, m)
		}
	}
	slices.SortFunc(finds, func(a, b message) int { return a.N - b.N })
	return finds
}

func (b *builder) quote(e core.Entry, limit int) message {
	m := written(events.KindFound, events.RoleUser, fmt.Sprintf("Earlier in this conversation, on %s, %s wrote:\n%s",
		e.Time.Format("2 January 2006"), cmp.Or(e.Author, "the "+e.Role), tokenizer.Clip(b.Messages.Original(e).Text, limit)))
	m.ID, m.N = e.ID, e.N
	return m
}

// ending returns what follows the conversation, and notes it in the preface. A stepped context
// has its finds here too. Those and its memories may each take a share of the budget, but only
// of the room that is left over, so that they move nothing.
func (b *builder) ending(chosen selection, memories []message, share, left int) []message {
	var finds []message
	if b.stepped {
		finds = b.finds(chosen, min(share, left))
		memories = b.newMemories(chosen, min(share, left-costOf(finds)))
	}
	b.preface = core.Preface{Note: b.preface.Note}
	for _, m := range finds {
		b.preface.Found = append(b.preface.Found, m.N)
		b.preface.Limit = findLimit(min(share, left))
	}
	for _, m := range memories {
		b.preface.Memories = append(b.preface.Memories, m.source)
	}
	ending := slices.Concat(finds, memories, note(b.preface.Note))
	b.preface.Tokens = costOf(ending)
	return ending
}
