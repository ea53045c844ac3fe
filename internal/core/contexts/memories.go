package contexts

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// recollect reads the memories that these messages name: in their prefaces, and in the results of
// searches. Their text is in no field of this record.
func (b *builder) recollect(entries []core.Entry) {
	var sources []events.Source
	for _, e := range entries {
		if b.repeatsMemoriesOf(e) {
			sources = append(sources, e.Preface.Memories...)
		}
		if e.Recalled {
			sources = append(sources, lookup.MemorySources(b.Messages.Original(e).Text)...)
		}
	}
	if len(sources) > 0 && b.Recollect != nil {
		b.recollected, b.failure = b.Recollect(sources)
	}
}

// repeatsMemoriesOf says that a run's context has a reply's memories in their place. A rolling
// window does not count them. So once that changes anyway, only the open turn keeps its own.
func (b *builder) repeatsMemoriesOf(reply core.Entry) bool {
	return b.run != nil && b.hasExtra(reply) && (b.stepped || b.Window.Changed == 0 || reply.N > b.turn)
}

// memoriesBefore returns those of a reply's preface that have not been erased.
func (b *builder) memoriesBefore(reply core.Entry) (quotes []message) {
	if !b.repeatsMemoriesOf(reply) {
		return nil
	}
	for _, m := range lookup.Among(b.recollected, reply.Preface.Memories) {
		quotes = append(quotes, b.memory(m))
	}
	return quotes
}

// fillMemories puts their text back into the result of a search.
func (b *builder) fillMemories(result *message) {
	if whole := lookup.WithMemories(result.Text, b.recollected); whole != result.Text {
		result.Text, result.Tokens = whole, tokenizer.Count(whole)+core.MessageOverhead
		result.Message = formats.Rewritten(result.Message)
	}
}

// newMemories quotes, within room, the best that the context does not have already.
func (b *builder) newMemories(chosen selection, room int) (quotes []message) {
	var shown []events.Source
	for _, u := range chosen.units {
		for _, m := range u.messages {
			shown = append(shown, m.source)
		}
	}
	for _, m := range lookup.Fit(b.Memories, shown, room) {
		quotes = append(quotes, b.memory(m))
	}
	return quotes
}

func (b *builder) memory(m lookup.Memory) message {
	quote := written(events.KindMemory, events.RoleUser, m.Quote())
	quote.ID, quote.Record, quote.Time.Time, quote.source = m.Message.ID, m.Message.Record, m.Message.Time, m.Source
	return quote
}

func isMemory(m message) bool { return m.Kind == events.KindMemory }

// takeMemories takes them out of the quotes, since they end the context.
func (s *selection) takeMemories() []message {
	memories := slices.DeleteFunc(slices.Clone(s.quotes), func(m message) bool { return !isMemory(m) })
	s.quotes = slices.DeleteFunc(s.quotes, isMemory)
	return memories
}
