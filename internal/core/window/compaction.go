package window

import (
	"cmp"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/compact"
	"github.com/echo/echo/pkg/events"
)

// requestsToLast is how many requests a compaction for the budget tries to make room for, and
// how many a chat has between two that are made to save.
const requestsToLast = 12

// compactToSave makes the edits that pay, if there are any.
func (f *fold) compactToSave(reason string, newTurn, late bool) {
	before := f.contextTokens()
	f.Window.Steps.SinceLook, f.compaction = core.Growth{}, events.Compacted{}
	slots, recent := f.Slots.Newest(compact.Horizon), f.Window.Settings.KeepRecent
	occasion := f.occasion(newTurn)
	occasion.Before = before - slots.Load().Tokens
	if late { // the edits will meet a request that has a reply more, and what answers that
		occasion.Late, occasion.Requests, recent = true, occasion.Requests+1, max(0, recent-2)
	}
	messages := f.offered(slots, f.firstOfNewest(recent))
	edits := f.gainful(compact.Thin(messages, occasion))
	if len(edits) == 0 || !f.paysForThinking(edits, occasion) {
		return
	}
	f.apply(edits)
	f.dropExtras(edits[0].n, f.Window.User)
	f.finishCompaction(reason, before)
}

// compactToLimits brings the window down to its low marks, the least harmful way first, and
// says whether it has changed anything.
func (f *fold) compactToLimits(reason string, newTurn bool) bool {
	w, before, load := f.Window, f.contextTokens(), f.Slots.Load()
	w.Steps.SinceLook, f.compaction = core.Growth{}, events.Compacted{}
	f.setRequest(w.Steps.Request, f.newestStep().Tokens)
	low := core.End
	if reason == events.CompactedForBudget {
		low = f.lowMark()
	}
	if f.evictOversized() {
		low = max(low, f.highMark())
	}
	latest := f.firstOfLatest(low / 2)
	recent := max(latest, f.firstOfNewest(w.Settings.KeepRecent))
	f.dropExtras(0, min(recent, w.Steps.Reply))

	occasion := f.occasion(newTurn)
	occasion.Need, occasion.Lapsed = max(0, f.Slots.Load().Tokens-low), true // the prefix is lost in any case
	f.apply(f.gainful(compact.Thin(f.offered(f.Slots.All(), recent), occasion)))

	most := core.End
	if reason == events.CompactedForCapacity || load.Count > core.Limit(w.Settings.Capacity) {
		most = (w.Settings.Capacity + 1) / 2
		f.setRequest(w.Steps.Request[max(0, len(w.Steps.Request)-most):], 0)
		latest = max(latest, f.firstOfNewest(most))
	}
	f.evictDownTo(low, most, latest)
	if f.Slots.Load() == load {
		return false
	}
	f.finishCompaction(reason, before)
	return true
}

// evictOversized evicts the texts that no context could hold, and says whether that was enough.
func (f *fold) evictOversized() (enough bool) {
	for _, s := range f.Slots.All() {
		if s.Unit == 0 && !f.stands(s) && !f.fitsAlone(s.Cost) {
			f.evict(s)
			enough = f.Slots.Load().Tokens <= f.highMark()
		}
	}
	return enough
}

// lowMark returns the tokens that a compaction for the budget leaves. Of the room beside what
// must stay, that is a quarter to a half: less, the faster the talk grows.
func (f *fold) lowMark() int {
	w, since := f.Window, f.Window.Steps.SinceCompaction
	standing := slices.DeleteFunc(f.Slots.All(), func(s core.Slot) bool { return !f.stands(s) }).Load().Tokens
	unseen := f.newestStep().Tokens
	room := core.Limit(w.Settings.MaxTokens) - w.SystemCost - f.summaryAllowance()
	free := max(0, f.lessMargin(room)-standing)
	kept := min(free/2, free-requestsToLast*since.Tokens/max(since.Requests, 1))
	return standing + unseen + max(kept-unseen, free/4)
}

// newestStep adds up the slots of the newest step that do not stand in any case.
func (f *fold) newestStep() core.Load {
	slots := f.Slots.Between(f.Window.Steps.Reply, core.End)
	return slices.DeleteFunc(slots, func(s core.Slot) bool { return f.stands(s) || !f.inNewestStep(s) }).Load()
}

// inNewestStep says that a slot is of the calls that the model is waiting on, or of their results.
func (f *fold) inNewestStep(s core.Slot) bool {
	reply := f.Window.Steps.Reply
	return s.Leader() >= reply && (s.Unit != 0 || s.N == f.latest())
}

