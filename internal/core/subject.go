package core

import (
	"slices"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// labelBytes bounds a label, which every verdict repeats.
const labelBytes = 200

// open takes a counted message while there is no topic, and returns the reason
// for including it.
func (f topicFold) open(e *entry) string {
	t := f.head
	late := t.Opening >= f.algorithm.N && len(t.Seeds) == 0
	if late && f.algorithm.Kind != "ATE" {
		return events.ReasonNoTopic
	}
	if !late {
		t.Opening++
	}
	if f.oracle.HasSubject(e.Gist) {
		t.Seeds = append(t.Seeds, e.N)
	}
	if t.Opening >= f.algorithm.N && len(t.Seeds) > 0 {
		t.Anchor, t.Recent, t.Seeds = f.newSubject(t.Seeds), slices.Clone(t.Seeds), nil
		f.announceTopic()
	} else if late {
		return events.ReasonNoTopic
	}
	return events.ReasonAnchor
}

// announceTopic publishes the current label, which every verdict then repeats.
func (f topicFold) announceTopic() {
	f.emit(events.TopicSet, f.describe(f.head.current()))
	f.sign(signLabel, f.head.current().sources()...)
}

func (f topicFold) clearTopic() {
	t := f.head
	t.Cleared = append(t.Cleared, t.current().sources()...)
	t.Opening, t.Seeds, t.Anchor, t.Away, t.Recent, t.Astray = 0, nil, nil, nil, nil, false
}

func (f topicFold) newSubject(positions []int) *subject {
	s := &subject{Since: positions[0], Lines: slices.Clone(positions)}
	f.name(s)
	return s
}

func (f topicFold) name(s *subject) {
	s.Named, s.Erased = len(s.Lines), false
	s.Label = tokenizer.ClipBytes(f.oracle.Label(f.lines(s.Lines), f.algorithm.Strict), labelBytes)
}

func (f topicFold) describe(s *subject) events.Topic {
	topic := events.Topic{Topic: s.Label}
	for _, e := range f.entriesAt(s.sources()) {
		topic.From = append(topic.From, e.ID)
	}
	return topic
}

// relabel names again the subjects whose label was erased. If nothing is left
// of one, the topic is found afresh from the next messages.
func (f topicFold) relabel() {
	t := f.head
	if t.Anchor != nil && len(t.Anchor.Lines) == 0 {
		t.Anchor, t.Away = t.Away, nil
	}
	if t.current() == nil && t.Opening < f.algorithm.N {
		return
	}
	if t.Away != nil && len(t.Away.Lines) == 0 {
		t.Away, t.Recent = nil, nil
		t.Anchor.Erased = true
	}
	if t.Anchor == nil || len(t.Anchor.Lines) == 0 {
		f.clearTopic()
		return
	}
	for _, s := range []*subject{t.Anchor, t.Away} {
		if s.erased() {
			if f.name(s); s == t.current() {
				f.announceTopic()
			}
		}
	}
}

// lines reads positions that are negated for strays.
func (f topicFold) lines(positions []int) []Line {
	lines := make([]Line, len(positions))
	for i, n := range positions {
		lines[i] = f.entry(max(n, -n)).line()
		lines[i].Stray = n < 0
	}
	return lines
}

func (f topicFold) question(e *entry) Question {
	t := f.head
	view := func(s *subject) Subject { return Subject{Since: s.Since, Label: s.Label, Lines: f.lines(s.Lines)} }
	q := Question{
		Strict: f.algorithm.Strict, Sensitivity: t.Settings.Sensitivity,
		Anchor: view(t.Anchor), Recent: f.lines(t.Recent), Message: e.line(),
	}
	if q.Topic = q.Anchor; t.Away != nil {
		q.Topic = view(t.Away)
	}
	if f.algorithm.Kind == "ATE" {
		q.ShiftAfter = t.Settings.ShiftAfter
	}
	return q
}

func (f topicFold) remember(n int, stray bool) {
	t := f.head
	if current := t.current(); stray {
		n = -n
	} else if len(current.Lines) < subjectLines {
		current.Lines = append(current.Lines, n)
	}
	t.Recent = append(t.Recent, n)
	t.Recent = t.Recent[max(0, len(t.Recent)-max(recentLines, t.Settings.ShiftAfter+1)):]
}

// run returns the positions of the messages that make a new topic, ending in e,
// or nil if the topic stays. A run never takes the topic's own first message.
func (f topicFold) run(opinion Opinion, e *entry) []int {
	t := f.head
	length := min(opinion.Run, len(t.Recent))
	if f.algorithm.Kind != "ATE" || length < t.Settings.ShiftAfter {
		return nil
	}
	var run []int
	for _, n := range t.Recent[len(t.Recent)-length+1:] {
		run = append(run, max(n, -n))
	}
	return append(run, e.N)
}

// shift makes a run the topic, and includes what was excluded since it began.
func (f topicFold) shift(run []int, returns bool, credit Credit) {
	t, left := f.head, f.head.current()
	previous := left.Label
	kept := slices.DeleteFunc(slices.Clone(left.Lines[left.Named:]), func(n int) bool { return n >= run[0] })
	left.Lines = append(left.Lines[:left.Named], kept...)
	if returns && t.Away != nil {
		t.Away = nil
	} else {
		t.Away = f.newSubject(run)
	}
	t.Recent, t.Astray = run, false

	change := f.describe(t.current())
	change.Previous, change.Since = previous, f.entry(run[0]).ID
	f.emit(events.TopicChanged, change)
	f.sign(signText+closing(signLabel), left.sources()...)
	f.sign(signLabel, t.current().sources()...)

	since := span(run[0], t.Cursor)
	f.fetch(append(keysOf(entryKey, since), keysOf(verdictKey, since)...)...)
	for _, e := range f.entriesAt(since) {
		if e.leader() >= run[0] {
			f.include(e, events.ReasonTopicChanged, credit)
		}
	}
}
