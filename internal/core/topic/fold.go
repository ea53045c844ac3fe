// Package topic has the topic stage's rules. They fold the log into topics, verdicts and
// decisions. The fold takes one item at a time, and looks at nothing that came later, so
// its result does not depend on where a batch ends.
package topic

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// fold is one call of Fold.
type fold struct {
	*core.TopicTx
	judge Judge
	// algorithm is that of the head's settings.
	algorithm events.Algorithm
}

// Fold takes up to core.Batch items of the log, and says whether more are waiting.
func Fold(tx *core.TopicTx, judge Judge) (more bool) {
	f, t := &fold{TopicTx: tx, judge: judge}, tx.Topic
	if !f.pending() {
		return false
	}
	f.algorithm, _ = events.ParseAlgorithm(t.Settings.Topic) // none until the first control
	f.Prefetch(f.needs(tx.Log.Count))
	if slices.ContainsFunc(t.Topics(), func(topic *core.Topic) bool { return topic.LabelErased }) {
		f.banded(f.relabel) // messages may come before the control, and no judge can weigh an empty topic
	}
	before := *t
	for taken := 0; taken < core.Batch && f.pending() && tx.Err() == nil; taken++ {
		f.banded(f.takeNext)
	}

	// Items are written once, but a store that has gone back in time lacks the latest,
	// or has others in their place.
	if t.Cursor > before.Cursor {
		tx.Expect(tx.Messages.Keys(t.Cursor))
	}
	if t.Controls > before.Controls {
		tx.Expect(tx.Controls.Keys(t.Controls))
	}
	f.Foresee(f.needs(max(tx.Log.Count, t.Cursor+core.Ahead)))
	tx.Wake(core.PartWindow)
	if len(tx.Agent.Queue) > 0 {
		tx.Wake(core.PartAgent) // a request may wait for its verdict
	}
	return f.pending()
}

func (f *fold) pending() bool {
	return f.Topic.Cursor < f.Log.Count || f.Topic.Controls < f.Log.Controls
}

// needs returns the fields of the items that arrive up to a position, and of the messages that a Case shows.
func (f *fold) needs(through int) []string {
	t, log := f.Topic, f.Log
	positions := append(core.Range(t.Cursor+1, min(through, t.Cursor+core.Batch)), t.Seeds...)
	for _, recent := range t.Recent {
		positions = append(positions, recent.N())
	}
	for _, topic := range t.Topics() {
		positions = append(positions, topic.Messages...)
	}
	slices.Sort(positions)
	var turn []string
	if log.User > 0 && log.User <= t.Cursor {
		turn = f.Verdicts.Keys(log.User)
	}
	controls := core.Range(t.Controls+1, min(log.Controls, t.Controls+core.Batch))
	return slices.Concat(f.Messages.Keys(slices.Compact(positions)...), turn, f.Controls.Keys(controls...))
}

func (f *fold) takeNext() {
	t := f.Topic
	if t.Controls < f.Log.Controls {
		if c := f.Controls.Need(t.Controls + 1); c.After <= t.Cursor {
			t.Controls++
			f.takeControl(c)
			return
		}
	}
	f.takeMessage(f.Messages.Entry(t.Cursor + 1))
	t.Cursor++
}

func (f *fold) takeControl(c core.Control) {
	decision := core.Decision{Control: c}
	switch c.Kind {
	case events.CommandConfigure:
		f.Topic.Settings = *c.Settings
		f.algorithm, _ = events.ParseAlgorithm(c.Settings.Topic) // ingest has checked it
		if f.topicsAreOff() {
			f.clearTopic()
		}
	case events.CommandRemove:
		f.relabel()
	case events.CommandRewind:
		f.rewind(c)
	case events.CommandPin, events.CommandUnpin:
		for _, e := range f.Messages.Remaining(f.Messages.Entry(c.N), f.Topic.Cursor, f.Topic.Controls) {
			v := f.Verdicts.Need(e.N)
			v.Pinned = c.Kind == events.CommandPin
			f.revise(e, v, Credit{})
			decision.OffTopic = v.OffTopic
		}
	}
	f.decide(decision)
}

// decide passes a decision on to the archive stage.
func (f *fold) decide(d core.Decision) {
	f.Topic.Decisions++
	d.After = f.Topic.Cursor
	f.Decisions.Put(f.Topic.Decisions, d)
}

// emit is Emit, and ends the stretch of events that carry a cleared label.
func (f *fold) emit(kind string, data any) {
	f.Emit(kind, data)
	f.Sign(core.SignLabel.End(), f.Topic.Cleared...)
	f.Topic.Cleared = nil
}

func (f *fold) topicsAreOff() bool { return f.algorithm.Kind == "" }

// topicCanChange says that the topic follows the talk.
func (f *fold) topicCanChange() bool { return f.algorithm.Kind == "ATE" }
