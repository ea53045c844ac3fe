package proxy

import (
	"encoding/json"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// An archive id is a link, so the original is in the request itself. A recall thus needs no store,
// tells the provider nothing that the client has not sent, and comes out the same each time that
// it is put back.

const (
	// mostRecallsInRound are answered, each in at least leastRecall tokens.
	mostRecallsInRound, leastRecall = 8, 64
	// recallOverhead is the tokens of a call, and of what frames its result.
	recallOverhead = 32 + core.MessageOverhead
)

// recallRoom returns the tokens that a reply's recalls share: what the budget has left, but for a
// quarter, which is for the model's own words and the client's results.
func (t *turn) recallRoom() int {
	const ample = 1 << 20
	return max(min(t.budget()-t.plan.tokens, ample)*3/4, leastShare)
}

// A searchFunc returns what the model's search found. Index counts the earlier searches of its reply.
type searchFunc func(index int, query string) []lookup.Memory

// rounds answers the calls of echo_recall in the provider's replies, within so many tokens.
func (c *conversation) rounds(replies []json.RawMessage, room int, fates []threads.Fate, search searchFunc) []history.Round {
	original := func(archiveID string) (events.Message, error) {
		at := slices.Index(c.links, archiveID)
		if at < 0 || (at < len(fates) && fates[at].Removed) {
			return events.Message{}, events.Errorf(events.CodeNotFound, "this conversation has no archive %.140q", archiveID)
		}
		return history.Derive(c.Format, c.Pieces[c.messages[at].piece])
	}
	rounds, searches := make([]history.Round, len(replies)), 0
	for i, reply := range replies {
		m, _ := history.Derive(c.Format, history.ReplyPiece(string(reply))) // what cannot be read has no calls
		calls := slices.DeleteFunc(m.ToolCalls, func(call events.ToolCall) bool { return call.Name != events.ToolRecall })
		rounds[i].Reply = string(reply)
		for k, call := range calls {
			var result events.Message
			switch open := min(len(calls), mostRecallsInRound) - k; {
			case open <= 0:
				result = lookup.Failure(call, "too many calls at once; call again for this one")
			case room < recallOverhead+leastRecall:
				result = lookup.Failure(call, "the context has no room for more now; go on with what you have")
			case c.searches && lookup.QueryOf(call) != "":
				result = lookup.AnswerSearch(call, room/open-recallOverhead, search(searches, lookup.QueryOf(call)))
				searches++
			default:
				result = lookup.AnswerRecall(call, max(room/open-recallOverhead, leastRecall), original)
			}
			room -= resultTokens(result)
			rounds[i].Results = append(rounds[i].Results, result)
		}
	}
	return rounds
}

func resultTokens(result events.Message) int { return recallOverhead + tokenizer.Count(result.Text) }

// roundTokens counts what rounds add to the one reply that the client has of them.
func roundTokens(rounds []history.Round) (tokens int) {
	for _, round := range rounds {
		for _, result := range round.Results {
			tokens += resultTokens(result)
		}
	}
	return tokens
}

func bytesOf(rounds []history.Round) (size int) {
	for _, round := range rounds {
		size += len(round.Reply)
	}
	return size
}
