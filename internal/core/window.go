package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// A Scribe writes the archive fold's texts. Limits are in tokens.
type Scribe interface {
	// Describe returns the description in the stub of message n, or "" if it
	// cannot, and then the message stays whole.
	Describe(n int, text string, limit int) string
	Summarise(summary string, lines []Line, limit int) string
	// Quote returns the lines that Summarise adds for one message when it only
	// quotes, joined as in a summary.
	Quote(line Line) string
}

type windowHead struct {
	// Cursor and Decisions say how much of the topic stage's work is folded.
	// Controls counts the decisions that came from commands.
	Cursor    int             `json:"cursor,omitempty"`
	Decisions int             `json:"decisions,omitempty"`
	Controls  int             `json:"controls,omitempty"`
	Settings  events.Settings `json:"settings,omitzero"`
	// Slots are the window, in order.
	Slots []slot `json:"slots,omitempty"`
	// User is the latest user message, in the window or not.
	User int `json:"user,omitempty"`
	// Evicted is the latest position that was ever evicted.
	Evicted       int    `json:"evicted,omitempty"`
	Summary       string `json:"summary,omitempty"`
	SummaryTokens int    `json:"summary_tokens,omitempty"`
	// Sources has, for each line of the summary, the position of the message that it
	// quotes, or condensed. Condensed is the latest position that such a line, now or
	// earlier, may have been made from.
	Sources   []int `json:"sources,omitempty"`
	Condensed int   `json:"condensed,omitempty"`
	// Shortened says that the summary has lost lines with a removed message, and has
	// yet to be published again. Erased says that condensed lines were among them.
	Shortened bool         `json:"shortened,omitempty"`
	Erased    bool         `json:"erased,omitempty"`
	Usage     events.Usage `json:"usage,omitzero"`
}

// A slot is a message in the window.
type slot struct {
	N    int `json:"n"`
	Unit int `json:"u,omitempty"`
	// Cost is its tokens in a context.
	Cost int `json:"c"`
	// Text is the tokens of a text that a stub could replace, else 0.
	Text     int  `json:"t,omitempty"`
	Archived bool `json:"a,omitempty"`
	Pinned   bool `json:"p,omitempty"`
}

func (s slot) leader() int { return cmp.Or(s.Unit, s.N) }

// shrink has a whole slot stand for its message's stub.
func (s *slot) shrink(e *entry, to stub) {
	s.Cost, s.Text, s.Archived = s.Cost-e.TextTokens+to.Tokens, 0, true
}

func (w *windowHead) position() int { return w.Cursor + w.Controls }

func (w *windowHead) find(n int) (int, bool) {
	return slices.BinarySearchFunc(w.Slots, n, func(s slot, n int) int { return s.N - n })
}

func (w *windowHead) put(s slot) {
	if at, ok := w.find(s.N); ok {
		w.Slots[at] = s
	} else {
		w.Slots = slices.Insert(w.Slots, at, s)
	}
}

func (w *windowHead) take(n int) {
	if at, ok := w.find(n); ok {
		w.Slots = slices.Delete(w.Slots, at, at+1)
	}
}

// forget drops a removed message, and the lines of the summary that may hold its text.
func (w *windowHead) forget(n int) {
	w.take(n)
	var kept []string
	var sources []int
	for i, line := range summaryLines(w.Summary) {
		switch source := w.Sources[i]; {
		case source == n:
			w.Shortened = true
		case source == condensed && n <= w.Condensed:
			w.Shortened, w.Erased = true, true
		default:
			kept, sources = append(kept, line), append(sources, source)
		}
	}
	w.Summary, w.Sources = strings.Join(kept, "\n"), sources
	w.SummaryTokens = tokenizer.Count(w.Summary)
}

// windowFold is one call of Archive.
type windowFold struct {
	*State
	head   *windowHead
	scribe Scribe
	// evicted has yet to reach the summary.
	evicted []int
}

