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

// TrailKey names a message's trail. It counts on past a delete, since events from
// before the delete may yet be published.
func TrailKey(base, n int) string { return "t:" + strconv.Itoa(base+n) }

// LostKey is the trail of the events whose commits the store has lost.
const LostKey = "t:lost"

// A Sign in upper case opens a stretch of events, and the same in lower case closes
// it before its event.
type Sign string

// The signs of a trail.
const (
	SignText    Sign = "m" // this one event has the text
	SignErased  Sign = "e" // closes every stretch
	SignLabel   Sign = "L"
	SignSummary Sign = "S"
	SignRun     Sign = "R"
	SignLost    Sign = "X"
)

// End returns the sign that closes this one's stretch.
func (s Sign) End() Sign { return Sign(strings.ToLower(string(s))) }

func (s Sign) opens() bool { return s != s.End() }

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
	trails.Add(Note{Signs: map[string]Sign{LostKey: SignLost}}, first)
	trails.Add(Note{Signs: map[string]Sign{LostKey: SignLost.End()}}, Place{last.Seq + 1, last.Offset + 1})
	return trails
}

// Sign puts a sign for each of these messages on the latest event. An event that holds
// a message's text, or anything made from it, must be signed, or no erasure will find it.
func (tx Tx) Sign(sign Sign, positions ...int) {
	emitted := tx.state.change.Events
	for _, n := range positions {
		note := &emitted[len(emitted)-1].Note
		if note.Signs == nil {
			note.Signs = map[string]Sign{}
		}
		note.Signs[TrailKey(tx.log.Base, n)] += sign
	}
}

// A Stretch is the events from one place up to another, which is zero if the
// stretch is open.
type Stretch struct {
	Sign         Sign
	From, Before Place
}

// Trail reads a trail, oldest first.
func (r Reader) Trail(key string) []Stretch {
	r.Prefetch([]string{key})
	var all []Stretch
	open := map[Sign]int{}
	for word := range strings.FieldsSeq(r.state.Stored(key)) {
		var at Place
		sign := Sign(word[:1])
		if _, err := fmt.Sscanf(word[1:], "%d@%d", &at.Seq, &at.Offset); err != nil {
			r.state.fail(fmt.Errorf("record %s: field %s: %w", r.Record(), key, err))
		}
		for opened, i := range open {
			if sign == SignErased || sign == opened.End() {
				all[i].Before = at
				delete(open, opened)
			}
		}
		_, isOpen := open[sign]
		switch {
		case sign == SignText:
			all = append(all, Stretch{sign, at, Place{Seq: at.Seq + 1}})
		case sign.opens() && !isOpen:
			open[sign] = len(all)
			all = append(all, Stretch{Sign: sign, From: at})
		}
	}
	return all
}
