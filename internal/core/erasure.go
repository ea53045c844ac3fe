package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// An Erasure says what must leave the stream before the event that carries it is
// published. Whoever sees that event thus knows that the text is gone.
type Erasure struct {
	// All takes every earlier event of the record.
	All bool `json:"all,omitempty"`
	// Base is the log's, which tells whether the record was deleted afterwards.
	Base     int      `json:"base,omitempty"`
	Messages []Erased `json:"messages,omitempty"`
	// Run is the position of a request whose run has lost a step.
	Run int `json:"run,omitempty"`
}

// Erased is a message that has lost its text.
type Erased struct {
	ID string `json:"id"`
	// N is 0 in an erasure that format 1 left in an outbox.
	N int `json:"n"`
	// Condensed says that a model may have worked it into a summary.
	Condensed bool `json:"condensed,omitempty"`
}

// A Span is some of a record's events. The zero value is all of them.
type Span struct {
	// From is the first event, and Before the one after the last, unless it is zero.
	From, Before Place
	// Type, if set, and then Only, if set, choose among those.
	Type string
	Only func(events.Event) bool
}

// The types of event that can hold text, by whose text it is.
var (
	messageEvents = []string{events.MessageAccepted, events.MessageArchived}
	labelEvents   = []string{events.TopicSet, events.TopicChanged, events.MessageIncluded, events.MessageExcluded}
	summaryEvents = []string{events.SummaryUpdated}
	runEvents     = []string{events.ToolStarted, events.ToolFinished, events.ElicitationRequested, events.RunFinished, events.RunFailed}
	derivedEvents = slices.Concat(labelEvents, summaryEvents, runEvents)
)

// eventsOf has the types that a stretch takes. Nobody knows what lost events were
// made from, so any erasure takes all their text.
var eventsOf = map[string][]string{
	signText: {""}, signLabel: labelEvents, signSummary: summaryEvents, signRun: runEvents,
	signLost: slices.Concat(messageEvents, derivedEvents),
}

func (st stretch) spans(types []string, only func(events.Event) bool) []Span {
	spans := make([]Span, len(types))
	for i, kind := range types {
		spans[i] = Span{From: st.from, Before: st.before, Type: kind, Only: only}
	}
	return spans
}

// Keys returns the fields that Spans reads beside the log's head. They must be from
// one moment, at which all events before the erasure had left the outbox.
func (e Erasure) Keys() []string {
	keys := []string{lostKey, untracedKey, trailKey(e.Base, e.Run)}
	for _, m := range e.Messages {
		keys = append(keys, trailKey(e.Base, m.N))
	}
	return keys
}

// Spans returns the events that an erasure takes.
func (s *State) Spans(e Erasure) ([]Span, error) {
	if e.All || s.deletedSince(e) {
		return []Span{{}}, s.err
	}
	spans := []Span{{Type: events.CommandRejected, Only: mayQuote}}
	for _, st := range s.stretches(lostKey) {
		spans = append(spans, st.spans(eventsOf[st.sign], nil)...)
	}
	for _, m := range e.Messages {
		spans = append(spans, s.spansOf(e.Base, m)...)
	}
	if e.Run != 0 {
		for _, st := range s.stretches(trailKey(e.Base, e.Run)) {
			if st.sign == signRun {
				spans = append(spans, st.spans(runEvents, nil)...)
			}
		}
	}
	return append(spans, s.untracedSpans(e.Messages)...), s.err
}

// deletedSince says that a later delete has wiped what the erasure goes by.
func (s *State) deletedSince(e Erasure) bool {
	if len(e.Messages) > 0 && e.Messages[0].N == 0 {
		return s.Stored(untracedKey) == ""
	}
	return e.Base != s.log().Base
}

func (s *State) spansOf(base int, m Erased) (spans []Span) {
	if m.N == 0 {
		return nil
	}
	trail := s.stretches(trailKey(base, m.N))
	for _, st := range trail {
		spans = append(spans, st.spans(eventsOf[st.sign], nil)...)
	}
	if m.Condensed {
		since := Span{Type: events.SummaryUpdated}
		if old, _ := read[untraced](s, untracedKey); m.N > old.Messages && len(trail) > 0 {
			since.From = trail[0].from
		}
		spans = append(spans, since)
	}
	return spans
}

// mayQuote says whether a rejection's error can repeat more of its command than an
// id. Nothing says which message such a quote belongs to.
func mayQuote(e events.Event) bool {
	rejected, _ := events.DataOf[events.Rejected](e) // what cannot be read may quote
	return !slices.Contains([]string{events.CodeIDConflict, events.CodeNotFound, events.CodeNotIdle, events.CodeLimit}, rejected.Code)
}
