package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// keptRecalls is how many replies of a thread may have their prefaces put back, and
// keptRemovals how many removed messages it knows of.
const keptRecalls, keptRemovals = 128, 256

// A Thread is the conversation that the proxy has written into a record. The proxy knows a
// message by its index in the client's history, from 1, and by its link, a hash of it and all
// before it. So one equal link shows that a request and a record agree up to there.
type Thread struct {
	// Spans are the positions of its messages. What lies between them was rewound.
	Spans []Span `json:"spans,omitempty"`
	// Link is that of its last message.
	Link string `json:"link,omitempty"`
	// Recalls are the positions of its latest replies that have Rounds or Memories.
	Recalls []int `json:"recalls,omitempty"`
	// Removed are the positions of those that were removed last. A request still has their text,
	// which no recall may give.
	Removed []int             `json:"removed,omitempty"`
	Usage   events.ProxyUsage `json:"usage,omitzero"`
}

// A Span is so many consecutive positions.
type Span struct {
	From  int `json:"n"`
	Count int `json:"k"`
}

// Len counts the thread's messages.
func (t *Thread) Len() (count int) {
	for _, s := range t.Spans {
		count += s.Count
	}
	return count
}

// Position returns that of the message at an index, or 0 if there is none.
func (t *Thread) Position(index int) int {
	for _, s := range t.Spans {
		if index >= 1 && index <= s.Count {
			return s.From + index - 1
		}
		index -= s.Count
	}
	return 0
}

// Positions returns those of the first so many messages.
func (t *Thread) Positions(count int) []int {
	positions := make([]int, 0, count)
	for _, s := range t.Spans {
		for n := s.From; n < s.From+s.Count && len(positions) < count; n++ {
			positions = append(positions, n)
		}
	}
	return positions
}

// LinkAt returns the link of the message at an index, or "" if there is none.
func (t *Thread) LinkAt(m Messages, index int) string {
	switch n := t.Position(index); {
	case n == 0:
		return ""
	case index == t.Len():
		return t.Link
	default:
		return m.Entry(n).Link
	}
}

// Add makes a message that was just appended the thread's last.
func (t *Thread) Add(e Entry) {
	if end := len(t.Spans) - 1; end >= 0 && t.Spans[end].From+t.Spans[end].Count == e.N {
		t.Spans[end].Count++
	} else {
		t.Spans = append(t.Spans, Span{From: e.N, Count: 1})
	}
	t.Link = e.Link
	if len(e.Preface.Rounds)+len(e.Preface.Memories) > 0 {
		t.Recalls = last(append(t.Recalls, e.N), keptRecalls)
	}
}

// cut ends the thread before a position.
func (t *Thread) cut(m Messages, from int) {
	t.Spans = slices.DeleteFunc(t.Spans, func(s Span) bool { return s.From >= from })
	t.Recalls = slices.DeleteFunc(t.Recalls, func(n int) bool { return n >= from })
	t.Link = ""
	if len(t.Spans) > 0 {
		end := &t.Spans[len(t.Spans)-1]
		end.Count = min(end.Count, from-end.From)
		t.Link = m.Entry(end.From + end.Count - 1).Link
	}
}

// Beyond returns the first position of the conversation after the thread's first so many
// messages, or End. That may be a message which did not come through the proxy.
func (log *LogHead) Beyond(m Messages, count int) int {
	if next := log.Thread.Position(count + 1); next != 0 {
		return next
	}
	end := log.Thread.Position(count)
	if log.Count == end || m.Latest(log.Count, log.Controls) == end {
		return End
	}
	return end + 1
}
