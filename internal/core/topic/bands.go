package topic

import (
	"slices"

	"github.com/echo/echo/internal/core"
)

// A standing is what the record's bands show of the head.
type standing struct {
	since           int
	current, anchor string
}

func (f *fold) standing() standing {
	t := f.Topic
	s := standing{current: t.Current().LabelOrNone(), anchor: t.Anchor.LabelOrNone()}
	if t.Current() != nil {
		s.since = t.Current().Since
	}
	return s
}

// banded takes a step of the fold, and brings the bands up to what that has done to the topics.
func (f *fold) banded(step func()) {
	t, was, cursor := f.Topic, f.standing(), f.Topic.Cursor
	step()
	is := f.standing()
	if is == was {
		return
	}
	bands := f.Bands()
	if is.since != was.since {
		start := is.since // of a new topic
		switch {
		case t.Cursor == cursor: // a control has ended a topic, or brought an earlier one back
			start = cursor + 1
		case t.Shift == t.Cursor:
			start = f.Verdicts.Need(t.Cursor).Shift.Since
		}
		bands = slices.DeleteFunc(bands, func(b core.Band) bool { return b.N >= start })
		bands = append(bands, core.BandOf(t.Current(), start))
	}
	for i, band := range bands {
		for _, topic := range t.Topics() {
			if band.Since == topic.Since {
				bands[i] = core.BandOf(topic, band.N)
			}
		}
	}
	f.SetBands(bands)
}
