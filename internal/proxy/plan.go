package proxy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// leastShare is the tokens below which a result is not cut: it is then something else that does
// not fit, and the provider is left to say so.
const leastShare = 256

// A plan is what goes upstream. It follows from the request and the record's view alone, so it
// is the same on every replica.
type plan struct {
	history.Plan
	// tokens is Echo's count of it.
	tokens int
	// before has the tokens that precede each piece.
	before []int
	// shown are the memories that it has, and lost counts those that earlier requests had and that
	// have been erased since.
	shown []events.Source
	lost  int
}

func (c *conversation) planBy(v threads.View) plan {
	p := plan{Plan: history.Plan{Summary: v.Summary, Edits: make([]history.Edit, len(c.Pieces)), Searches: c.searches}, tokens: c.reserve + v.SummaryCost}
	p.before = make([]int, len(c.Pieces))
	// Whatever has become of them, the provider needs the calls that it awaits results for, and
	// something to answer.
	needed, latestReply := len(c.messages)-1, c.latestReply()
	if c.inToolLoop() {
		needed = latestReply - 1
	}
	callIsGone := false
	for i, m := range c.messages {
		var fate threads.Fate
		if i < len(v.Fates) {
			fate = v.Fates[i]
		}
		if i >= needed {
			fate.Gone = false
		}
		if i >= latestReply {
			fate.Stub, fate.Cost = nil, 0
		}
		if m.role == events.RoleAssistant {
			callIsGone = fate.Gone
		}
		if m.role == events.RoleTool && !fate.Paired {
			fate.Gone = fate.Gone || callIsGone
		}
		edit, tokens := c.editBy(fate, m, v.Fates)
		p.Edits[m.piece], p.before[m.piece] = edit, p.tokens
		p.tokens += tokens
		if sources := sourcesOf(fate); len(sources) > 0 && !fate.Gone && i > 0 {
			p.quote(c.messages[i-1], lookup.Among(c.readable, fate.Memories))
			p.lost += len(sources) - len(lookup.Among(c.readable, sources))
		}
	}
	return p
}

func (c *conversation) editBy(fate threads.Fate, m message, all []threads.Fate) (edit history.Edit, tokens int) {
	if fate.Gone {
		return history.Edit{Drop: true}, 0
	}
	edit.NoReasoning, tokens = fate.Bare && m.Reasons, m.Tokens
	if fate.Stub != nil {
		edit.Stub = &history.Stub{Text: fate.Stub.Text, Arguments: fate.Stub.Arguments}
	}
	if fate.Cost > 0 && (edit.NoReasoning || edit.Stub != nil) {
		tokens = fate.Cost
	}
	if len(fate.Rounds) > 0 && c.CanRecall {
		edit.Rounds = c.rounds(fate.Rounds, fate.RoundRoom, all, c.searcherOf(fate))
		edit.NoReasoning = edit.NoReasoning || !m.Reasons // the client has taken it out
		tokens += roundTokens(edit.Rounds)
	}
	return edit, tokens
}

// cutNewest shares out what is left of the budget among the results that the model has yet to see. It
// leaves room to recall some of the rest.
func (c *conversation) cutNewest(p *plan, budget int) {
	var results, sizes []int
	room := budget - budget/8 - p.tokens
	for i := c.latestReply(); i < len(c.messages); i++ {
		if m := c.messages[i]; m.role == events.RoleTool {
			results, sizes = append(results, i), append(sizes, m.Tokens-core.MessageOverhead)
			room += m.Tokens - core.MessageOverhead
		}
	}
	share := excerpt.Share(sizes, room)
	for k, i := range results {
		m := c.messages[i]
		if share < leastShare || sizes[k] <= share {
			continue
		}
		original, err := history.Derive(c.Format, c.Pieces[m.piece])
		text := excerpt.Text(original.Text, share, c.links[i])
		if err != nil || text == original.Text { // its media are what is large, and recall has none
			continue
		}
		p.Edits[m.piece].Stub = &history.Stub{Text: text}
		p.tokens -= sizes[k] - tokenizer.Count(text)
	}
}

// hashes yields the hash of the plan's first so many edits, from none to all, each with the piece
// of the next. A hash is "" while nothing is changed. Rounds and memories do not count, unless they
// lose something: the model has seen them before it wrote what follows.
func (p *plan) hashes(yield func(hash string, next int) bool) {
	sum, hash := sha256.New(), ""
	fmt.Fprint(sum, p.Summary, p.lost)
	if p.Summary != "" || p.lost > 0 {
		hash = hex.EncodeToString(sum.Sum(nil)[:6])
	}
	for i, edit := range p.Edits {
		onlyRounds := len(edit.Rounds) > 0 && edit.Stub == nil
		if onlyRounds || (!edit.Drop && edit.Stub == nil && !edit.NoReasoning) {
			continue
		}
		if !yield(hash, i) {
			return
		}
		fmt.Fprint(sum, i, edit.Drop, edit.NoReasoning)
		if edit.Stub != nil {
			fmt.Fprintf(sum, "%s%s", edit.Stub.Text, edit.Stub.Arguments)
		}
		hash = hex.EncodeToString(sum.Sum(nil)[:6])
	}
	yield(hash, len(p.Edits))
}

// hash is the same for two plans that change the same messages in the same way.
func (p *plan) hash() (all string) {
	for hash := range p.hashes {
		all = hash
	}
	return all
}

// sharedWith returns the tokens before the first edit that an earlier plan, of this hash, did not
// have. If that plan's own edits have changed since, it counts only on the request's reserve.
func (p *plan) sharedWith(earlier string, reserve int) int {
	for hash, next := range p.hashes {
		switch {
		case hash != earlier:
		case next == len(p.Edits):
			return p.tokens
		default:
			return p.before[next]
		}
	}
	return reserve
}

// bind takes out the bound thinking that was written under other edits than the plan's, and
// returns what the next request must know of that. Last is what the request before it left.
func (c *conversation) bind(p *plan, last binding) binding {
	next := last
	if next.Edits = p.hash(); next.Edits != last.Edits {
		next.Stale = len(c.messages)
	}
	next.Stale = min(next.Stale, len(c.messages))
	for _, m := range c.messages[:next.Stale] {
		if m.Bound {
			p.Edits[m.piece].NoReasoning = true
		}
	}
	if c.NeedsTurnsThinking() && c.inToolLoop() {
		for _, index := range []int{c.firstReplyOfTurn(), c.latestReply()} {
			p.Edits[c.messages[index-1].piece].NoReasoning = false
		}
	}
	p.DropStale = next.Dropped
	return next
}
