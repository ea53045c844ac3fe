package window

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// Some reasoning is bound: its provider has signed it over all that came before it, and
// refuses it after anything else. The fold does two things about that. It notes in Changed
// when the window last changed, so that a read can leave out what is stale. And while a
// call with bound reasoning awaits its turn's reply, it changes nothing that can wait.

// followBinding keeps BoundCall as a message enters.
func (f *fold) followBinding(e core.Entry) {
	switch {
	case e.Bound && e.Unit == e.N:
		f.Window.BoundCall = e.N
	case e.Unit == 0 && e.Role != events.RoleSystem:
		f.Window.BoundCall = 0
	}
}

// holdsStill says that the window is to stay as it is, for the sake of a bound call. It
// may then exceed its capacity, and a read cuts the newest results to fit the budget.
func (f *fold) holdsStill() bool {
	w := f.Window
	if w.BoundCall <= w.Changed {
		return false
	}
	newest, all, earlier := f.newestUnit(), 0, 0
	for _, s := range w.Slots {
		all += s.Cost
		if s.Leader() != newest {
			earlier += s.Cost
		}
	}
	return all <= f.room() || core.LeavesRoomForResults(earlier, f.room())
}
