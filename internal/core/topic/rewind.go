package topic

import (
	"slices"

	"github.com/echo/echo/internal/core"
)

// rewind takes the topics back to where they stood before a message.
func (f *fold) rewind(c core.Control) {
	t := f.Topic
	before, labelled := t.Current(), slices.Clone(t.Current().Sources())
	f.undoShifts(c.N)
	if t.Anchor != nil && t.Anchor.Since >= c.N {
		t.Anchor, t.Away, t.Shift = nil, nil, 0
	}
	held := slices.Clone(t.Seeds)
	for _, topic := range t.Topics() {
		held = append(held, topic.Messages...)
	}
	for _, e := range f.Messages.Entries(held) {
		if e.N >= c.N || e.Removed { // a topic that has come back may hold a removed one
			t.Forget(e.N)
		}
	}

	current := t.Current()
	if current != before || (current != nil && current.LabelErased) {
		t.Cleared = append(t.Cleared, labelled...)
	}
	if current == nil {
		t.Opening = min(t.Opening, len(f.dialogue(0, c.N, f.algorithm.N)))
		if before != nil { // so that the next message can be the anchor
			t.Opening = min(t.Opening, f.algorithm.N-1)
		}
		t.Recent, t.InStrayTurn = nil, false
		return
	}
	current.LabelErased = current.LabelErased || current != before // so that it is announced
	f.rememberAgain(current.Since, c.N)
	t.InStrayTurn = slices.Contains(t.Recent, core.NewRecent(c.User, true))
	f.relabel()
}

// undoShifts goes back to the topic that was current before a position.
func (f *fold) undoShifts(from int) {
	t := f.Topic
	for t.Shift != 0 && f.Err() == nil {
		shift := f.Verdicts.Need(t.Shift).Shift
		if shift == nil || shift.Since < from {
			return
		}
		t.Shift, t.Away = shift.Earlier, nil
		if len(shift.Left) > 0 {
			t.Away = &core.Topic{Since: shift.Left[0], Messages: shift.Left, LabelErased: true}
		}
	}
}

// rememberAgain fills Recent with the last messages before a position.
func (f *fold) rememberAgain(since, before int) {
	t := f.Topic
	if t.Shift != 0 && f.Err() == nil {
		since = f.Verdicts.Need(t.Shift).Shift.Since
	}
	positions := f.dialogue(since, before, f.recentLimit())
	f.Prefetch(f.Verdicts.Keys(positions...))
	t.Recent = nil
	for _, n := range positions {
		t.Recent = append(t.Recent, core.NewRecent(n, f.Verdicts.Need(n).OffTopic))
	}
}

// farthestBack bounds the search for dialogue among tool traffic.
const farthestBack = 1024

// dialogue returns, oldest first, up to so many of the last messages between two positions that
// bear on the topic.
func (f *fold) dialogue(from, before, most int) (positions []int) {
	n := before
	for seen := 0; len(positions) < most && seen < farthestBack && f.Err() == nil; seen++ {
		if seen%core.Batch == 0 {
			f.Prefetch(f.Messages.Keys(core.Range(max(1, n-core.Batch), n-1)...))
		}
		n = f.Messages.Latest(n-1, f.Topic.Controls)
		if n == 0 || n < from {
			break
		}
		if hasASay(f.Messages.Entry(n)) {
			positions = append(positions, n)
		}
	}
	slices.Reverse(positions)
	return positions
}
