package window

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// keepLimits archives and evicts until the window is within its limits.
func (f *fold) keepLimits() {
	if f.holdsStill() {
		return
	}
	w := f.Window
	for i := range f.firstRecent() {
		f.archive(&w.Slots[i])
	}
	for f.Err() == nil {
		count, tokens := f.load(0)
		overBudget, overCapacity := tokens > f.room(), count > core.Limit(w.Settings.Capacity)
		if !overBudget && !overCapacity {
			f.leaveHeadroom()
			return
		}
		if recent := f.recentToArchive(); recent != nil {
			f.archive(recent)
			continue
		}
		oldest := f.oldestToEvict()
		if oldest == 0 {
			return
		}
		f.evictUnit(oldest)
	}
}

// firstRecent returns the index of the first slot that stays whole while it fits.
func (f *fold) firstRecent() int {
	w := f.Window
	if w.Settings.KeepRecent == 0 {
		return len(w.Slots)
	}
	first := max(0, len(w.Slots)-w.Settings.KeepRecent)
	if w.User == 0 {
		return first
	}
	openTurn, _ := w.Find(w.User)
	return min(first, openTurn)
}

// load counts the unpinned slots from index first on, and the tokens of those
// and of all pinned ones.
func (f *fold) load(first int) (count, tokens int) {
	for i, s := range f.Window.Slots {
		if s.Pinned || i >= first {
			tokens += s.Cost
		}
		if !s.Pinned && i >= first {
			count++
		}
	}
	return count, tokens
}

// room is the budget less a fixed allowance for the summary. Going by the
// summary's real length would make the window depend on when it was written.
func (f *fold) room() int {
	w := f.Window
	room := core.Limit(w.Settings.MaxTokens)
	if limit := summaryLimit(w.Settings); w.Evicted > 0 && limit > 0 {
		room -= limit + core.SummaryFrame()
	}
	return room
}

// fitsAlone says whether so many tokens fit the budget beside the pinned messages.
func (f *fold) fitsAlone(tokens int) bool {
	_, pinned := f.load(len(f.Window.Slots))
	return pinned+tokens <= core.Limit(f.Window.Settings.MaxTokens)
}

// recentToArchive chooses one of the newest messages, if they do not fit even by
// themselves: first any that could never fit, and then the oldest. The latest
// user message is what the model must answer, so it stays whole if it can.
func (f *fold) recentToArchive() *core.Slot {
	w, first := f.Window, f.firstRecent()
	if _, tokens := f.load(first); tokens <= f.room() {
		return nil
	}
	recent := w.Slots[first:]
	at := slices.IndexFunc(recent, func(s core.Slot) bool { return f.isLong(s) && !f.fitsAlone(s.Cost) })
	if at < 0 {
		at = slices.IndexFunc(recent, func(s core.Slot) bool { return f.isLong(s) && s.N != w.User })
	}
	if at < 0 {
		return nil
	}
	return &recent[at]
}

// newestUnit returns the leader of the latest message, if that is tool traffic in the
// window, or 0.
func (f *fold) newestUnit() int {
	latest, _ := f.Window.Slot(f.Window.Cursor)
	return latest.Unit
}

// oldestToEvict returns the leader of a unit, or 0. It spares the latest user message,
// and the newest tool traffic, which the model has yet to see.
func (f *fold) oldestToEvict() int {
	newest := f.newestUnit()
	for _, s := range f.Window.Slots {
		if !s.Pinned && s.N != f.Window.User && s.Leader() != newest {
			return s.Leader()
		}
	}
	return 0
}

func (f *fold) evictUnit(leader int) {
	w := f.Window
	for i := range w.Slots {
		if w.Slots[i].Leader() == leader {
			f.evict(&w.Slots[i])
		}
	}
	w.Slots = slices.DeleteFunc(w.Slots, func(s core.Slot) bool { return s.Leader() == leader })
}

// evict announces that a message leaves, and notes it for the summary.
func (f *fold) evict(s *core.Slot) {
	w := f.Window
	f.archive(s)
	w.Evicted, w.Changed = max(w.Evicted, s.N), w.Cursor
	f.evicted = append(f.evicted, s.N)
	f.Emit(events.MessageEvicted, events.Ref{ID: f.Messages.Entry(s.N).ID})
}
