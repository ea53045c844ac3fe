package window

import (
	"github.com/echo/echo/internal/core"
)

// farthestRefill bounds how many messages that cannot come back a refill passes over.
const farthestRefill = 2048

// rewind takes the messages from a position on out of the window and the summary. What they
// had pushed out, or caused to be archived, comes back as far as it fits. If they had done
// nothing of the kind, what is left of the context stays as it is, and so cached.
func (f *fold) rewind(c core.Control) {
	w, from := f.Window, c.N
	f.summarise()
	for _, s := range f.Slots.Between(from, core.End) {
		f.Slots.Drop(s.N)
	}
	w.User, w.Evicted = c.User, min(w.Evicted, from-1)
	if w.BoundCall >= from {
		w.BoundCall = 0
	}
	w.Forget(from, core.End)
	if f.stepped() {
		f.rewindSteps(from)
	}
	refills := w.EvictedAt >= from
	if w.Changed >= from {
		f.unarchive(from)
	}
	if refills {
		f.refill(from)
	}
	if refills || w.LostLines {
		f.changed()
	}
	f.mendSummary()
}

// wasStubbed says whether a message would have its stub, had the messages from a position on
// never come.
func (f *fold) wasStubbed(n, from int, recent bool) bool {
	stub, exists := f.Stubs.Get(n)
	if f.stepped() {
		return exists && stub.At < from
	}
	return exists && !recent
}

func (f *fold) unarchive(from int) {
	first := 0
	if !f.stepped() {
		first = f.firstRecent()
	}
	var archived core.SlotList
	for _, s := range f.Slots.Between(first, core.End) {
		if s.Archived {
			archived = append(archived, s)
		}
	}
	f.Prefetch(f.Messages.Keys(archived.Positions()...), f.Stubs.Keys(archived.Positions()...))
	for _, s := range archived {
		if !f.wasStubbed(s.N, from, true) {
			whole := f.newSlot(f.Messages.Entry(s.N))
			whole.Stray = s.Stray
			f.Slots.Put(whole)
			f.changed()
		}
	}
}

// refill puts evicted units back, from the newest on, until one does not fit.
func (f *fold) refill(from int) {
	w := f.Window
	var back []int
	n, passed := f.Messages.Latest(from-1, w.Controls), 0
	for seen := 0; n > 0 && passed < farthestRefill && f.Err() == nil; seen++ {
		if seen%core.Batch == 0 {
			next := core.Range(max(1, n-core.Batch), n)
			f.Prefetch(f.Messages.Keys(next...), f.Verdicts.Keys(next...), f.Stubs.Keys(next...), f.Messages.UnitKeys(next...))
		}
		unit := f.evictedUnit(f.Messages.Entry(n), from)
		if len(unit) > 0 && !f.hasRoomFor(unit) {
			break
		}
		for _, s := range unit {
			f.Slots.Put(s)
		}
		if len(unit) == 0 && !f.Slots.Has(n) {
			passed++
		}
		back = append(back, unit.Positions()...)
		n = f.Messages.Latest(n-1, w.Controls)
	}
	w.Evicted, w.EvictedAt = min(w.Evicted, n), from-1
	w.Unquote(back)
}

// evictedUnit returns the slots that e's unit would have, or none if it is not to come back.
func (f *fold) evictedUnit(e core.Entry, from int) (slots core.SlotList) {
	w := f.Window
	stray, inOpenTurn := !f.Verdicts.Need(e.N).IncludedBy(w.Decisions), w.User != 0 && e.Leader() >= w.User
	showsStray := inOpenTurn && f.stepped()
	if e.Removed || f.Slots.Has(e.Leader()) || (stray && !showsStray) {
		return nil
	}
	recent := w.Settings.KeepRecent > 0 && (inOpenTurn || len(f.Slots.Between(e.N, core.End)) < w.Settings.KeepRecent)
	for _, member := range f.Messages.Remaining(e, from-1, w.Controls) {
		s := f.newSlot(member)
		s.Stray = stray
		if f.wasStubbed(member.N, from, recent) {
			s = f.withStoredStub(s)
		}
		slots = append(slots, s)
	}
	return slots
}

func (f *fold) hasRoomFor(unit core.SlotList) bool {
	load, more, room := f.Slots.Load(), unit.Load(), f.room()
	if f.stepped() {
		room = f.highMark()
	}
	return load.Tokens+more.Tokens <= room && load.Count+more.Count <= core.Limit(f.Window.Settings.Capacity)
}
