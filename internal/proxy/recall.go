package proxy

import (
	"encoding/json"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// An archive id is a link, so the original is in the request itself. A recall thus needs no store,
// tells the provider nothing that the client has not sent, and comes out the same each time that
// it is put back.

// mostRecallsInRound are answered. Each may add thousands of tokens.
const mostRecallsInRound = 8

// round answers the calls of echo_recall in a reply of the provider's.
func (c *conversation) round(reply string) history.Round {
	round := history.Round{Reply: reply}
	m, _ := history.Derive(c.Format, history.ReplyPiece(reply)) // what cannot be read has no calls
	for _, call := range m.ToolCalls {
		if call.Name != events.ToolRecall {
			continue
		}
		result := lookup.Failure(call, "too many calls at once; call again for this one")
		if len(round.Results) < mostRecallsInRound {
			result = lookup.AnswerRecall(call, c.original)
		}
		round.Results = append(round.Results, result)
	}
	return round
}

func (c *conversation) original(archiveID string) (events.Message, error) {
	at := slices.Index(c.links, archiveID)
	if at < 0 {
		return events.Message{}, events.Errorf(events.CodeNotFound, "this conversation has no archive %.140q", archiveID)
	}
	return history.Derive(c.Format, c.Pieces[c.messages[at].piece])
}

func (c *conversation) roundsAgain(replies []json.RawMessage) []history.Round {
	rounds := make([]history.Round, len(replies))
	for i, reply := range replies {
		rounds[i] = c.round(string(reply))
	}
	return rounds
}

// roundTokens counts what rounds add to the one reply that the client has of them.
func roundTokens(rounds []history.Round) (tokens int) {
	const callTokens = 32
	for _, round := range rounds {
		for _, result := range round.Results {
			tokens += callTokens + tokenizer.Count(result.Text) + core.MessageOverhead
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
