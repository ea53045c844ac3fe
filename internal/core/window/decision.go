package window

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// takeDecision counts any decision as a change of a rolling context, and only a real one as
// a change of a stepped context.
func (f *fold) takeDecision(d core.Decision) {
	w := f.Window
	if !f.stepped() {
		f.changed()
	}
	if d.Kind == core.KindInclude {
		// A unit comes in member by member. The message that caused it follows, and has the limits kept.
		f.readmit(f.Messages.Entry(d.N))
		return
	}
	w.Controls++
	switch d.Kind {
	case events.CommandConfigure:
		f.configure(d.Control)
	case events.CommandRemove:
		f.changed()
		f.mendSummary()
	case events.CommandRewind:
		f.rewind(d.Control)
	case events.CommandPin, events.CommandUnpin:
		for _, e := range f.Messages.Remaining(f.Messages.Entry(d.N), w.Cursor, w.Controls) {
			f.repin(e, d)
		}
	}
	if f.stepped() {
		f.setRequest(w.Steps.Request, 0) // the control may have changed its cost
		f.keepSteppedLimits(false)
	} else {
		f.roll()
	}
}

func (f *fold) configure(c core.Control) {
	w, before := f.Window, f.Window.Settings
	f.summarise() // what was evicted so far goes by the old settings
	w.Settings, w.SystemCost = *c.Settings, c.SystemCost
	if before.Archive != w.Settings.Archive || before.ArchiveOver != w.Settings.ArchiveOver {
		w.Swept = 0
	}
	if core.Stepped(before) && !f.stepped() {
		f.leaveStepped()
	}
	if f.summary().Tokens > f.summaryLimit() {
		f.setSummary(f.summary().Text, w.Sources)
		f.changed()
	}
	showsOtherSummary := before.Summary != w.Settings.Summary && f.summary().Text != ""
	if c.NewSystem || showsOtherSummary || core.Stepped(before) != f.stepped() {
		f.changed()
	}
}

// leaveStepped takes out of the window what a rolling one does not have.
func (f *fold) leaveStepped() {
	f.Window.Steps = core.Steps{}
	for _, s := range f.Slots.All() {
		switch isStray := s.Stray && !s.Pinned; {
		case isStray && f.lasts(f.Messages.Entry(s.N)):
			f.evict(s)
		case isStray:
			f.Slots.Drop(s.N)
		case s.Extra > 0:
			f.Slots.Put(bare(s))
		}
	}
}

// readmit puts a message that was excluded in its place. One that got a stub as
// a stray keeps it.
func (f *fold) readmit(e core.Entry) {
	s, present := f.Slots.Get(e.N)
	switch {
	case e.Removed:
	case present:
		s.Stray = false
		f.Slots.Put(s)
	case f.stepped(): // a compaction has taken it, and a verdict changes no context
		f.Window.Evicted = max(f.Window.Evicted, e.N)
	default:
		f.Slots.Put(f.withStoredStub(f.newSlot(e)))
	}
}

// repin pins a message, whole, or leaves it to the rules again.
func (f *fold) repin(e core.Entry, d core.Decision) {
	s, present := f.Slots.Get(e.N)
	pins := d.Kind == events.CommandPin
	if e.Removed || (!present && !pins) {
		return
	}
	if !pins && d.OffTopic && !f.stepped() {
		f.Slots.Drop(e.N)
		return
	}
	if pins && (!present || s.Archived || !f.stepped()) {
		s = f.newSlot(e)
		f.changed()
	}
	s.Pinned, s.Stray = pins, d.OffTopic && f.stepped()
	f.Slots.Put(s)
}
