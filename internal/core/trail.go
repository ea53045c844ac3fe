package core

import (
	"fmt"
	"strconv"
	"strings"
)

// A message's trail says which events hold its text, or text that was made from
// it, so that an erasure has nothing to search for.
//
// A rule cannot know where its event will land. So it puts signs on the event, and
// whoever publishes the event appends each sign to its trail, with the place, in
// the same write that takes the event out of the outbox. An erasure waits in that
// outbox behind all earlier events, and so finds its trails complete.
//
//	m7@130 L8@131 S40@212 l52@260 s77@301
//
// This message is in event 7, in the label of events 8 to 51, and in the summary of
// events 40 to 76.

// trailKey names a message's trail. It counts on past a delete, since events from
// before the delete may yet be published.
func trailKey(base, n int) string { return "t:" + strconv.Itoa(base+n) }

// lostKey is the trail of the events whose commits the store has lost.
const lostKey = "t:lost"

// A sign in upper case opens a stretch of events, and the same in lower case closes
// it before its event.
const (
	signText    = "m" // this one event has the text
	signErased  = "e" // closes every stretch
	signLabel   = "L"
	signSummary = "S"
	signRun     = "R"
	signLost    = "X"
)

func closing(sign string) string { return strings.ToLower(sign) }

// A Place is where an event is.
type Place struct {
	// Seq is its number in the record.
	Seq uint64
	// Offset is its number in the stream of all records' events, 0 if unknown. A
	// stream may be restored or made anew, so this is a hint, and Seq decides.
	Offset uint64
}

// Trails are texts to append to a record's fields.
type Trails map[string]string

// Add notes the signs of an event that was published at a place.
func (t Trails) Add(note Note, at Place) {
	for key, signs := range note.Signs {
		for _, sign := range signs {
			t[key] += fmt.Sprintf("%c%d@%d ", sign, at.Seq, at.Offset)
		}
	}
}

// LostTrails notes that the events from first to last tell of lost commits.
func LostTrails(first, last Place) Trails {
	trails := Trails{}
	trails.Add(Note{Signs: map[string]string{lostKey: signLost}}, first)
	trails.Add(Note{Signs: map[string]string{lostKey: closing(signLost)}}, Place{last.Seq + 1, last.Offset + 1})
	return trails
}

// sign puts a sign for each of these messages on the latest event.
func (s *State) sign(sign string, positions ...int) {
	note := &s.change.Events[len(s.change.Events)-1].Note
	for _, n := range positions {
		if note.Signs == nil {
			note.Signs = map[string]string{}
		}
		note.Signs[trailKey(s.log().Base, n)] += sign
	}
}

// A stretch is the events from one place up to another, which is zero if the
// stretch is open.
type stretch struct {
	sign         string
	from, before Place
}

// stretches reads a trail, oldest first.
func (s *State) stretches(key string) []stretch {
	s.fetch(key)
	var all []stretch
	open := map[string]int{}
	for word := range strings.FieldsSeq(s.Stored(key)) {
		var at Place
		sign := word[:1]
		if _, err := fmt.Sscanf(word[1:], "%d@%d", &at.Seq, &at.Offset); err != nil {
			s.fail(fmt.Errorf("record %s: field %s: %w", s.Record, key, err))
		}
		for opened, i := range open {
			if sign == signErased || sign == closing(opened) {
				all[i].before = at
				delete(open, opened)
			}
		}
		_, isOpen := open[sign]
		switch {
		case sign == signText:
			all = append(all, stretch{sign, at, Place{Seq: at.Seq + 1}})
		case sign != closing(sign) && !isOpen:
			open[sign] = len(all)
			all = append(all, stretch{sign: sign, from: at})
		}
	}
	return all
}