// firstOfLatest returns the position from which the window has up to so many tokens, beside
// the newest step and what stands.
func (f *fold) firstOfLatest(tokens int) int {
	for _, s := range slices.Backward(f.Slots.All()) {
		if !f.stands(s) && !f.inNewestStep(s) {
			tokens -= s.Cost
		}
		if tokens < 0 {
			return s.N + 1
		}
	}
	return 0
}

// evictDownTo evicts until the window has so many tokens and messages: the tool traffic before
// the latest messages, and then anything, oldest first.
func (f *fold) evictDownTo(tokens, count, latest int) {
	within := func() bool {
		load := f.Slots.Load()
		return load.Tokens <= tokens && load.Count <= count
	}
	slots := f.Slots.All()
	leaders := slices.DeleteFunc(slices.Clone(slots), func(s core.Slot) bool { return s.Unit != s.N })
	if !within() {
		f.Prefetch(f.Messages.Keys(slots.Positions()...), f.Messages.UnitKeys(leaders.Positions()...))
	}
	for _, s := range slices.Concat(leaders.Between(0, latest), slots) {
		if within() || f.Err() != nil {
			return
		}
		spared := f.stands(s) || f.inNewestStep(s) || s.Leader() == f.newestUnit()
		if !spared && f.Slots.Has(s.N) {
			f.evictUnit(s)
		}
	}
}

// dropExtras takes the reasoning and the prefaces of the messages from one position up to another.
func (f *fold) dropExtras(from, before int) {
	for _, s := range f.Slots.Between(from, before) {
		if s.Extra > 0 {
			f.Slots.Put(bare(s))
		}
	}
}

func bare(s core.Slot) core.Slot {
	s.Cost, s.Extra = s.Cost-s.Extra, 0
	return s
}

// boundSlots returns those that still have bound reasoning.
func (f *fold) boundSlots() core.SlotList {
	first := f.Window.Steps.Thinking
	if first == 0 {
		return nil
	}
	slots := slices.DeleteFunc(f.Slots.Between(first, core.End), func(s core.Slot) bool { return s.Extra == 0 })
	f.Prefetch(f.Messages.Keys(slots.Positions()...))
	return slices.DeleteFunc(slots, func(s core.Slot) bool { return !f.Messages.Entry(s.N).Bound })
}

// paysForThinking says whether edits still pay, though all bound reasoning goes with them, so
// that the cache is written again from the first of that. It takes the talk to go on for as
// many requests as it has had.
func (f *fold) paysForThinking(edits []edit, o compact.Occasion) bool {
	bound := f.boundSlots()
	if o.Lapsed || len(bound) == 0 {
		return true
	}
	saved := 0
	for _, s := range bound {
		saved += s.Extra
	}
	for _, e := range edits {
		saved += e.saved
	}
	rewritten := f.Slots.Between(bound[0].N, edits[0].n).Load().Tokens
	return o.Read*float64(saved*o.Requests) >= (o.Write-o.Read)*float64(rewritten)
}

func (f *fold) finishCompaction(reason string, tokensBefore int) {
	w := f.Window
	for _, s := range f.boundSlots() {
		f.Slots.Put(bare(s))
	}
	w.Steps.Thinking, w.Steps.SinceCompaction = 0, core.Growth{}
	f.changed()
	f.summarise()
	done := f.compaction
	done.Through, done.Reason, done.TokensBefore, done.TokensAfter = w.Cursor, reason, tokensBefore, f.contextTokens()
	f.AddCompaction(done)
	f.Emit(events.ContextCompacted, done)
}

// tally counts a message that the compaction under way has changed.
func (f *fold) tally(count *int, n int) {
	*count++
	f.compaction.First = min(cmp.Or(f.compaction.First, n), n)
}

func (f *fold) contextTokens() int {
	w := f.Window
	tokens := w.SystemCost + f.Slots.Load().Tokens
	if w.Settings.Summary {
		tokens += f.summary().Cost()
	}
	return tokens
}

func (f *fold) occasion(newTurn bool) compact.Occasion {
	cache, steps := f.Window.Settings.Cache, f.Window.Steps
	return compact.Occasion{
		Read: cache.Read, Write: cache.Write, Lapsed: steps.Lapsed, NewTurn: newTurn,
		Requests: steps.Requests,
	}
}
