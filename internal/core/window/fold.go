// Package window has the archive stage's rules. They fold verdicts and decisions into the
// window, with its stubs, its evictions and its summary. The fold takes one item at a time,
// and looks at nothing that came later, so its result does not depend on where a batch ends.
package window

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// A Summariser writes the fold's texts. Limits are in tokens. Like a topic.Judge, it must
// answer at once.
type Summariser interface {
	// Describe returns the description in the stub of message n, or "" if it
	// cannot, and then the message stays whole.
	Describe(n int, text string, limit int) string
	Summarise(summary string, lines []core.Line, limit int) string
	// Quote returns the lines that Summarise adds for one message when it only
	// quotes, joined as in a summary.
	Quote(line core.Line) string
}

// fold is one call of Fold.
type fold struct {
	*core.WindowTx
	summariser Summariser
	// evicted has yet to reach the summary.
	evicted []int
}

// Fold takes up to core.Batch of the topic stage's results, and says whether more are waiting.
func Fold(tx *core.WindowTx, summariser Summariser) (more bool) {
	f, w := &fold{WindowTx: tx, summariser: summariser}, tx.Window
	if !f.pending() {
		return false
	}
	f.prefetch()
	before := *w
	for taken := 0; taken < core.Batch && f.pending() && tx.Err() == nil; taken++ {
		f.takeNext()
	}

	// Items are written once, but a store that has gone back in time lacks the latest,
	// or has others in their place.
	if w.Cursor > before.Cursor {
		tx.Expect(tx.Messages.Keys(w.Cursor))
		tx.Expect(tx.Verdicts.Keys(w.Cursor))
	}
	if w.Decisions > before.Decisions {
		tx.Expect(tx.Decisions.Keys(w.Decisions))
	}
	f.summarise()
	tx.Emit(events.RecordSettled, events.Settled{Through: w.Cursor, Position: tx.Log.Base + w.Progress()})
	return f.pending()
}

func (f *fold) pending() bool {
	return f.Window.Cursor < f.Topic.Cursor || f.Window.Decisions < f.Topic.Decisions
}

// prefetch loads the arriving items, and as many of the oldest messages as they are
// likely to push out.
func (f *fold) prefetch() {
	w, t := f.Window, f.Topic
	arriving := core.Range(w.Cursor+1, min(t.Cursor, w.Cursor+core.Batch))
	var leaving []int
	if w.Evicted > 0 {
		for _, s := range w.Slots[:min(len(w.Slots), len(arriving)+1)] {
			leaving = append(leaving, s.N)
		}
	}
	decisions := core.Range(w.Decisions+1, min(t.Decisions, w.Decisions+core.Batch))
	f.Prefetch(f.Messages.Keys(arriving...), f.Verdicts.Keys(arriving...), f.Messages.Keys(leaving...), f.Decisions.Keys(decisions...))
}

func (f *fold) takeNext() {
	w := f.Window
	if w.Decisions < f.Topic.Decisions {
		if d := f.Decisions.Need(w.Decisions + 1); d.After <= w.Cursor {
			w.Decisions++
			f.takeDecision(d)
			return
		}
	}
	w.Cursor++
	e := f.Messages.Entry(w.Cursor)
	f.followBinding(e)
	f.admit(e)
	f.keepLimits()
}

func (f *fold) admit(e core.Entry) {
	w := f.Window
	if e.Role == events.RoleUser {
		w.User = e.N
	}
	if e.Removed {
		return
	}
	s := f.newSlot(e)
	if f.Verdicts.Need(e.N).ExcludedOnArrival {
		// A stray is in the context while its turn is open, so it may need a stub.
		if w.Settings.KeepRecent == 0 || !f.fitsAlone(s.Cost) {
			f.archive(&s)
		}
		return
	}
	s.Pinned = e.SentPinned || e.Role == events.RoleSystem
	if e.IsResult() {
		call, present := w.Slot(e.Unit)
		if !present {
			f.evict(&s)
			return
		}
		s.Pinned = call.Pinned
	}
	w.Put(s)
}

// newSlot leaves out of the cost what no context could show, which would otherwise
// push out all else for nothing.
func (f *fold) newSlot(e core.Entry) core.Slot {
	s := core.WholeSlot(e)
	if s.Attached > 0 && !f.fitsAlone(s.Attached) {
		s.Cost -= s.Attached
		s.Attached = 0
	}
	if arguments := e.Tokens - e.TextTokens; arguments > core.CutArgumentTokens && !f.fitsAlone(arguments) {
		s.Cost -= arguments - core.CutArgumentTokens
	}
	return s
}

func (f *fold) takeDecision(d core.Decision) {
	w := f.Window
	w.Changed = max(w.Changed, w.Cursor)
	switch d.Kind {
	case core.KindInclude:
		// A unit comes in member by member. The message that caused it follows, and has the limits kept.
		f.readmit(f.Messages.Entry(d.N))
		return
	case events.CommandConfigure:
		f.summarise() // what was evicted so far goes by the old settings
		w.Settings = *d.Settings
		if w.SummaryTokens > summaryLimit(w.Settings) {
			f.setSummary(w.Summary, w.Sources)
		}
	case events.CommandRemove:
		f.mendSummary()
	case events.CommandPin, events.CommandUnpin:
		for _, e := range f.Messages.Unit(f.Messages.Entry(d.N), w.Cursor) {
			f.repin(e, d)
		}
	}
	w.Controls++
	f.keepLimits()
}

// readmit puts a message that was excluded in its place. One that got a stub as
// a stray keeps it.
func (f *fold) readmit(e core.Entry) {
	if _, present := f.Window.Find(e.N); present || e.Removed {
		return
	}
	s := f.newSlot(e)
	if s.Stubbable > 0 {
		if stub, ok := f.Stubs.Get(e.N); ok {
			shrink(&s, stub)
		}
	}
	f.Window.Put(s)
}

// repin pins a message, whole, or leaves it to the rules again.
func (f *fold) repin(e core.Entry, d core.Decision) {
	w := f.Window
	at, present := w.Find(e.N)
	switch {
	case e.Removed:
	case d.Kind == events.CommandPin:
		s := f.newSlot(e)
		s.Pinned = true
		w.Put(s)
	case d.OffTopic:
		w.Drop(e.N)
	case present:
		w.Slots[at].Pinned = false
	}
}
