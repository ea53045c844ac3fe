package topic

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// labelBytes bounds a label, which every verdict repeats.
const labelBytes = 200

// takeOpening takes a message while there is no topic, and returns the reason for
// including it.
func (f *fold) takeOpening(e core.Entry) string {
	t := f.Topic
	// The first messages may all have been greetings. A topic that can change is then
	// taken from the first message that is about something.
	late := t.Opening >= f.algorithm.N && len(t.Seeds) == 0
	if late && !f.topicCanChange() {
		return events.ReasonNoTopic
	}
	if !late {
		t.Opening++
	}
	if f.judge.HasTopic(e.Gist) {
		t.Seeds = append(t.Seeds, e.N)
	} else if late {
		return events.ReasonNoTopic
	}
	if t.Opening >= f.algorithm.N && len(t.Seeds) > 0 {
		t.Anchor, t.Recent = f.newTopic(t.Seeds), asRecent(t.Seeds)
		t.Seeds = nil
		f.announceTopic()
	}
	return events.ReasonAnchor
}

func asRecent(positions []int) []core.Recent {
	recent := make([]core.Recent, len(positions))
	for i, n := range positions {
		recent[i] = core.NewRecent(n, false)
	}
	return recent
}

// announceTopic publishes the current label, which every verdict then repeats.
func (f *fold) announceTopic() {
	current := f.Topic.Current()
	f.emit(events.TopicSet, f.describe(current))
	f.Sign(core.SignLabel, current.Sources()...)
}

func (f *fold) clearTopic() {
	t := f.Topic
	t.Cleared = append(t.Cleared, t.Current().Sources()...)
	t.Opening, t.Seeds = 0, nil
	t.Anchor, t.Away, t.Shift = nil, nil, 0
	t.Recent, t.InStrayTurn = nil, false
}

func (f *fold) newTopic(positions []int) *core.Topic {
	topic := &core.Topic{Since: positions[0], Messages: slices.Clone(positions)}
	f.label(topic)
	return topic
}

func (f *fold) label(topic *core.Topic) {
	topic.Named, topic.LabelErased = len(topic.Messages), false
	topic.Label = tokenizer.ClipBytes(f.judge.Label(f.lines(topic.Messages), f.algorithm.Strict), labelBytes)
}

func (f *fold) describe(topic *core.Topic) events.Topic {
	described := events.Topic{Topic: topic.Label}
	for _, e := range f.Messages.Entries(topic.Sources()) {
		described.From = append(described.From, e.ID)
	}
	return described
}

// relabel names again the topics whose label was erased. If nothing is left
// of one, the topic is found afresh from the next messages.
func (f *fold) relabel() {
	t := f.Topic
	emptied := func(topic *core.Topic) bool { return topic != nil && len(topic.Messages) == 0 }
	if emptied(t.Anchor) {
		t.Anchor, t.Away = t.Away, nil
	}
	if stillOpening := t.Current() == nil && t.Opening < f.algorithm.N; stillOpening {
		return
	}
	if emptied(t.Away) {
		t.Away, t.Recent = nil, nil
		t.Anchor.LabelErased = true // so that it is announced as the topic again
	}
	if t.Anchor == nil || emptied(t.Anchor) {
		f.clearTopic()
		return
	}
	for _, topic := range t.Topics() {
		if !topic.LabelErased {
			continue
		}
		f.label(topic)
		if topic == t.Current() {
			f.announceTopic()
		}
	}
}

func (f *fold) lines(positions []int) []core.Line {
	lines := make([]core.Line, len(positions))
	for i, n := range positions {
		lines[i] = f.Messages.Entry(n).Line()
	}
	return lines
}

func (f *fold) caseOf(e core.Entry) Case {
	t := f.Topic
	show := func(topic *core.Topic) Topic {
		return Topic{Since: topic.Since, Label: topic.Label, Lines: f.lines(topic.Messages)}
	}
	c := Case{Strict: f.algorithm.Strict, Sensitivity: t.Settings.Sensitivity, Anchor: show(t.Anchor), Message: e.Line()}
	c.Topic = c.Anchor
	if t.Away != nil {
		c.Topic = show(t.Away)
	}
	c.Recent = make([]core.Line, len(t.Recent))
	for i, recent := range t.Recent {
		c.Recent[i] = f.Messages.Entry(recent.N()).Line()
		c.Recent[i].Stray = recent.Stray()
	}
	if f.topicCanChange() {
		c.ShiftAfter = t.Settings.ShiftAfter
	}
	return c
}

// remember keeps a message for the cases to come.
func (f *fold) remember(n int, stray bool) {
	t := f.Topic
	if current := t.Current(); !stray && len(current.Messages) < topicLines {
		current.Messages = append(current.Messages, n)
	}
	t.Recent = append(t.Recent, core.NewRecent(n, stray))
	if excess := len(t.Recent) - f.recentLimit(); excess > 0 {
		t.Recent = t.Recent[excess:]
	}
}

func (f *fold) recentLimit() int { return max(recentLines, f.Topic.Settings.ShiftAfter+1) }

// streak returns the positions of the messages that make a new topic, ending in e,
// or nil if the topic stays. A streak never takes the topic's own first message.
func (f *fold) streak(opinion Opinion, e core.Entry) []int {
	t := f.Topic
	length := min(opinion.Streak, len(t.Recent))
	if !f.topicCanChange() || length < t.Settings.ShiftAfter {
		return nil
	}
	var streak []int
	for _, recent := range t.Recent[len(t.Recent)-length+1:] {
		streak = append(streak, recent.N())
	}
	return append(streak, e.N)
}

// shift makes a streak the topic, and includes what was excluded since it began.
func (f *fold) shift(streak []int, returns bool, credit Credit) *core.Shift {
	t, left, first := f.Topic, f.Topic.Current(), streak[0]
	unnamed := slices.DeleteFunc(slices.Clone(left.Messages[left.Named:]), func(n int) bool { return n >= first })
	left.Messages = append(left.Sources(), unnamed...)
	shift := &core.Shift{Since: first, Earlier: t.Shift}
	if left == t.Away {
		shift.Left = left.Messages
	}
	t.Shift = streak[len(streak)-1]
	if returns && t.Away != nil {
		t.Away = nil
	} else {
		t.Away = f.newTopic(streak)
	}
	t.Recent, t.InStrayTurn = asRecent(streak), false

	change := f.describe(t.Current())
	change.Previous, change.Since = left.Label, f.Messages.Entry(first).ID
	f.emit(events.TopicChanged, change)
	f.Sign(core.SignText, left.Sources()...)
	f.Sign(core.SignLabel.End(), left.Sources()...)
	f.Sign(core.SignLabel, t.Current().Sources()...)

	since := core.Range(first, t.Cursor)
	f.Prefetch(f.Messages.Keys(since...), f.Verdicts.Keys(since...))
	for _, e := range f.Messages.Entries(since) {
		if e.Leader() >= first {
			f.include(e, events.ReasonTopicChanged, credit)
		}
	}
	return shift
}
