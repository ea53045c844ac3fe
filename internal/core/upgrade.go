package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// Format is the version of a record's fields. Format 1 had no trails, and no field
// that named the format.
const Format = 2

const (
	formatKey   = "format"   // int
	untracedKey = "untraced" // untraced
)

// untraced is what a record had when it left format 1: no trail leads from these
// messages to these events.
type untraced struct {
	Messages int    `json:"messages"`
	Events   uint64 `json:"events"`
}

// NeedsUpgrade says whether the record has format 1.
func (s *State) NeedsUpgrade() bool {
	_, current := read[int](s, formatKey)
	return !current && s.log().Settings != nil
}

// Upgrade brings a record of format 1, whose latest event is seq, to the current format.
func (s *State) Upgrade(seq uint64) {
	s.write(formatKey, Format)
	s.write(untracedKey, untraced{Messages: s.log().Count, Events: seq})

	// Nothing says which message a line of the summary came from.
	w := edit[windowHead](s, PartWindow)
	w.Sources = slices.Repeat([]int{condensed}, len(summaryLines(w.Summary)))
	if w.Summary != "" {
		w.Condensed = w.Evicted
	}
	s.openTrails(Place{Seq: seq + 1})
	s.dropStubsOfRemoved()
}

// openTrails notes that the label and the run go on into the events from next on.
func (s *State) openTrails(next Place) {
	base, signs := s.log().Base, map[string]string{}
	for _, n := range s.topic().current().sources() {
		signs[trailKey(base, n)] += signLabel
	}
	if run := s.Run(); run != nil {
		signs[trailKey(base, run.N)] += signRun
	}
	trails := Trails{}
	trails.Add(Note{Signs: signs}, next)
	for key, trail := range trails {
		s.fetch(key)
		s.change.Set[key] = []byte(s.Stored(key) + trail)
	}
}

// dropStubsOfRemoved erases the stubs that format 1 could leave behind a remove.
func (s *State) dropStubsOfRemoved() {
	keys := keysOf(controlKey, span(1, s.log().Controls))
	s.fetch(keys...)
	for _, key := range keys {
		c := need[control](s, key)
		if c.Kind != events.CommandRemove {
			continue
		}
		for _, e := range s.unit(s.entry(c.N), s.log().Count) {
			if e.Removed {
				s.dropStub(e.N)
			}
		}
	}
}

// untracedSpans returns, if any of the messages is from format 1, its own events
// and all events of that time that are made from messages.
func (s *State) untracedSpans(messages []Erased) []Span {
	old, upgraded := read[untraced](s, untracedKey)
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
	all := stretch{before: Place{Seq: old.Events + 1}}
	return append(all.spans(messageEvents, own), all.spans(derivedEvents, nil)...)
}

// NoteOfFormat1 returns the note of an event that format 1 left in an outbox.
func NoteOfFormat1(e events.Event) Note {
	switch e.Type {
	case events.RecordDeleted:
		return Note{Erasure: &Erasure{All: true}}
	case events.MessageRemoved, events.MessageRedacted:
		removed, _ := events.DataOf[events.Ref](e) // Echo wrote it
		return Note{Erasure: &Erasure{Messages: []Erased{{ID: removed.ID}}}}
	}
	return Note{}
}
