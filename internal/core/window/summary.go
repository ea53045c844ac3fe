package window

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// A summary gets a fifth of the budget, if that is within these bounds. In a stepped window
	// it gets no less than a twenty-fifth, up to mostSteppedTokens.
	leastSummaryTokens, mostSummaryTokens = 10, 400
	mostSteppedTokens                     = 4000
	// argumentTokens of a call are quoted.
	argumentTokens = 32
)

func (f *fold) summary() *core.Summary { return &f.Window.Summary }

// summaryLimit returns the tokens that the summary may have, 0 for no summary.
func (f *fold) summaryLimit() int {
	settings, most := f.Window.Settings, mostSummaryTokens
	budget := core.Limit(settings.MaxTokens) - f.Window.SystemCost
	if f.stepped() {
		most = min(max(most, budget/25), mostSteppedTokens)
	}
	limit := min(most, budget/5)
	if !settings.Summary || limit < leastSummaryTokens {
		return 0
	}
	return limit
}

// textLimit is the summary's limit without the room for archive ids.
func (f *fold) textLimit() int {
	limit := f.summaryLimit()
	if f.stepped() {
		return limit - limit/5
	}
	return limit
}

// summaryAllowance is the most that the summary can take of a context.
func (f *fold) summaryAllowance() int {
	if limit := f.summaryLimit(); limit > 0 {
		return limit + core.SummaryFrame()
	}
	return 0
}

// summarise adds the newly evicted messages to the summary, with at most one call to a model.
func (f *fold) summarise() {
	evicted, limit := f.evicted, f.summaryLimit()
	f.evicted = nil
	if limit == 0 {
		return
	}
	lines := f.linesOf(evicted)
	if len(lines) == 0 || f.Err() != nil {
		return
	}
	w := f.Window
	if f.stepped() {
		f.addSegment(lines, f.textLimit())
		return
	}
	text := f.summariser.Summarise(f.summary().Text, lines, limit)
	f.setSummary(text, f.sourcesOf(text, lines, 0, w.Evicted))
}

// addSegment summarises one compaction's messages by themselves, and then chooses among those
// lines and the older ones. No model sees the older ones again, so each stays its segment's.
func (f *fold) addSegment(lines []core.Line, limit int) {
	slices.SortFunc(lines, func(a, b core.Line) int { return a.N - b.N })
	segment := f.summariser.Summarise("", lines, limit)
	f.setInOrder(f.summariser.Local().Summarise(f.summary().Text+"\n"+segment, nil, limit), lines)
}

// setInOrder sets a summary that has been given these lines, sorted by its sources.
func (f *fold) setInOrder(text string, lines []core.Line) {
	texts, sources := core.SummaryLines(text), f.sourcesOf(text, lines, lines[0].N, lines[len(lines)-1].N)

	// Tool traffic is evicted before older talk, and a segment may be made again.
	order := core.Range(0, len(texts)-1)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(max(sources[a], -sources[a]), max(sources[b], -sources[b])) })
	f.setSummary(strings.Join(inOrder(texts, order), "\n"), inOrder(sources, order))
}

func inOrder[T any](all []T, order []int) (ordered []T) {
	for _, i := range order {
		ordered = append(ordered, all[i])
	}
	return ordered
}

// sourcesOf says where each line of the next summary comes from. One that is neither a line of
// the last nor a quote of an added message is a model's, which has read this segment.
func (f *fold) sourcesOf(summary string, added []core.Line, from, through int) (sources []int) {
	w, known := f.Window, map[string]int{}
	for i, line := range core.SummaryLines(f.summary().Text) {
		known[line] = w.Sources[i]
	}
	for _, message := range added { // a line is that of the last to say it, wherever a batch ends
		for _, line := range core.SummaryLines(f.summariser.Local().Summarise("", []core.Line{message}, math.MaxInt)) {
			known[line] = message.N
		}
	}
	for _, line := range core.SummaryLines(summary) {
		source, ok := known[line]
		if !ok {
			source = w.AddSegment(from, through)
		}
		sources = append(sources, source)
	}
	return sources
}

