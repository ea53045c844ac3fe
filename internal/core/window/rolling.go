package window

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// roll archives and evicts just enough to keep a rolling window within its limits.
func (f *fold) roll() {
	if f.holdsStill() {
		return
	}
	f.archiveOld()
	for f.Err() == nil {
		load := f.Slots.Load()
		overBudget, overCapacity := load.Tokens > f.room(), load.Count > core.Limit(f.Window.Settings.Capacity)
		if !overBudget && !overCapacity {
			f.leaveHeadroom()
			return
		}
		if recent, found := f.recentToArchive(); found {
			f.Slots.Put(f.archived(recent))
			continue
		}
		oldest, found := f.oldestToEvict()
		if !found {
			return
		}
		f.evictUnit(oldest)
	}
}

// archiveOld archives the long messages that are no longer recent.
func (f *fold) archiveOld() {
	w, recent := f.Window, f.firstRecent()
	for _, s := range f.Slots.Between(w.Swept, recent) {
		if f.isLong(s) {
			f.Slots.Put(f.archived(s))
		}
	}
	w.Swept = max(w.Swept, min(recent, w.Cursor+1))
}

// firstRecent returns the position from which messages stay whole while they fit.
func (f *fold) firstRecent() int {
	w := f.Window
	if w.User == 0 || w.Settings.KeepRecent == 0 {
		return f.firstOfNewest(w.Settings.KeepRecent)
	}
	return min(f.firstOfNewest(w.Settings.KeepRecent), w.User)
}

// firstOfNewest returns the position from which the window has so many slots, or all.
func (f *fold) firstOfNewest(count int) int {
	switch {
	case count == 0:
		return core.End
	case count >= f.Slots.Load().Slots:
		return 0
	}
	newest := f.Slots.Newest(count)
	if len(newest) == 0 { // a page could not be read
		return 0
	}
	return newest[0].N
}

// recentToArchive chooses one of the newest messages, if they do not fit even by
// themselves: first any that could never fit, and then the oldest. The latest
// user message is what the model must answer, so it stays whole if it can.
func (f *fold) recentToArchive() (core.Slot, bool) {
	recent := f.Slots.Between(f.firstRecent(), core.End)
	own := recent.Load()
	if own.Tokens-own.Pinned+f.Slots.Load().Pinned <= f.room() {
		return core.Slot{}, false
	}
	at := slices.IndexFunc(recent, func(s core.Slot) bool { return f.isLong(s) && !f.fitsAlone(s.Cost) })
	if at < 0 {
		at = slices.IndexFunc(recent, func(s core.Slot) bool { return f.isLong(s) && s.N != f.Window.User })
	}
	if at < 0 {
		return core.Slot{}, false
	}
	return recent[at], true
}

// newestUnit returns the leader of the latest message, if that is tool traffic in the
// window, or 0.
func (f *fold) newestUnit() int {
	latest, _ := f.Slots.Get(f.latest())
	return latest.Unit
}

// oldestToEvict spares the latest user message, and the newest tool traffic, which the model
// has yet to see.
func (f *fold) oldestToEvict() (core.Slot, bool) {
	newest := f.newestUnit()
	return f.Slots.Oldest(func(s core.Slot) bool { return !s.Pinned && s.N != f.Window.User && s.Leader() != newest })
}

// evictUnit takes the given slot in any case, so that a loop ends even if the store has gone
// back under it, and has lost the rest of the unit.
func (f *fold) evictUnit(member core.Slot) {
	for _, s := range f.slotsOf(member.Leader()).With(member) {
		f.evict(s)
	}
}

// slotsOf returns those of a unit.
func (f *fold) slotsOf(leader int) (slots core.SlotList) {
	for _, e := range f.Messages.Unit(f.Messages.Entry(leader), f.Window.Cursor) {
		if s, present := f.Slots.Get(e.N); present {
			slots = append(slots, s)
		}
	}
	return slots
}

// evict takes a message out, and notes it for the summary.
func (f *fold) evict(s core.Slot) {
	w := f.Window
	f.archived(s)
	f.Slots.Drop(s.N)
	w.Evicted, w.EvictedAt = max(w.Evicted, s.N), w.Cursor
	f.changed()
	f.evicted = append(f.evicted, s.N)
	f.tally(&f.compaction.Dropped, s.N)
	f.Emit(events.MessageEvicted, events.Ref{ID: f.Messages.Entry(s.N).ID})
}
