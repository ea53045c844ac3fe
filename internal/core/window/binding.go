package window

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// Some reasoning is bound: its provider has signed it over all that came before it, and
// refuses it after anything else. The fold does three things about that. It notes in Changed
// when the window last changed, so that a read can leave out what is stale. While a call with
// bound reasoning awaits its turn's reply, it changes nothing that can wait. And between
// such times it makes room, so that the next can wait long enough.

// followBinding keeps BoundCall as a message enters.
func (f *fold) followBinding(e core.Entry) {
	w := f.Window
	switch {
	case e.Bound && e.Unit == e.N:
		w.BoundCall, w.Binds = e.N, true
	case e.Unit != 0 || e.Role == events.RoleSystem:
	case e.Role == events.RoleUser && f.resultBefore(e.N) != 0: // its text has come with the results
	default:
		w.BoundCall = 0
	}
}

// resultBefore returns the call of the message before a position, if that is a result in the window, or 0.
func (f *fold) resultBefore(n int) int {
	slot, present := f.Slots.Get(n - 1)
	if !present {
		slot, _ = f.Slots.Get(f.Messages.Latest(n-1, f.Window.Controls))
	}
	if slot.Unit == slot.N {
		return 0
	}
	return slot.Unit
}

// holdsStill says that the window is to stay as it is, for the sake of a bound call. It
// may then exceed its capacity, and a read cuts the newest results to fit the budget.
func (f *fold) holdsStill() bool {
	w := f.Window
	if w.BoundCall <= w.Changed {
		return false
	}
	newest := f.newestUnit()
	if f.latest() == w.User {
		newest = f.resultBefore(w.User)
	}
	all := f.Slots.Load().Tokens
	earlier := all
	if newest != 0 {
		earlier -= f.slotsOf(newest).Load().Tokens
	}
	return all <= f.room() || core.LeavesRoomForResults(earlier, f.room())
}

// leaveHeadroom evicts messages that are no longer recent, until a third of the room is free.
func (f *fold) leaveHeadroom() {
	for f.Window.Binds && f.Err() == nil {
		oldest, found := f.oldestToEvict()
		if f.Slots.Load().Tokens <= f.room()/3*2 || !found || oldest.Leader() >= f.firstRecent() {
			return
		}
		f.evictUnit(oldest)
	}
}
