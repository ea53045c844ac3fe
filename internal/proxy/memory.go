package proxy

import (
	"context"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/pkg/events"
)

// Memories follow the user's message that they were found for, and stay there in later requests.
// The record has only their sources, with the reply, so each request reads their text anew.

// A request waits searchWait for its user's index. That is then built on, for a later one.
const searchWait, longestSearch = time.Second, 30 * time.Second

// allowFor has the conversation count the tool as the record's settings want it.
func (c *conversation) allowFor(settings events.Settings) {
	c.searches = c.CanRecall && core.Remembers(settings)
	if c.CanRecall {
		added := history.RecallTokens(c.searches)
		c.reserve, c.added = c.reserve-c.added+added, added
	}
}

// recollect reads the memories that earlier requests had.
func (t *turn) recollect(ctx context.Context) (err error) {
	var sources []events.Source
	for _, fate := range t.view.Fates {
		sources = append(sources, sourcesOf(fate)...)
	}
	t.readable = nil
	if len(sources) > 0 {
		t.readable, err = t.Records.Recollect(ctx, t.place.record, t.settings(), sources)
	}
	return err
}

func sourcesOf(fate threads.Fate) []events.Source {
	return slices.Concat(fate.Memories, slices.Concat(fate.Searches...))
}

// remember adds to the plan what bears on the user's new message.
func (t *turn) remember(ctx context.Context) {
	last := t.messages[len(t.messages)-1]
	if !core.Remembers(t.settings()) || last.role != events.RoleUser || t.inToolLoop() {
		return
	}
	asked, _ := history.Derive(t.Format, t.Pieces[last.piece]) // what cannot be read finds nothing
	room := min(t.budget()/4, t.budget()-t.plan.tokens)
	t.memories = lookup.Fit(t.search(ctx, asked.Text, true), t.plan.shown, room)
	t.plan.quote(last, t.memories)
}

// search finds nothing if it fails or is slow.
func (t *turn) search(ctx context.Context, text string, unasked bool) []lookup.Memory {
	record, settings, done := t.recordID(), t.settings(), make(chan []lookup.Memory, 1)
	if !t.located || t.storeDown.Load() {
		return nil
	}
	t.background.Go(func() {
		limited, cancel := context.WithTimeout(t.life, longestSearch)
		defer cancel()
		found, err := t.Records.Remember(limited, record, settings, text, unasked)
		if err != nil && t.life.Err() == nil {
			t.Log.Warn("a request goes without memory", zap.String("record", record), zap.Error(err))
		}
		done <- found
	})
	select {
	case found := <-done:
		return found
	case <-ctx.Done():
	case <-time.After(searchWait):
	}
	return nil
}

// searcher answers the model's searches in this request's rounds. Each is made once, however often
// the rounds are written.
func (t *turn) searcher(ctx context.Context) searchFunc {
	return func(index int, query string) []lookup.Memory {
		if index == len(t.found) {
			t.found = append(t.found, t.search(ctx, query, false))
		}
		return t.found[index]
	}
}

// searcherOf repeats the searches of an earlier reply.
func (c *conversation) searcherOf(fate threads.Fate) searchFunc {
	return func(index int, _ string) []lookup.Memory {
		if index >= len(fate.Searches) {
			return nil
		}
		return lookup.Among(c.readable, fate.Searches[index])
	}
}

// quote puts memories behind a user's message.
func (p *plan) quote(after message, memories []lookup.Memory) {
	if after.role != events.RoleUser || p.Edits[after.piece].Drop {
		return
	}
	var quotes []string
	for _, m := range memories {
		quotes, p.shown = append(quotes, m.Quote()), append(p.shown, m.Source)
	}
	p.Edits[after.piece].After = strings.Join(quotes, "\n\n")
	p.tokens += tokensOf(memories)
}

func tokensOf(memories []lookup.Memory) (tokens int) {
	for _, m := range memories {
		tokens += m.Tokens()
	}
	return tokens
}

// noteMemories tells the record where the request's memories were from, and those of its rounds.
func (t *turn) noteMemories(note *events.ExchangeNote) {
	note.Memories, note.MemoryTokens = lookup.SourcesOf(t.memories), tokensOf(t.memories)
	if len(note.Rounds) == 0 {
		return
	}
	for _, found := range t.found {
		note.Searches = append(note.Searches, lookup.SourcesOf(found))
	}
}
