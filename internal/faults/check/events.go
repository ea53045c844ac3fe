package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// numbering demands events from 1 to the record's latest, each once and in order.
func (c *checker) numbering() {
	if c.erasedBefore > 0 && c.Secret == "" {
		c.fail(NothingLost, "event %d announces an erasure that nobody asked for", c.erasedBefore)
	}
	for name, list := range map[string][]events.Event{"followed": c.Followed, "replayed": c.Replayed} {
		var last uint64
		seen := map[uint64]bool{}
		for _, e := range list {
			switch {
			case seen[e.Seq]:
				c.fail(Once, "event %d (%s) was %s twice", e.Seq, e.Type, name)
			case e.Seq < last:
				c.fail(Order, "event %d (%s) was %s after event %d", e.Seq, e.Type, name, last)
			case e.Seq > last+1 && e.Seq > c.erasedBefore:
				c.fail(NothingLost, "events %d to %d were not %s", last+1, e.Seq-1, name)
			}
			seen[e.Seq], last = true, max(last, e.Seq)
		}
		if last != c.Final.Record.Seq {
			c.fail(NothingLost, "the %s events end at %d, and the record's at %d", name, last, c.Final.Record.Seq)
		}
	}
	if c.erasedBefore == 0 && jsonOf(c.Followed) != jsonOf(c.Replayed) {
		c.fail(NothingLost, "a replay does not give the events that were followed")
	}
	// A plain subscriber misses what comes while it is away, but hears nothing twice.
	for i := 1; i < len(c.Heard); i++ {
		if c.Heard[i] <= c.Heard[i-1] {
			c.fail(Once, "a plain subscriber heard event %d after event %d", c.Heard[i], c.Heard[i-1])
		}
	}
}

// effects has the event by which each type of command shows that it was taken.
var effects = map[string]string{
	events.CommandConfigure: events.RecordConfigured,
	events.CommandPin:       events.MessagePinned,
	events.CommandUnpin:     events.MessageUnpinned,
	events.CommandRestore:   events.MessageRestored,
	events.CommandRemove:    events.MessageRemoved,
	events.CommandRewind:    events.RecordRewound,
	events.CommandCancel:    events.CancelAccepted,
	events.CommandAnswer:    events.ElicitationClosed,
}

// commands demands each command's effect once and in order, and an event for each
// one that has none.
func (c *checker) commands() {
	var want, got []string
	type span struct{ least, most int }
	idle, taken := map[string]span{}, map[string]bool{}
	for _, s := range c.sent {
		key, first := events.MessageDuplicate+" "+s.Command.ID, 0
		if s.Rejected != "" {
			key = events.CommandRejected + " " + s.Command.ID + " " + s.Rejected
		} else if !taken[s.Command.ID] {
			taken[s.Command.ID], first = true, 1
			want = append(want, c.effectsOf(s.Command)...)
		}
		idle[key] = span{idle[key].least + 1 - first, idle[key].most + 1 - first + s.Unsure}
	}
	for _, s := range c.Sent[:len(c.Sent)-len(c.sent)] {
		if s.Command.Type == events.CommandDelete {
			idle[events.MessageDuplicate+" "+s.Command.ID] = span{0, s.Unsure}
		}
	}

	counts := map[string]int{}
	for _, e := range c.seen {
		switch d := dataOf(e); e.Type {
		case events.MessageDuplicate, events.CommandRejected:
			counts[strings.TrimSpace(e.Type+" "+d.ID+" "+d.Code)]++
		case events.MessageAccepted:
			if slices.Contains(c.kept, d.ID) {
				got = append(got, e.Type+" "+d.ID)
			}
		case events.MessageRemoved, events.MessagePinned, events.MessageUnpinned, events.MessageRestored, events.RecordRewound:
			if _, ours := c.originals[d.ID]; ours {
				got = append(got, e.Type+" "+d.ID)
			}
		case events.RecordConfigured, events.CancelAccepted:
			got = append(got, e.Type+" ")
		case events.ElicitationClosed:
			if d.Outcome == events.OutcomeAccepted {
				got = append(got, e.Type+" "+d.ID)
			}
		}
	}
	if how := differ(got, want); how != "" {
		c.fail(byLength(len(got), len(want)), "the commands' effects: %s", how)
	}
	for key, allowed := range idle {
		if counts[key] < allowed.least {
			c.fail(NothingLost, "%s came %d times; want at least %d", key, counts[key], allowed.least)
		}
	}
	for key, count := range counts {
		if count > idle[key].most {
			c.fail(Once, "%s came %d times; want at most %d", key, count, idle[key].most)
		}
	}
}

func (c *checker) effectsOf(command events.Command) (want []string) {
	if kind, ok := effects[command.Type]; ok {
		return []string{kind + " " + cmp.Or(command.Target, command.Elicitation)}
	}
	for _, m := range messagesOf(command) {
		if slices.Contains(c.kept, m.ID) {
			want = append(want, events.MessageAccepted+" "+m.ID)
		}
	}
	return want
}

