// Package window has the archive stage's rules. They fold verdicts and decisions into the
// window, with its stubs, its evictions and its summary. The fold takes one item at a time,
// and looks at nothing that came later, so its result does not depend on where a batch ends.
//
//	fold.go        how messages enter
//	decision.go    what commands and revised verdicts do, and rewind.go what a rewind does
//	rolling.go     how a rolling window keeps its limits, and binding.go when it waits with that
//	stepped.go     when a stepped window is compacted, and steps.go what it knows of the talk for that
//	compaction.go  what a compaction does, and edits.go what package compact has to do with it
//	stub.go        the stubs of a rolling window, and of evicted messages
//	summary.go     the summary, and mend.go how it is mended when it has lost lines
package window

import (
	"slices"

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
	// Local returns one that asks no model, and so only quotes.
	Local() Summariser
}

// fold is one call of Fold.
type fold struct {
	*core.WindowTx
	summariser Summariser
	// evicted has yet to reach the summary.
	evicted []int
	// compaction has the counts of the one under way.
	compaction events.Compacted
}

// Fold takes up to core.Batch of the topic stage's results, and says whether more are waiting.
func Fold(tx *core.WindowTx, summariser Summariser) (more bool) {
	f, w := &fold{WindowTx: tx, summariser: summariser}, tx.Window
	if !f.pending() {
		return false
	}
	f.Prefetch(f.needs(tx.Topic.Cursor))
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
	tx.Slots.Repage()
	f.Foresee(f.needs(max(tx.Topic.Cursor, w.Cursor+core.Ahead)))
	tx.Emit(events.RecordSettled, events.Settled{Through: w.Cursor, Position: tx.Log.Base + w.Progress()})
	return f.pending()
}

func (f *fold) pending() bool {
	return f.Window.Cursor < f.Topic.Cursor || f.Window.Decisions < f.Topic.Decisions
}

func (f *fold) stepped() bool { return core.Stepped(f.Window.Settings) }

// latest returns the last position that is folded, and has not been rewound.
func (f *fold) latest() int { return f.Messages.Latest(f.Window.Cursor, f.Window.Controls) }

// needs returns the fields of the items that arrive up to a position, and of as many of the
// oldest messages as they are likely to push out.
func (f *fold) needs(through int) []string {
	w, t := f.Window, f.Topic
	arriving := core.Range(w.Cursor+1, min(through, w.Cursor+core.Batch))
	var leaving, units []int
	if w.Evicted > 0 && !f.stepped() {
		for _, s := range w.Ends[:min(len(w.Ends), len(arriving)+1)] {
			leaving = append(leaving, s.N)
			if s.Unit == s.N {
				leaving, units = append(leaving, s.N+1), append(units, s.N)
			}
		}
	}
	decisions := core.Range(w.Decisions+1, min(t.Decisions, w.Decisions+core.Batch))
	return slices.Concat(f.Messages.Keys(arriving...), f.Verdicts.Keys(arriving...), f.Decisions.Keys(decisions...),
		f.Messages.Keys(leaving...), f.Messages.UnitKeys(units...))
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
	if e.RewoundBy(w.Controls) { // the result of a call that was in flight
		return
	}
	f.followBinding(e)
	f.admit(e)
	if f.stepped() {
		f.step(e)
	} else {
		f.roll()
	}
}

func (f *fold) admit(e core.Entry) {
	w := f.Window
	if e.Role == events.RoleUser {
		w.User = e.N
	}
	if e.Removed {
		return
	}
	s, stray := f.newSlot(e), f.Verdicts.Need(e.N).ExcludedOnArrival
	if stray && !f.stepped() {
		// A stray is in the context while its turn is open, so it may need a stub.
		if w.Settings.KeepRecent == 0 || !f.fitsAlone(s.Cost) {
			f.archived(s)
		}
		return
	}
	s.Pinned, s.Stray = e.SentPinned || e.Role == events.RoleSystem, stray
	if f.stepped() {
		s.Extra = e.Reasoning + e.Preface.Tokens
		s.Cost += s.Extra
	}
	if e.IsResult() {
		if f.stepped() && !f.Slots.Has(e.Unit) {
			f.bringBackCall(e)
		}
		call, present := f.Slots.Get(e.Unit)
		if !present {
			f.evict(s)
			f.summarise()
			return
		}
		s.Pinned = call.Pinned
	}
	f.Slots.Put(s)
}

// bringBackCall puts an evicted unit back for a result that has come late, and that the model
// has yet to see.
func (f *fold) bringBackCall(result core.Entry) {
	for _, e := range f.Messages.Remaining(result, result.N-1, f.Window.Controls) {
		if !e.Removed {
			f.Slots.Put(f.withStoredStub(f.newSlot(e)))
		}
	}
	f.changed()
}

// newSlot leaves out of a rolling window's cost what no context could show, which would
// otherwise push out all else for nothing. A stepped one makes a stub of that.
func (f *fold) newSlot(e core.Entry) core.Slot {
	s := core.WholeSlot(e)
	if f.stepped() {
		return s
	}
	if s.Attached > 0 && !f.fitsAlone(s.Attached) {
		s.Cost -= s.Attached
		s.Attached = 0
	}
	if arguments := e.Tokens - e.TextTokens; arguments > core.CutArgumentTokens && !f.fitsAlone(arguments) {
		s.Cost -= arguments - core.CutArgumentTokens
	}
	return s
}

// changed notes that the context has done something else than grow.
func (f *fold) changed() {
	w := f.Window
	w.Changed = w.Cursor
	if f.stepped() {
		w.Steps.Stale = f.Log.Count
	}
}

// room is the budget less the system prompt and a fixed allowance for the summary. Going by
// the summary's real length would make the window depend on when it was written.
func (f *fold) room() int {
	w := f.Window
	room := core.Limit(w.Settings.MaxTokens) - w.SystemCost
	if w.Evicted > 0 {
		room -= f.summaryAllowance()
	}
	return room
}

// fitsAlone says whether so many tokens fit the budget beside what is in every context.
func (f *fold) fitsAlone(tokens int) bool {
	return f.Window.SystemCost+f.Slots.Load().Pinned+tokens <= core.Limit(f.Window.Settings.MaxTokens)
}