// Archive folds up to Batch of the topic stage's results into the window, and
// says whether more are waiting.
func (s *State) Archive(scribe Scribe) (more bool) {
	t, w := s.topic(), s.window()
	pending := func() bool { return w.Cursor < t.Cursor || w.Decisions < t.Decisions }
	if !pending() {
		return false
	}
	f := &windowFold{State: s, head: edit[windowHead](s, PartWindow), scribe: scribe}
	f.prefetch(t)
	before := *w
	for range Batch {
		if !pending() || s.err != nil {
			break
		}
		if c, ok := s.nextControl(decisionKey, w.Decisions, t.Decisions, w.Cursor); ok {
			w.Decisions++
			f.decision(c)
			if c.Kind == kindInclude {
				continue // a unit comes in member by member; the message that caused it follows
			}
		} else {
			w.Cursor++
			f.admit(s.entry(w.Cursor))
		}
		f.settle()
	}
	s.expectLast(entryKey, before.Cursor, w.Cursor)
	s.expectLast(verdictKey, before.Cursor, w.Cursor)
	s.expectLast(decisionKey, before.Decisions, w.Decisions)
	f.summarise()
	s.emit(events.RecordSettled, events.Settled{Through: w.Cursor, Position: s.log().Base + w.position()})
	return pending()
}

// SpendOnWindow adds to what the record has spent on stubs and its summary.
func (s *State) SpendOnWindow(usage events.Usage) {
	if usage.Calls > 0 {
		w := edit[windowHead](s, PartWindow)
		w.Usage = w.Usage.Plus(usage)
	}
}

// prefetch loads the arriving messages, and as many of the oldest as they are
// likely to push out.
func (f *windowFold) prefetch(t *topicHead) {
	w := f.head
	arriving := span(w.Cursor+1, min(t.Cursor, w.Cursor+Batch))
	keys := append(keysOf(entryKey, arriving), keysOf(verdictKey, arriving)...)
	if w.Evicted > 0 {
		for _, s := range w.Slots[:min(len(w.Slots), len(arriving)+1)] {
			keys = append(keys, entryKey(s.N))
		}
	}
	f.fetch(append(keys, keysOf(decisionKey, span(w.Decisions+1, min(t.Decisions, w.Decisions+Batch)))...)...)
}

func (f *windowFold) admit(e *entry) {
	w := f.head
	if e.Role == events.RoleUser {
		w.User = e.N
	}
	if e.Removed {
		return
	}
	s := wholeSlot(e)
	if need[verdict](f.State, verdictKey(e.N)).FirstOut {
		// A stray is in the context while its turn is open, so it may need a stub.
		if w.Settings.KeepRecent == 0 || !f.fitsAlone(s) {
			f.archive(&s)
		}
		return
	}
	s.Pinned = e.Pinned || e.Role == events.RoleSystem
	if !e.isResult() {
		w.put(s)
		return
	}
	at, ok := w.find(e.Unit)
	if !ok {
		f.evict(&s)
		return
	}
	s.Pinned = w.Slots[at].Pinned
	w.put(s)
}

func (f *windowFold) decision(c control) {
	w := f.head
	if c.Kind != kindInclude {
		w.Controls++
	}
	switch c.Kind {
	case events.CommandConfigure:
		f.summarise() // what was evicted so far goes by the old settings
		w.Settings = *c.Settings
		if limit := summaryLimit(w.Settings); w.SummaryTokens > limit {
			f.setSummary(w.Summary, w.Sources)
		}
	case events.CommandRemove:
		f.mendSummary()
	case kindInclude:
		f.readmit(f.entry(c.N))
	default:
		for _, e := range f.unit(f.entry(c.N), w.Cursor) {
			f.repin(e, c.Kind == events.CommandPin, c.Out)
		}
	}
}

// readmit puts a message that was excluded in its place. One that got a stub as
// a stray keeps it.
func (f *windowFold) readmit(e *entry) {
	if _, present := f.head.find(e.N); present || e.Removed {
		return
	}
	s := wholeSlot(e)
	if s.Text > 0 {
		if made, ok := read[stub](f.State, stubKey(e.N)); ok {
			s.shrink(e, made)
		}
	}
	f.head.put(s)
}

// repin pins a message, whole, or leaves it to the rules again.
func (f *windowFold) repin(e *entry, pinned, stray bool) {
	w := f.head
	at, present := w.find(e.N)
	switch {
	case e.Removed:
	case pinned:
		s := wholeSlot(e)
		s.Pinned = true
		w.put(s)
	case present && stray:
		w.take(e.N)
	case present:
		w.Slots[at].Pinned = false
	}
}
