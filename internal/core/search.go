package core

import (
	"time"

	"github.com/echo/echo/pkg/events"
)

// A Hit is a message that search found. Scores compare within one search only.
type Hit struct {
	// Record is set by a search of several.
	Record string
	N      int
	Score  float64
}

// A Holding is one of a user's records, as far as an index must know it.
type Holding struct {
	Record string
	// Epoch changes whenever text leaves the record, and Count is the position of its last message.
	Epoch string
	Count int
}

// A UserSearch is a search of all that one user has.
type UserSearch struct {
	// Owner names the user among those of all tenants.
	Owner string
	// Records are in no order.
	Records []Holding
	// Visit passes a record's messages at these positions to visit, in order. It may be called for
	// several records at once. If the record has been deleted meanwhile, it passes none.
	Visit func(record string, positions []int, visit func(Entry, events.Message)) error

	Query string
	K     int
	// Now is when the query is asked, which gives "last March" its meaning.
	Now time.Time
	// Except is a record whose messages are no hits, or "".
	Except string
	// Dialogue keeps to the messages of the user and the assistant.
	Dialogue bool
	// Unasked says that the query is a message in a conversation, and that the hits will be put
	// before a model though nobody asked for them. Only what clearly bears on it is a hit then.
	Unasked bool
}
