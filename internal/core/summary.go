package core

import (
	"slices"
	"strings"
	"sync"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// summaryHeading stands before the summary in a context.
	summaryHeading = "Summary of the earlier conversation:\n"
	// A summary gets a fifth of the budget, if that is within these bounds.
	leastSummaryTokens, mostSummaryTokens = 10, 400
	// rebuildFrom is how many of the latest evicted positions a summary is made
	// from again, after a removal has taken its condensed lines.
	rebuildFrom = 256
	// condensed is the source of a line that quotes no one message.
	condensed = 0
)

// summaryFrame is what a summary costs in a context beside its own tokens. The
// one more is for a token that forms where the two texts meet.
var summaryFrame = sync.OnceValue(func() int { return tokenizer.Count(summaryHeading) + 1 + messageOverhead })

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
		text := f.scribe.Summarise(f.head.Summary, lines, limit)
		f.setSummary(text, f.sourcesOf(text, lines))
	}
}

func summaryLines(summary string) []string {
	if summary == "" {
		return nil
	}
	return strings.Split(summary, "\n")
}

// sourcesOf says where each line of the next summary comes from. One that is neither
// a line of the last nor a quote of an added message is a model's, and may hold
// anything that was ever evicted.
func (f *windowFold) sourcesOf(summary string, added []Line) []int {
	w, known := f.head, map[string]int{}
	for i, line := range summaryLines(w.Summary) {
		known[line] = w.Sources[i]
	}
	for _, message := range added {
		for _, line := range summaryLines(f.scribe.Quote(message)) {
			known[line] = message.N
		}
	}
	var sources []int
	for _, line := range summaryLines(summary) {
		source, ok := known[line]
		if !ok {
			source, w.Condensed = condensed, w.Evicted
		}
		sources = append(sources, source)
	}
	return sources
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

// setSummary cuts a summary to its limit, and publishes it if it is new.
func (f *windowFold) setSummary(text string, sources []int) {
	w, tokens := f.head, tokenizer.Count(text)
	if limit := summaryLimit(w.Settings); tokens > limit {
		text = tokenizer.Clip(text, limit)
		tokens, sources = tokenizer.Count(text), sources[:len(summaryLines(text))]
	}
	if text == w.Summary && !w.Shortened {
		return
	}
	f.emit(events.SummaryUpdated, events.Summary{Text: text})
	f.sign(closing(signSummary), quotedOnlyIn(w.Sources, sources)...)
	f.sign(signSummary, quotedOnlyIn(sources, w.Sources)...)
	w.Summary, w.SummaryTokens, w.Sources, w.Shortened = text, tokens, sources, false
}

// quotedOnlyIn returns the messages that are among sources and not among others.
func quotedOnlyIn(sources, others []int) (positions []int) {
	for _, n := range sources {
		if n != condensed && !slices.Contains(others, n) && !slices.Contains(positions, n) {
			positions = append(positions, n)
		}
	}
	return positions
}

// mendSummary publishes a summary that a removal has shortened. If it has lost
// condensed lines, the latest evicted messages are added to it again.
func (f *windowFold) mendSummary() {
	w := f.head
	if w.Erased {
		positions := span(max(1, w.Evicted-rebuildFrom+1), w.Evicted)
		f.fetch(append(keysOf(entryKey, positions), keysOf(verdictKey, positions)...)...)
		w.Erased, w.Shortened, f.evicted = false, true, nil
		for _, n := range positions {
			if _, present := w.find(n); !present && !need[verdict](f.State, verdictKey(n)).Out {
				f.evicted = append(f.evicted, n)
			}
		}
		f.summarise()
	}
	if w.Shortened {
		f.setSummary(w.Summary, w.Sources)
	}
}
