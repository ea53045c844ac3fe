package core

import (
	"strings"
	"sync"

	"github.com/echo/echo/pkg/events"
)

const (
	// summaryHeading stands before the summary in a context.
	summaryHeading = "Summary of the earlier conversation:\n"
	// A summary gets a fifth of the budget, if that is within these bounds.
	leastSummaryTokens, mostSummaryTokens = 10, 400
	// rebuildFrom is how many of the latest evicted positions a summary is made
	// from again, after a removal.
	rebuildFrom = 256
)

// summaryFrame is what a summary costs in a context beside its own tokens. The
// one more is for a token that forms where the two texts meet.
var summaryFrame = sync.OnceValue(func() int { return Tokens(summaryHeading) + 1 + messageOverhead })

// summaryLimit returns the tokens that the summary may have, 0 for no summary.
func summaryLimit(settings events.Settings) int {
	limit := min(mostSummaryTokens, orUnlimited(settings.MaxTokens)/5)
	if !settings.Summary || limit < leastSummaryTokens {
		return 0
	}
	return limit
}

// summarise adds the newly evicted messages to the summary, in one call.
func (f *windowFold) summarise() {
	evicted, limit := f.evicted, summaryLimit(f.head.Settings)
	if f.evicted = nil; limit == 0 {
		return
	}
	var lines []Line
	for _, e := range f.entriesAt(evicted) {
		if line := f.summaryLine(e); line.Text != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 && f.err == nil {
		f.setSummary(f.scribe.Summarise(f.head.Summary, lines, limit))
	}
}

// summaryLine prefers the description of a tool's result to its raw start.
func (f *windowFold) summaryLine(e *entry) Line {
	line := e.line()
	if e.Recalled {
		return Line{}
	}
	if e.Role == events.RoleTool && e.TextTokens >= stubbableTokens {
		if made, ok := read[stub](f.State, stubKey(e.N)); ok {
			line.Text = strings.TrimSuffix(made.Text, " (Archived "+made.ArchiveID+")")
		}
	}
	return line
}

func (f *windowFold) setSummary(text string) {
	w := f.head
	if text == w.Summary {
		return
	}
	tokens := Tokens(text)
	if limit := summaryLimit(w.Settings); tokens > limit {
		text = ClipTokens(text, limit)
		tokens = Tokens(text)
	}
	w.Summary, w.SummaryTokens = text, tokens
	f.emit(events.SummaryUpdated, events.Summary{Text: text})
}

// rebuildSummary makes an erased summary again, from the latest evicted messages
// that are left.
func (f *windowFold) rebuildSummary() {
	w := f.head
	if !w.Erased {
		return
	}
	positions := span(max(1, w.Evicted-rebuildFrom+1), w.Evicted)
	f.fetch(append(keysOf(entryKey, positions), keysOf(verdictKey, positions)...)...)
	w.Erased, w.Summary, w.SummaryTokens, f.evicted = false, "", 0, nil
	for _, n := range positions {
		if _, present := w.find(n); !present && !need[verdict](f.State, verdictKey(n)).Out {
			f.evicted = append(f.evicted, n)
		}
	}
	if f.summarise(); w.Summary == "" {
		f.emit(events.SummaryUpdated, events.Summary{})
	}
}
