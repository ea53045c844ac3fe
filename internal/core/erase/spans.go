package erase

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// A Span is some of a record's events. The zero value is all of them.
type Span struct {
	// From is the first event, and Before the one after the last, unless it is zero.
	From, Before core.Place
	// Type, if set, and then Only, if set, choose among those.
	Type string
	Only func(events.Event) bool
}

// The types of event that can hold text, by whose text it is. A new such type must be
// listed here, and be signed where it is emitted.
var (
	messageEvents = []string{events.MessageAccepted, events.MessageArchived}
	labelEvents   = []string{events.TopicSet, events.TopicChanged, events.MessageIncluded, events.MessageExcluded}
	summaryEvents = []string{events.SummaryUpdated}
	runEvents     = []string{events.ToolStarted, events.ToolFinished, events.ElicitationRequested, events.RunFinished, events.RunFailed}
	derivedEvents = slices.Concat(labelEvents, summaryEvents, runEvents)
	anyEvent      = []string{""}
)

// eventsOf has the types that a stretch takes. Nobody knows what lost events were
// made from, so any erasure takes all their text.
var eventsOf = map[core.Sign][]string{
	core.SignText: anyEvent, core.SignLabel: labelEvents, core.SignSummary: summaryEvents, core.SignRun: runEvents,
	core.SignLost: slices.Concat(messageEvents, derivedEvents),
}

// Spans returns the events that an erasure takes. The snapshot must have the erasure's Keys.
func Spans(s *core.Snapshot, e core.Erasure) ([]Span, error) {
	if e.All || deletedSince(s, e) {
		return []Span{{}}, s.Err()
	}
	spans := []Span{{Type: events.CommandRejected, Only: mayQuote}}
	spans = append(spans, trailSpans(s.Trail(core.LostKey))...)
	for _, m := range e.Messages {
		spans = append(spans, messageSpans(s, m)...)
	}
	if e.Run != 0 {
		trail := s.Trail(core.TrailKey(e.Base, e.Run))
		trail = slices.DeleteFunc(trail, func(st core.Stretch) bool { return st.Sign != core.SignRun })
		spans = append(spans, trailSpans(trail)...)
	}
	return append(spans, untracedSpans(s, e.Messages)...), s.Err()
}

// deletedSince says that a later delete has wiped what the erasure goes by.
func deletedSince(s *core.Snapshot, e core.Erasure) bool {
	if len(e.Messages) > 0 && fromFormat1(e.Messages[0]) {
		_, upgraded := s.Untraced()
		return !upgraded
	}
	return e.Base != s.Log.Base
}

func fromFormat1(m core.Erased) bool { return m.N == 0 }

func trailSpans(trail []core.Stretch) (spans []Span) {
	for _, st := range trail {
		for _, kind := range eventsOf[st.Sign] {
			spans = append(spans, Span{From: st.From, Before: st.Before, Type: kind})
		}
	}
	return spans
}

func messageSpans(s *core.Snapshot, m core.Erased) []Span {
	if fromFormat1(m) {
		return nil
	}
	trail := s.Trail(core.TrailKey(s.Log.Base, m.N))
	spans := trailSpans(trail)
	if !m.Condensed {
		return spans
	}
	summaries := Span{Type: events.SummaryUpdated}
	if old, _ := s.Untraced(); m.N > old.Messages && len(trail) > 0 {
		summaries.From = trail[0].From
	}
	return append(spans, summaries)
}

// untracedSpans returns, if any of the messages is from format 1, its own events
// and all events of that time that are made from messages.
func untracedSpans(s *core.Snapshot, messages []core.Erased) (spans []Span) {
	old, upgraded := s.Untraced()
	var ids []string
	for _, m := range messages {
		if upgraded && m.N <= old.Messages {
			ids = append(ids, m.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	own := func(e events.Event) bool {
		about, _ := events.DataOf[events.Ref](e) // Echo wrote it
		return slices.Contains(ids, about.ID)
	}
	upgrade := core.Place{Seq: old.Events + 1}
	for _, kind := range messageEvents {
		spans = append(spans, Span{Before: upgrade, Type: kind, Only: own})
	}
	for _, kind := range derivedEvents {
		spans = append(spans, Span{Before: upgrade, Type: kind})
	}
	return spans
}

// mayQuote says whether a rejection's error can repeat more of its command than an
// id. Nothing says which message such a quote belongs to.
func mayQuote(e events.Event) bool {
	rejected, _ := events.DataOf[events.Rejected](e) // what cannot be read may quote
	return !slices.Contains([]string{events.CodeIDConflict, events.CodeNotFound, events.CodeNotIdle, events.CodeLimit}, rejected.Code)
}
