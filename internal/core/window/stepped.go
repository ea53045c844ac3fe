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
const leastMargin = 200

// step notes a message that has entered, and compacts if it is time.
func (f *fold) step(e core.Entry) {
	steps := &f.Window.Steps
	f.noteGrowth(e)
	isRequest := f.followReplies(e)
	if isRequest {
		steps.Requests++
		steps.SinceCompaction.Requests++
		steps.SinceLook.Requests++
	}
	newTurn := e.Role == events.RoleUser && f.Window.BoundCall == 0
	compacted := f.keepSteppedLimits(newTurn)
	if isRequest && !compacted {
		f.compactIfItPays(newTurn)
	}
	if isRequest {
		steps.Lapsed = false
	}
}

func (f *fold) noteGrowth(e core.Entry) {
	w, steps := f.Window, &f.Window.Steps
	if !e.Removed {
		idle := e.Time.Sub(steps.Time)
		steps.Lapsed = steps.Lapsed || (!steps.Time.IsZero() && w.Settings.Cache.Lapsed(idle))
		steps.Time = e.Time.Time
	}
	if shift := f.Verdicts.Need(e.N).Shift; shift != nil {
		steps.Topic, steps.SinceLook.NewTopic = shift.Since, true
	}
	if e.Bound {
		steps.Thinks = true
	}
	if e.Bound && steps.Thinking == 0 {
		steps.Thinking = e.N
	}
	if e.Preface.Reserve > 0 {
		steps.Reserve = e.Preface.Reserve
	}
	s, _ := f.Slots.Get(e.N)
	steps.SinceCompaction.Tokens += s.Cost
	if e.IsToolTraffic() || s.Stray || s.Cost > w.Settings.ArchiveOver {
		steps.SinceLook.Loose += s.Cost
	}
}

// followReplies says whether the model is to be asked after this message. A reply may have been
// sent as several messages.
func (f *fold) followReplies(e core.Entry) (isRequest bool) {
	steps, isReply := &f.Window.Steps, e.Role == events.RoleAssistant
	if isReply && !steps.Replying {
		steps.Reply, steps.Awaited = e.N, 0
	}
	steps.Replying = isReply
	steps.Awaited += e.Calls
	if e.IsResult() && steps.Awaited > 0 {
		steps.Awaited--
	}
	return e.Role == events.RoleUser || (e.Role == events.RoleTool && steps.Awaited == 0)
}

// rewindSteps finds the latest reply again, among the newest slots.
func (f *fold) rewindSteps(from int) {
	steps := &f.Window.Steps
	steps.Reply, steps.Replying, steps.Awaited = 0, false, 0
	for _, e := range f.Messages.Entries(f.Slots.Newest(core.Batch).Positions()) {
		f.followReplies(e)
	}
	if steps.Topic >= from {
		steps.Topic = 0
	}
	if steps.Thinking >= from {
		steps.Thinking = 0
	}
}

// highMark is the most tokens that the slots may have without a compaction. The margin lets a
// read fit that comes before the compaction does.
func (f *fold) highMark() int { return f.lessMargin(f.room()) }

func (f *fold) lessMargin(room int) int {
	room -= f.Window.Steps.Reserve
	free := room - f.Slots.Load().Pinned
	return room - max(free/8, min(free/4, leastMargin))
}

// keepSteppedLimits compacts if a limit is near. A compaction costs a bound call its reasoning.
// So the capacity waits for the end of that turn, and a record that has such calls makes room
// at a user's turn instead.
func (f *fold) keepSteppedLimits(newTurn bool) (compacted bool) {
	w, load, mark := f.Window, f.Slots.Load(), f.highMark()
	if w.Binds && newTurn {
		mark -= mark / 4
	}
	switch {
	case load.Tokens > mark:
		return f.compactToLimits(events.CompactedForBudget, newTurn)
	case load.Count > core.Limit(w.Settings.Capacity) && w.BoundCall == 0:
		return f.compactToLimits(events.CompactedForCapacity, newTurn)
	}
	return false
}

func (f *fold) compactIfItPays(newTurn bool) {
	w, since := f.Window, f.Window.Steps.SinceLook
	growth := compact.Growth{Window: f.Slots.Load().Tokens, Loose: since.Loose, Requests: since.Requests, NewTurn: newTurn, NewTopic: since.NewTopic}
	switch {
	case w.BoundCall != 0:
	case w.Steps.Lapsed:
		f.compactToSave(events.CompactedAfterLapse, newTurn)
	case compact.Due(growth):
		f.compactToSave(events.CompactedForSavings, newTurn)
	}
}
