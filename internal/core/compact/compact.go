// Package compact decides when a stepped compaction pays, and what it leaves of each
// message. It sees texts and prices, and nothing of how a record is stored.
//
// Thin drafts a stub of each message, newest first. A message that is still in use only
// loses what a later one repeats, and one that has gone quiet becomes an outline. Then it
// picks the place from which rewriting the provider's cache gains most, if there is one.
//
// The same input must give the same edits on every replica. So prices are reckoned in
// integers, and no map is ranged over.
package compact

import (
	"encoding/json"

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

// A Stub is what is shown of a message. Its text ends in "(Archived <id>)".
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
	// Late says that this request has gone out as it is, so the edits are for the next.
	Late bool
	// NewTurn says that the latest message is a user's.
	NewTurn bool
	// Requests counts the model's replies so far.
	Requests int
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

// Thin is asked again after dueTokens of growth, or half of that where forgetting is cheap.
// A request counts for requestTokens, since messages go quiet while little is added.
const (
	dueTokens     = 2000
	requestTokens = 100
)

// Due says whether to ask Thin, which costs reading the messages. A lapse of the cache or a
// limit is reason enough without it.
func Due(g Growth) bool {
	if g.Loose == 0 || g.Window < 2*leastSaving {
		return false
	}
	grown := g.Loose + g.Requests*requestTokens
	if g.NewTurn || g.NewTopic {
		return grown >= dueTokens/2
	}
	return grown >= dueTokens
}

// Thin returns the edits that are worth making now, in the order of the messages, or none.
func Thin(messages []Message, o Occasion) []Edit {
	p := newPlan(messages, o.Late)
	p.draft()
	switch {
	case o.Need > 0:
		p.squeeze(o.Need)
		return p.edits(0)
	case !o.Lapsed:
		return p.edits(bestStart(p.entries, o))
	case paysAfterLapse(p.entries):
		return p.edits(0)
	}
	return nil
}
