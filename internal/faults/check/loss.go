package check

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// A Loss is that of a record's commits, by a store that went back in time.
type Loss struct {
	// After is the last event whose commit was kept.
	After uint64
	// Published says that a later event had certainly reached the stream.
	Published bool
}

// resets demands a report of each loss that subscribers could have noticed, and of no other.
func (c *checker) resets() {
	var reported []events.Reset
	var deleted uint64
	for _, e := range c.Followed {
		switch e.Type {
		case events.RecordReset:
			lost, _ := events.DataOf[events.Reset](e) // what cannot be read reports nothing
			reported = append(reported, lost)
		case events.RecordDeleted:
			deleted = e.Seq
		}
	}
	if len(c.Losses) == 0 && len(reported) > 0 {
		c.fail(NothingLost, "events %+v are said to be lost, and the store lost none", reported[0])
	}
	for _, loss := range c.Losses {
		covers := func(r events.Reset) bool { return r.From <= loss.After+1 && loss.After < r.Through }
		if loss.Published && deleted <= loss.After && !slices.ContainsFunc(reported, covers) {
			c.fail(NothingLost, "the store lost the commits after event %d, and the resets are %+v", loss.After, reported)
		}
	}
}

// mended demands, of a record that has lost commits and was sent its commands again,
// each message once and at rest. The agent was not asked again.
func (c *checker) mended() {
	c.atRest()
	counts := map[string]int{}
	for _, m := range c.Final.Messages {
		counts[m.ID]++
	}
	for _, id := range c.kept {
		if counts[id] > 1 || counts[id] == 0 && !c.originals[id].Reply {
			c.fail(byLength(counts[id], 1), "after a loss, %s is read %d times", id, counts[id])
		}
	}
	clear(c.originals) // a command that was to conflict with a lost message may have taken its id
}
