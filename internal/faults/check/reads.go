package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

func (c *checker) atRest() {
	if r := c.Final.Record; r.Settled != r.Messages || r.Run != nil || len(r.Elicitations) > 0 {
		c.fail(NothingLost, "%d of %d messages are settled, with the run %v and %d open questions", r.Settled, r.Messages, r.Run, len(r.Elicitations))
	}
}

// reads demands each message once, in order, as it was sent, and at rest.
func (c *checker) reads() {
	c.atRest()
	replies := slices.ContainsFunc(c.sent, func(s Sent) bool { return s.Command.Reply })
	var ids []string
	for _, m := range c.Final.Messages {
		original, ours := c.originals[m.ID]
		switch {
		case ours:
			ids = append(ids, m.ID)
			if c.rewound[m.ID] != (m.Status == events.StatusRewound) {
				c.fail(NothingLost, "%s is read as %s, and a rewind took it: %v", m.ID, m.Status, c.rewound[m.ID])
			}
			if got, want := content(m), content(events.Stored{Author: original.Author, Message: original}); got != want {
				c.fail(NothingLost, "%s is read as %.300s; it was sent as %.300s", m.ID, got, want)
			}
		case !replies || m.Role == events.RoleUser:
			c.fail(Once, "%s is read, and was never sent", m.ID)
		}
		if m.ArchiveID != "" && content(c.Final.Recalled[m.ArchiveID]) != content(m) {
			c.fail(NothingLost, "archive %s is not the original of %s", m.ArchiveID, m.ID)
		}
	}
	if how := differ(ids, c.kept); how != "" {
		c.fail(byLength(len(ids), len(c.kept)), "the messages: %s", how)
	}
}

func content(m events.Stored) string {
	return jsonOf(events.Message{
		Role: cmp.Or(m.Role, events.RoleUser), Author: m.Author, Text: m.Text, Metadata: m.Metadata,
		ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID, Name: m.Name,
	})
}

// library demands the verdicts and the window of a run without faults or batches.
func (c *checker) library() {
	if c.Library == nil {
		return
	}
	got, want := Outcome{c.Followed, c.Final}.views(), c.Library.views()
	for name := range want {
		if how := differ(got[name], want[name]); how != "" {
			c.fail(Order, "the %s differ from the library's: %s", name, how)
		}
	}
}

// views returns the parts of an outcome that no timing may change.
func (o Outcome) views() map[string][]string {
	r := o.Final.Record
	views := map[string][]string{"topic and summary": {r.Topic, r.Anchor, r.Summary, jsonOf(r.Options), jsonOf(r.Tokens)}}
	add := func(name, item string) { views[name] = append(views[name], item) }
	for _, e := range o.Events {
		switch e.Type {
		case events.MessageIncluded, events.MessageExcluded, events.TopicSet, events.TopicChanged:
			add("verdicts", e.Type+" "+string(e.Data))
		case events.MessageArchived, events.MessageEvicted, events.ContextCompacted:
			add("stubs and evictions", e.Type+" "+string(e.Data))
		}
	}
	add("stubs and evictions", "the end")
	for _, m := range o.Final.Messages {
		add("messages", jsonOf([]any{m.ID, m.N, m.Status, m.Reason, m.Pinned, m.ArchiveID, m.Stub, m.Tokens}))
	}
	for _, m := range o.Final.Context.Messages {
		add("contexts", jsonOf(m))
	}
	return views
}

// failures demands that the model's errors went nowhere but into run.failed.
func (c *checker) failures() {
	for _, e := range c.Followed {
		if e.Type != events.RunFailed && strings.Contains(string(e.Data), c.Outage) {
			c.fail(NotContent, "event %d (%s) has the model's error: %.300s", e.Seq, e.Type, e.Data)
		}
		if d := dataOf(e); e.Type == events.MessageArchived && strings.HasPrefix(strings.TrimLeft(d.Text, ". "), "(Archived ") {
			c.fail(NotContent, "the stub of %s says nothing", d.ID)
		}
	}
	if strings.Contains(jsonOf(c.Final)+jsonOf(c.Samples), c.Outage) {
		c.fail(NotContent, "a read has the model's error")
	}
}

// erasure demands that the secret is in no read, no replay and no later event.
func (c *checker) erasure() {
	if c.Secret == "" {
		return
	}
	has := func(value any) bool { return strings.Contains(strings.ToLower(jsonOf(value)), c.Secret) }
	reads := map[string]any{"record": c.Final.Record, "messages": c.Final.Messages, "context": c.Final.Context, "archive": c.Final.Recalled}
	for name, read := range c.Final.Others {
		reads[name] = read
	}
	for name, read := range reads {
		if has(read) {
			c.fail(Erasure, "the read %q has the text", name)
		}
	}
	for _, e := range c.Replayed {
		if has(e) {
			c.fail(Erasure, "a replay has the text in event %d (%s)", e.Seq, e.Type)
		}
	}
	for _, e := range c.Followed {
		if e.Seq > c.erasedBefore && has(e) {
			c.fail(Erasure, "event %d (%s) has the text, after the erasure at %d", e.Seq, e.Type, c.erasedBefore)
		}
	}
}
