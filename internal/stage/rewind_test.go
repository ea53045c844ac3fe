package stage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/echo/echo/pkg/events"
)

func TestWhatIsRewoundLeavesTheContextTheTopicAndTheSummary(t *testing.T) {
	t.Parallel()
	rewound := 0
	rapid.Check(t, func(t *rapid.T) {
		q := newInquiry(t)
		lacksRewound := func(shown string) {
			for _, m := range q.messages() {
				if m.Status == events.StatusRewound && strings.Contains(shown, wordOf(m.ID)) {
					t.Fatalf("the rewound %s is in %s", m.ID, shown)
				}
			}
		}
		q.schedule(t, drawCommands(t, "configure", "pin", "restore", "rewind", "rewind", "rewind")).play(func() {
			c, _ := q.reader.Context(ctx, "r", events.Query{Q: "Note"}) // it may be over the budget
			lacksRewound(string(must(events.Marshal(c))))
		})
		record := must(q.reader.Record(ctx, "r"))
		lacksRewound(record.Topic + record.Anchor + record.Summary)
		rewound += len(q.eventsOf(events.RecordRewound))
	})
	if rewound == 0 {
		t.Error("nothing was rewound")
	}
}

// Where no limit is near, a regenerated reply finds the very context that the first had.
func TestARewindGivesBackTheContextThatWas(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r, commands := newRig(), drawCommands(t, "configure")
		commands = slices.DeleteFunc(commands, func(c events.Command) bool { return c.Kind() != events.CommandMessage })
		r.configure(events.Options{Compaction: drawOptions(t).Compaction, Topic: "none", Capacity: new(0), MaxTokens: new(0), Archive: new(false)})
		shown := func() (lines []string) {
			r.settle()
			for _, m := range must(r.context()).Messages {
				lines = append(lines, fmt.Sprint(m.ID, m.Kind, m.Text, m.ToolCallID))
			}
			return lines
		}
		var before [][]string
		for _, c := range commands {
			before = append(before, shown())
			r.addMessage(c.Message)
		}
		for at := len(commands); at > 0; {
			at = rapid.IntRange(0, at-1).Draw(t, "back to")
			if err := r.send(events.Command{Type: events.CommandRewind, Target: commands[at].ID}); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(before[at], shown()); diff != "" {
				t.Fatalf("before %s: %s", commands[at].ID, diff)
			}
		}
	})
}

func TestARewindGivesTheSummaryBackWhatTheRewoundHadPushedOut(t *testing.T) {
	t.Parallel()
	for _, compaction := range []string{events.CompactionRolling, events.CompactionStepped} {
		r := newRig()
		r.configure(events.Options{Compaction: compaction, Topic: "none", MaxTokens: new(1000)})
		hasCode := func() bool { return strings.Contains(must(r.reader.Record(ctx, "r")).Summary, "GX7731") }
		r.add("The gate code is GX7731.")
		for range 150 {
			r.add("Yes, that is fine.")
		}
		r.addMessage(events.Message{ID: "cut", Text: "Now for the team."})
		for i := range 150 {
			name := fmt.Sprintf("%c%c", 'a'+i%26, 'a'+i/26)
			r.add(fmt.Sprintf("Never %sify the %sifier.", name, name))
		}
		if r.settle(); hasCode() {
			t.Fatalf("%s: nothing has pushed the code out", compaction)
		}
		_ = r.send(events.Command{Type: events.CommandRewind, Target: "cut"}) // the summary shows a refusal
		if r.settle(); !hasCode() {
			t.Errorf("%s: the summary is %q", compaction, must(r.reader.Record(ctx, "r")).Summary)
		}
	}
}

// What a rewind takes from the summary depends on whose its lines are, which must not depend on batches.
func TestNoScheduleChangesASummaryOfRepeatedSentences(t *testing.T) {
	t.Parallel()
	sentences := strings.Split("The ferry to Porto leaves at 9.|My code is GX7731.|I keep it until 6 May.|The fare is $247.|Never call me at work.|Try 707-963-1374.", "|")
	rapid.Check(t, func(t *rapid.T) {
		options := events.Options{Topic: "none", Capacity: new(2), MaxTokens: new(rapid.SampledFrom([]int{120, 200, 2000}).Draw(t, "budget"))}
		commands := []events.Command{{Type: events.CommandConfigure, Options: &options}}
		for i := range 60 {
			commands = append(commands, events.Command{Message: events.Message{ID: fmt.Sprint(i), Text: rapid.SampledFrom(sentences).Draw(t, "text")}})
			if rapid.IntRange(0, 7).Draw(t, "rewinds")%4 == 3 && i%3 == 2 {
				commands = append(commands, events.Command{Type: events.CommandRewind, Target: fmt.Sprint(max(0, i-rapid.IntRange(0, 6).Draw(t, "back")))})
			}
		}
		steady, backlog := newRig(), newRig()
		for _, c := range commands {
			_, _ = steady.send(c), backlog.send(c) // none is refused
			steady.settle()
			if c.Type != events.CommandRewind {
				continue
			}
			backlog.settle()
			if diff := cmp.Diff(steady.outcome(), backlog.outcome()); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}
