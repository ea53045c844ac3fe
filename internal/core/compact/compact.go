// Package compact decides when a stepped compaction pays, and what it leaves of each
// message. It sees texts and prices, and nothing of how a record is stored.
package compact

import (
	"encoding/json"

	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// Horizon is how many of the newest messages Thin is shown, unless a limit is near.
const Horizon = 512

// A Message is one in the window.
type Message struct {
	// N is its position. Unit is that of the message with the calls, on that message and on
	// their results, and else 0. Call is the index of the call that a result answers.
	N, Unit, Call int
	// Original has the role, the text and the calls as they were sent, and IsError.
	Original events.Message
	// Stub is what an earlier compaction left of it, or nil.
	Stub *Stub
	// Tokens is what it takes of a context now. Attached is the share of that which is media,
	// and which a stub leaves out.
	Tokens, Attached int
	// ArchiveID is what a model passes to its recall tool, to read the original.
	ArchiveID string
	// Fixed says that it must stay as it is.
	Fixed bool
	// Stray says that the judge found its turn off topic, and Finished that the topic has
	// changed since. The judge can be wrong.
	Stray, Finished bool
	// Droppable says that it may leave altogether: it is a stray's small talk.
	Droppable bool
}

// A Stub is what is shown of a message. Its text or one of its arguments has the words
// "(Archived <id>)".
type Stub struct {
	Text string
	// Arguments replace those of the calls, one for one, unless there are none.
	Arguments []json.RawMessage
}

// An Occasion is a moment at which the model is about to be asked.
type Occasion struct {
	// Read and Write are the prices of the provider's cache.
	Read, Write float64
	// Lapsed says that the next request is written to the cache whole, whatever is done.
	Lapsed bool
	// NewTurn says that the latest message is a user's.
	NewTurn bool
	// Requests counts the model's replies so far, and SinceLast those since the last compaction.
	Requests, SinceLast int
	// Before is the tokens of the context that precede the messages.
	Before int
	// Need is how many tokens must go, whatever that costs, because a limit is near. What Thin
	// does not find is evicted, oldest first.
	Need int
}

// An Edit replaces a message with a stub, or drops it if that is nil.
type Edit struct {
	N    int
	Stub *Stub
}

// Growth is what has entered the window since Thin was last asked.
type Growth struct {
	// Window is the tokens of the whole window.
	Window int
	// Loose is the new tokens of tool traffic, of strays, and of other long messages.
	Loose int
	// Requests counts the new replies of the model.
	Requests int
	// NewTurn is that of the Occasion, and NewTopic says that the topic has changed.
	NewTurn, NewTopic bool
}

// Due says whether to ask Thin, which costs reading the messages. A lapse of the cache or a
// limit is reason enough without it.
func Due(g Growth) bool { return g.Loose >= 2000 }

// Thin returns the edits that are worth making now, in the order of the messages, or none.
func Thin(messages []Message, o Occasion) (edits []Edit) {
	saved := 0
	for _, m := range messages {
		switch {
		case m.Fixed || m.Stub != nil:
		case m.Droppable:
			edits, saved = append(edits, Edit{N: m.N}), saved+m.Tokens
		case m.Original.Role != events.RoleUser && tokenizer.Count(m.Original.Text) > 120:
			stub := Stub{Text: excerpt.Text(m.Original.Text, 40, "") + " (Archived " + m.ArchiveID + ")"}
			edits, saved = append(edits, Edit{m.N, &stub}), saved+m.Tokens-tokenizer.Count(stub.Text)
		}
	}
	if o.Need == 0 && !o.Lapsed && saved < 20000 {
		return nil
	}
	return edits
}