// byLength names the promise that a wrong list of this length breaks.
func byLength(got, want int) Promise {
	switch {
	case got < want:
		return NothingLost
	case got > want:
		return Once
	}
	return Order
}

// stages demands that messages are numbered, judged and settled in order, and that
// no stage does its work twice.
func (c *checker) stages() {
	positions, verdicts, done := map[string]int{}, map[string]string{}, map[string]bool{}
	var accepted, judged, settled int
	for _, e := range c.seen {
		switch d := dataOf(e); e.Type {
		case events.MessageAccepted:
			if d.N <= accepted || (c.whole && d.N != accepted+1) {
				c.fail(Order, "message %s has position %d, after %d", d.ID, d.N, accepted)
			}
			positions[d.ID], accepted = d.N, d.N
		case events.MessageIncluded, events.MessageExcluded:
			verdict := e.Type + " " + d.Reason
			if verdicts[d.ID] == verdict && !done["control "+d.ID] {
				c.fail(Once, "event %d repeats the verdict on %s", e.Seq, d.ID)
			} else if verdicts[d.ID] == "" && c.whole {
				if positions[d.ID] != judged+1 {
					c.fail(Order, "event %d is the first verdict on position %d, after position %d", e.Seq, positions[d.ID], judged)
				}
				judged = positions[d.ID]
			}
			verdicts[d.ID] = verdict
		case events.MessagePinned, events.MessageRestored, events.MessageUnpinned:
			done["control "+d.ID] = true
		case events.RecordRewound: // which may bring back what was archived or evicted
			for id := range positions {
				done["control "+id] = true
			}
		case events.MessageArchived, events.MessageEvicted, events.ContextCompacted:
			key := e.Type + " " + string(e.Data) // a compaction may shorten a stub
			if done[key] && !done["control "+d.ID] && c.whole {
				c.fail(Once, "event %d is the second %s", e.Seq, key)
			}
			done[key] = true
		case events.RecordSettled:
			if d.Through < settled || (c.whole && d.Through > judged) {
				c.fail(Order, "event %d settles through %d, with %d settled and %d judged", e.Seq, d.Through, settled, judged)
			}
			settled = d.Through
		}
	}
	if settled != c.Final.Record.Messages {
		c.fail(NothingLost, "events settle %d of %d messages", settled, c.Final.Record.Messages)
	}
	for _, m := range c.Final.Messages {
		excluded := strings.HasPrefix(verdicts[m.ID], events.MessageExcluded)
		agrees := excluded == (m.Status == events.StatusExcluded) || m.Status == events.StatusRewound
		if c.whole && (positions[m.ID] != m.N || !agrees || (verdicts[m.ID] == "" && m.Status != events.StatusRewound)) {
			c.fail(NothingLost, "%s is read as %s at %d, and events say %q at %d", m.ID, m.Status, m.N, verdicts[m.ID], positions[m.ID])
			break
		}
	}
}

// blocking demands that a held call or command delayed no other record.
func (c *checker) blocking() {
	if c.Released.IsZero() || len(c.Followed) == 0 {
		return
	}
	if !c.Held && c.Followed[len(c.Followed)-1].Time.After(c.Released) {
		c.fail(NoBlocking, "it waited for another record")
	}
}

// runs demands one end for each request, and an account of each side effect.
func (c *checker) runs() {
	ends, steps, started := map[string]int{}, map[string]bool{}, map[string]bool{}
	for _, e := range c.seen {
		d := dataOf(e)
		switch e.Type {
		case events.RunFinished, events.RunFailed:
			ends[d.Message]++
		case events.RunStarted, events.ToolStarted, events.ToolFinished:
			step := e.Type + " " + d.Run + " " + d.Call
			if steps[step] {
				c.fail(NoRepeat, "event %d repeats %s", e.Seq, step)
			}
			steps[step], started[d.Arguments.Order] = true, true
		}
		if e.Type == events.ToolFinished && d.Name == c.Tool && d.Outcome == events.OutcomeOK && c.whole && c.Effects[d.Arguments.Order] == 0 {
			c.fail(NothingLost, "event %d says that %s ran for %q, and it did not", e.Seq, c.Tool, d.Arguments.Order)
		}
		if e.Type == events.RunFailed && !strings.Contains(d.Error, c.Outage) {
			c.fail(ValidContext, "a run failed, and not by an outage of the model: %s: %s", d.Code, d.Error)
		}
	}
	for _, id := range c.kept {
		m := c.originals[id]
		if m.Reply && ends[id] != 1 {
			c.fail(byLength(ends[id], 1), "the run for %s ended %d times", id, ends[id])
		}
		for word := range strings.FieldsSeq(m.Text) {
			if m.Reply && c.Effects[word] > 0 && !started[word] {
				c.fail(NoRepeat, "%s ran for %s, and no event says so", c.Tool, word)
			}
		}
	}
}
