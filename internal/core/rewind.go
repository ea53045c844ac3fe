package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// A rewind takes the end of the conversation out of it. Positions stay dense, so the rewound
// messages keep theirs, and the next message comes after them. Each is marked with the number
// of the rewind's control. By that a fold which has yet to reach the control, or a read of
// earlier heads, still takes the message for part of the conversation.

// A Rewind marks a message that has left the conversation.
type Rewind struct {
	Control int `json:"k"`
	// From is the first position of the stretch that has left.
	From int `json:"from"`
}

// RewoundBy says whether one of the first so many controls has rewound the message.
func (e Entry) RewoundBy(controls int) bool {
	return e.Rewind.Control != 0 && e.Rewind.Control <= controls
}

// Latest returns the latest position up to n that the first so many controls have left in the
// conversation, or 0.
func (m Messages) Latest(n, controls int) int {
	for n > 0 && m.Entry(n).RewoundBy(controls) {
		n = m.Entry(n).Rewind.From - 1
	}
	return n
}

// Remaining is Unit without what the first so many controls have rewound.
func (m Messages) Remaining(e Entry, through, controls int) []Entry {
	return slices.DeleteFunc(m.Unit(e, through), func(member Entry) bool { return member.RewoundBy(controls) })
}

// Rewind takes a message and all later ones out of the conversation. The calls of the reply at
// position inFlight stay open, so that their results follow it out when they come.
func (tx *LogTx) Rewind(from, inFlight int) {
	log := tx.Log
	mark := Rewind{Control: log.Controls + 1, From: from}
	for _, e := range tx.Messages.Entries(Range(from, log.Count)) {
		if e.RewoundBy(log.Controls) {
			continue
		}
		log.Tokens -= e.HistoryTokens()
		e.Rewind = mark
		tx.Messages.put(e)
		if e.IsResult() && e.Unit < from {
			tx.reopen(e)
		}
	}
	log.Calls = slices.DeleteFunc(log.Calls, func(c OpenCall) bool { return c.N >= from && c.N != inFlight })
	log.Pinned = slices.DeleteFunc(log.Pinned, func(leader int) bool { return leader >= from })
	log.Thread.cut(tx.Messages, from)
	log.User, log.Rewound = 0, mark.Control
	if n := tx.Messages.Latest(from-1, log.Controls); n > 0 {
		log.User = tx.Messages.Entry(n).ownTurn()
	}
	tx.AppendControl(Control{Kind: events.CommandRewind, N: from, User: log.User})
}

// reopen has the call of a rewound result wait for another.
func (tx *LogTx) reopen(result Entry) {
	log, calls := tx.Log, tx.Messages.Original(tx.Messages.Entry(result.Unit)).ToolCalls
	if result.Removed || result.Call >= len(calls) {
		return
	}
	call := calls[result.Call]
	log.Calls = append(log.Calls, OpenCall{N: result.Unit, Index: result.Call, ID: call.ID, Name: call.Name})
	slices.SortFunc(log.Calls, OpenCall.compare)
	log.Calls = last(log.Calls, maxOpenCalls)
}

// PendingRewind returns the first position that a rewind has taken which the archive stage has
// yet to fold, or End.
func (s *Snapshot) PendingRewind() int {
	first, pending := End, Range(s.Window.Controls+1, s.Log.Rewound)
	s.Prefetch(s.Controls.Keys(pending...))
	for _, k := range pending {
		if c := s.Controls.Need(k); c.Kind == events.CommandRewind {
			first = min(first, c.N)
		}
	}
	return first
}
