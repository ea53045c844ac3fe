package core

import (
	"slices"
	"time"

	"github.com/echo/echo/pkg/events"
)

// LogHead is the head of the log. It is ahead of the other parts, so a read takes the
// settings and the pins from here. Each fold has its own copy of those, as they were at
// the place in the log that it has reached.
type LogHead struct {
	Lasting
	// Settings is nil until the record's first command.
	Settings *events.Settings `json:"settings,omitempty"`
	// SystemCost is what the system prompt takes of a context.
	SystemCost int `json:"system,omitempty"`
	// Count and Controls count the messages and the controls.
	Count    int `json:"count,omitempty"`
	Controls int `json:"controls,omitempty"`
	// Removed counts the messages that were erased.
	Removed int `json:"removed,omitempty"`
	// Rewound is the number of the latest rewind among the controls.
	Rewound int `json:"rewound,omitempty"`
	// User is the latest user message.
	User int `json:"user,omitempty"`
	// Pinned has the leaders of the system and pinned units.
	Pinned []int `json:"pinned,omitempty"`
	// Calls are those that have no result, oldest first.
	Calls   []OpenCall `json:"calls,omitempty"`
	Tokens  int        `json:"tokens,omitempty"`
	Updated time.Time  `json:"updated,omitzero"`
	Thread  Thread     `json:"thread,omitzero"`
}

// Lasting is what outlives a delete.
type Lasting struct {
	// Taken is by partition.
	Taken map[int]LastCommand `json:"marks,omitempty"`
	// Base is the progress at the last delete.
	Base int `json:"base,omitempty"`
	// Deletes are the ids of the latest deletes, so that one sent again does not
	// erase what came after it.
	Deletes []string `json:"deletes,omitempty"`
	// Owner is the [OwnerOf] the record's user. It outlives the erasure of that user, and no other
	// delete: a message that was on its way makes the record anew, and must still be found by the
	// next erasure.
	Owner string `json:"owner,omitempty"`
}

// Exists is false before the record's first command, and after a delete.
func (log *LogHead) Exists() bool { return log.Settings != nil }

// Progress counts all the messages and controls that the record has ever had. The wire
// calls it position.
func (log *LogHead) Progress() int { return log.Base + log.Count + log.Controls }

// IsPinned says whether the unit of this leader is a system message or is pinned.
func (log *LogHead) IsPinned(leader int) bool { return slices.Contains(log.Pinned, leader) }

// Unpin takes a unit out of Pinned.
func (log *LogHead) Unpin(leader int) { log.Pinned = without(log.Pinned, leader) }

// An OpenCall is a tool call that waits for its result.
type OpenCall struct {
	N     int    `json:"n"`
	Index int    `json:"i,omitempty"`
	ID    string `json:"id,omitempty"`
	Name  string `json:"name"`
}

// A UsedID remembers the id of a command or a message.
type UsedID struct {
	// N is 0 unless it is a message's.
	N        int `json:"n,omitempty"`
	Progress int `json:"p,omitempty"`
	// Digest is blurred when the text is erased.
	Digest string `json:"d,omitempty"`
}

// IDKeys returns the fields that say whether a command's ids were used before.
func IDKeys(c events.Command) []string {
	ids := []string{c.ID, c.Target}
	for _, m := range c.Messages {
		ids = append(ids, m.ID)
	}
	return idFields.table(nil).Keys(without(ids, "")...)
}

// A Control is a command other than a message, in its place in the log: it takes effect
// after message After and before the next.
type Control struct {
	After int `json:"after"`
	// Kind is configure, pin, unpin, remove or rewind.
	Kind string `json:"kind"`
	// N is the leader of the unit that it names, or the first message that a rewind takes.
	N        int              `json:"n,omitempty"`
	Settings *events.Settings `json:"settings,omitempty"`
	// SystemCost is the log's after a configure, and NewSystem says that the prompt has changed.
	SystemCost int  `json:"system,omitempty"`
	NewSystem  bool `json:"new_system,omitempty"`
	// User is the log's after a rewind.
	User int `json:"user,omitempty"`
}

func without[T comparable](all []T, unwanted T) []T {
	return slices.DeleteFunc(all, func(one T) bool { return one == unwanted })
}
