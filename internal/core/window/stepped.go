package window

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/compact"
	"github.com/echo/echo/pkg/events"
)

// A provider bills a prefix that it has seen before at a fraction. So a stepped window only
// grows, strays and all, until a compaction changes much at once. That comes when a limit is
// near, or at a request if it pays. All that it goes by is in the log, the messages' times too.

// leastMargin is kept free of a small budget, for what a read adds: tools, finds, and turns.
const leastMargin = 150

// step notes a message that has entered, and compacts if it is time.
func (f *fold) step(e core.Entry) {
	steps := &f.Window.Steps
	f.noteGrowth(e)
	f.followRequest(e)
	isRequest := f.followReplies(e)
	if isRequest {
		steps.Requests++
		steps.SinceCompaction.Requests++
		steps.SinceLook.Requests++
	}
	newTurn := e.Role == events.RoleUser && f.Window.BoundCall == 0
	compacted := f.keepSteppedLimits(newTurn)
	if isRequest && !compacted {
		f.compactIfItPays(newTurn, e.Link != "")
	}
	if isRequest {
		steps.Lapsed = false
	}
}

// highMark is the most tokens that the slots may have without a compaction. The margin lets a
// read fit that comes before the compaction does.
func (f *fold) highMark() int { return f.lessMargin(f.room()) }

func (f *fold) lessMargin(room int) int {
	room -= f.Window.Steps.Reserve
	free := max(0, room-f.Slots.Load().Pinned-f.Window.Steps.RequestTokens)
	return room - max(free/8, min(free/4, leastMargin))
}

// keepSteppedLimits compacts if a limit is near. A compaction costs a bound call its reasoning.
// So the capacity waits for the end of that turn, and a record that has such calls makes room
// at a user's turn instead.
func (f *fold) keepSteppedLimits(newTurn bool) (compacted bool) {
	w, load, mark := f.Window, f.Slots.Load(), f.highMark()
	if w.Binds && newTurn {
		mark -= max(0, mark-load.Pinned-w.Steps.RequestTokens) / 4
	}
	switch {
	case load.Tokens > mark && f.fitsAlone(w.Steps.RequestTokens): // else no context could be made of what is left
		return f.compactToLimits(events.CompactedForBudget, newTurn)
	case load.Count > core.Limit(w.Settings.Capacity) && w.BoundCall == 0:
		return f.compactToLimits(events.CompactedForCapacity, newTurn)
	}
	return false
}

func (f *fold) compactIfItPays(newTurn, proxied bool) {
	w, since := f.Window, f.Window.Steps.SinceLook
	growth := compact.Growth{Window: f.Slots.Load().Tokens, Loose: since.Loose, Requests: since.Requests, NewTurn: newTurn, NewTopic: since.NewTopic}
	switch {
	case w.BoundCall != 0, w.Steps.Blind:
	case w.Steps.Lapsed:
		f.compactToSave(events.CompactedAfterLapse, newTurn, false)
	case newTurn && w.Steps.SinceCompaction.Requests < requestsToLast: // a chat keeps its prefix for a while
	case compact.Due(growth):
		proxyWaits := newTurn && w.Steps.Thinks
		f.compactToSave(events.CompactedForSavings, newTurn, proxied && !proxyWaits)
	}
}
