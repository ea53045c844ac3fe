package window

import (
	"slices"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// A summary gets a fifth of the budget, if that is within these bounds.
	leastSummaryTokens, mostSummaryTokens = 10, 400
	// rebuildFrom is how many of the latest evicted positions a summary is made
	// from again, after a removal has taken its condensed lines.
	rebuildFrom = 256
)

// summaryLimit returns the tokens that the summary may have, 0 for no summary.
func summaryLimit(settings events.Settings) int {
	limit := min(mostSummaryTokens, core.Limit(settings.MaxTokens)/5)
	if !settings.Summary || limit < leastSummaryTokens {
		return 0
	}
	return limit
}

// summarise adds the newly evicted messages to the summary, in one call.
func (f *fold) summarise() {
	evicted, limit := f.evicted, summaryLimit(f.Window.Settings)
	f.evicted = nil
	if limit == 0 {
		return
	}
	var lines []core.Line
	for _, e := range f.Messages.Entries(evicted) {
		if line := f.summaryLine(e); line.Text != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 && f.Err() == nil {
		text := f.summariser.Summarise(f.Window.Summary, lines, limit)
		f.setSummary(text, f.sourcesOf(text, lines))
	}
}

// sourcesOf says where each line of the next summary comes from. One that is neither
// a line of the last nor a quote of an added message is a model's, and may hold
// anything that was ever evicted.
func (f *fold) sourcesOf(summary string, added []core.Line) []int {
	w, known := f.Window, map[string]int{}
	for i, line := range core.SummaryLines(w.Summary) {
		known[line] = w.Sources[i]
	}
	for _, message := range added {
		for _, line := range core.SummaryLines(f.summariser.Quote(message)) {
			known[line] = message.N
		}
	}
	var sources []int
	for _, line := range core.SummaryLines(summary) {
		source, ok := known[line]
		if !ok {
			source = core.NoSource
			w.Condensed = w.Evicted
		}
		sources = append(sources, source)
	}
	return sources
}

// summaryLine prefers the description of a tool's result to its raw start.
func (f *fold) summaryLine(e core.Entry) core.Line {
	if e.Recalled {
		return core.Line{}
	}
	line := e.Line()
	if e.Role == events.RoleTool && e.Stubbable() {
		if stub, ok := f.Stubs.Get(e.N); ok {
			line.Text = strings.TrimSuffix(stub.Text, archivedAs(stub.ArchiveID))
		}
	}
	return line
}

// setSummary cuts a summary to its limit, and publishes it if it is new.
func (f *fold) setSummary(text string, sources []int) {
	w, tokens := f.Window, tokenizer.Count(text)
	if limit := summaryLimit(w.Settings); tokens > limit {
		text = tokenizer.Clip(text, limit)
		tokens, sources = tokenizer.Count(text), sources[:len(core.SummaryLines(text))]
	}
	if text == w.Summary && !w.LostLines {
		return
	}
	f.Emit(events.SummaryUpdated, events.Summary{Text: text})
	f.Sign(core.SignSummary.End(), quotedOnlyIn(w.Sources, sources)...)
	f.Sign(core.SignSummary, quotedOnlyIn(sources, w.Sources)...)
	w.Summary, w.SummaryTokens, w.Sources = text, tokens, sources
	w.LostLines = false
}

// quotedOnlyIn returns the messages that are among sources and not among others.
func quotedOnlyIn(sources, others []int) (positions []int) {
	for _, n := range sources {
		if n != core.NoSource && !slices.Contains(others, n) && !slices.Contains(positions, n) {
			positions = append(positions, n)
		}
	}
	return positions
}

// mendSummary publishes a summary that a removal has shortened. If it has lost
// condensed lines, the latest evicted messages are added to it again.
func (f *fold) mendSummary() {
	w := f.Window
	if w.LostCondensed {
		w.LostCondensed, w.LostLines = false, true
		f.evicted = f.latestEvicted()
		f.summarise()
	}
	if w.LostLines {
		f.setSummary(w.Summary, w.Sources)
	}
}

func (f *fold) latestEvicted() (evicted []int) {
	w := f.Window
	positions := core.Range(max(1, w.Evicted-rebuildFrom+1), w.Evicted)
	f.Prefetch(f.Messages.Keys(positions...), f.Verdicts.Keys(positions...))
	for _, n := range positions {
		if _, present := w.Find(n); !present && !f.Verdicts.Need(n).OffTopic {
			evicted = append(evicted, n)
		}
	}
	return evicted
}