// linesOf returns what the summariser is to read of messages.
func (f *fold) linesOf(positions []int) (lines []core.Line) {
	entries := f.Messages.Entries(positions)
	var long []int
	for _, e := range entries {
		if f.needsBody(e) {
			long = append(long, e.N)
		}
	}
	f.Prefetch(f.Messages.BodyKeys(long...))
	for _, e := range entries {
		line := e.Line()
		line.Text = f.textToSummarise(e)
		if line.Text != "" && !e.Recalled {
			lines = append(lines, line)
		}
	}
	return lines
}

func (f *fold) needsBody(e core.Entry) bool {
	return (e.Role == events.RoleUser && e.TextBytes > len(e.Gist)) || (f.stepped() && e.IsToolTraffic())
}

// textToSummarise is all of a user's text, since a demand may come last. For a tool's long
// result it is a description, which tells more than its start.
func (f *fold) textToSummarise(e core.Entry) string {
	isLongResult := e.Role == events.RoleTool && e.Stubbable()
	if !f.needsBody(e) {
		if !isLongResult {
			return e.Gist
		}
		stub, exists := f.Stubs.Get(e.N)
		if exists {
			return strings.TrimSuffix(stub.Text, core.ArchivedAs(stub.ArchiveID))
		}
		return e.Gist
	}
	m := f.Messages.Original(e)
	if isLongResult {
		return f.summariser.Local().Describe(e.N, m.Text, mostDescriptionTokens)
	}
	if len(m.ToolCalls) == 0 {
		return m.Text
	}
	text := e.Gist
	for _, call := range m.ToolCalls {
		text += "\nCalled " + call.Name + " with " + f.summariser.Local().Describe(e.N, string(call.Arguments), argumentTokens)
	}
	return text
}

// setSummary cuts a summary to its limit, and publishes it if it is new.
func (f *fold) setSummary(text string, sources []int) {
	w, limit := f.Window, f.summaryLimit()
	if tokenizer.Count(text) > limit {
		text = tokenizer.Clip(text, limit)
		sources = sources[:len(core.SummaryLines(text))]
	}
	if text != f.summary().Text || w.LostLines {
		f.Emit(events.SummaryUpdated, events.Summary{Text: text})
	}
	// If a line has only been said again, the eviction's event marks where it changes hands.
	f.Sign(core.SignSummary.End(), quotedOnlyIn(w.Sources, sources)...)
	f.Sign(core.SignSummary, quotedOnlyIn(sources, w.Sources)...)
	w.LostLines, w.ArchiveIDs = false, nil
	w.Set(text, sources)
	if f.stepped() {
		f.addArchiveIDs(limit)
	}
}

// addArchiveIDs spends what is left of the limit on the ids of the newest quoted messages that have one.
func (f *fold) addArchiveIDs(limit int) {
	w, quoted := f.Window, quotedOnlyIn(f.Window.Sources, nil)
	f.Prefetch(f.Stubs.Keys(quoted...))
	ids, room := map[int]string{}, limit-f.summary().Tokens
	for _, n := range slices.Backward(quoted) {
		stub, exists := f.Stubs.Get(n)
		cost := tokenizer.Count(core.ArchivedAs(stub.ArchiveID)) + 1 // a token may form at the line's end
		if exists && cost <= room {
			ids[n], room = stub.ArchiveID, room-cost
		}
	}
	w.ArchiveIDs = ids
	w.Set(f.summary().Text, w.Sources)
}

// quotedOnlyIn returns the messages that are among sources and not among others.
func quotedOnlyIn(sources, others []int) (positions []int) {
	for _, n := range sources {
		if n > 0 && !slices.Contains(others, n) && !slices.Contains(positions, n) {
			positions = append(positions, n)
		}
	}
	return positions
}
