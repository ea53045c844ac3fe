package window

import (
	"maps"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/pkg/events"
)

// A summary that has lost lines is mended from so many of the last evicted positions.
const rebuildFrom, rebuildSteppedFrom = 256, 4096

// mendSummary publishes a summary that has lost lines. Where those were a model's, what is
// left of their segment is summarised again. Otherwise quotes take the room that is free.
func (f *fold) mendSummary() {
	w, lost, lostLines := f.Window, f.Window.LostSegments, f.Window.LostLines
	w.LostSegments = nil
	for _, from := range slices.Sorted(maps.Keys(lost)) {
		f.evicted = append(f.evicted, f.evictedOf(from, min(lost[from], w.Evicted))...)
	}
	if len(lost) > 0 {
		slices.Sort(f.evicted)
		f.evicted = slices.Compact(f.evicted)
		f.summarise()
	} else if lostLines {
		f.quoteAgain()
	}
	if w.LostLines {
		f.setSummary(f.summary().Text, w.Sources)
	}
}

// quoteAgain gives those evicted messages another chance that the lost lines may have pushed
// out of the summary, or repeated. It leaves to a model's lines what they stand for.
func (f *fold) quoteAgain() {
	w, first := f.Window, 0
	if f.summaryLimit() == 0 {
		return
	}
	for _, through := range w.Segments {
		first = max(first, through+1)
	}
	if lines := f.linesOf(f.evictedOf(first, w.Evicted)); len(lines) > 0 && f.Err() == nil {
		f.setInOrder(f.summariser.Local().Summarise(f.summary().Text, lines, f.textLimit()), lines)
	}
}

// evictedOf returns the last of a segment's messages that are out of the window, and not quoted.
func (f *fold) evictedOf(from, through int) (evicted []int) {
	w, most := f.Window, rebuildFrom
	if f.stepped() {
		most = rebuildSteppedFrom
	}
	positions := core.Range(max(1, from, through-most+1), through)
	f.Prefetch(f.Messages.Keys(positions...), f.Verdicts.Keys(positions...))
	for _, e := range f.Messages.Entries(positions) {
		if e.RewoundBy(w.Controls) || f.Slots.Has(e.N) || slices.Contains(w.Sources, e.N) {
			continue
		}
		if f.Verdicts.Need(e.N).IncludedBy(w.Decisions) || (f.stepped() && f.lasts(e)) {
			evicted = append(evicted, e.N)
		}
	}
	return evicted
}

// lasts says that a user has said something in a message that must outlast even a stray.
func (f *fold) lasts(e core.Entry) bool {
	return e.Role == events.RoleUser && !e.Removed && excerpt.Lasting(f.Messages.Original(e).Text)
}
