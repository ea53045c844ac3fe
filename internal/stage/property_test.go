package stage_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// TestMain seeds the property tests. -rapid.seed=N -rapid.checks=N explores more.
func TestMain(m *testing.M) {
	check(flag.Set("rapid.seed", "1"))
	check(flag.Set("rapid.nofailfile", "true"))
	check(flag.Set("rapid.checks", "40"))
	code := m.Run()
	if err := goleak.Find(goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock")); err != nil && code == 0 {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

// checkOnFalseClock is for reads that wait for the stages, as after bound thinking.
func checkOnFalseClock(t *testing.T, property func(*rapid.T)) {
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, property) })
}

func drawOptions(t *rapid.T) *events.Options {
	return &events.Options{
		Topic:      rapid.SampledFrom([]string{"NSATE2", "SATE1", "SIMT", "NSNMT3", "none"}).Draw(t, "topic"),
		ShiftAfter: new(rapid.IntRange(1, 4).Draw(t, "shift_after")),
		Capacity:   new(rapid.IntRange(0, 8).Draw(t, "capacity")),
		MaxTokens:  new(rapid.SampledFrom([]int{0, 90, 250, 600, 8000}).Draw(t, "max_tokens")),
		Archive:    new(rapid.IntRange(0, 3).Draw(t, "archive") > 0),
		KeepRecent: new(rapid.IntRange(0, 4).Draw(t, "keep_recent")),
		Summary:    new(rapid.Bool().Draw(t, "summary")),
		Compaction: rapid.SampledFrom([]string{events.CompactionRolling, events.CompactionStepped}).Draw(t, "compaction"),
		System:     new(rapid.SampledFrom([]string{"", "", "Be brief.", "Reply in French."}).Draw(t, "system")),
	}
}

// drawCommands returns a conversation with tool traffic and controls.
func drawCommands(t *rapid.T, controls ...string) []events.Command {
	commands := []events.Command{{Type: "configure", Message: events.Message{ID: "first"}, Options: drawOptions(t)}}
	subject, count, now := "sky", 0, opening
	for i := range rapid.SampledFrom([]int{1, 3, 10, 30, 60, 90, 90}).Draw(t, "commands") {
		kind := rapid.SampledFrom([]string{"user", "user", "user", "assistant", "assistant", "call", "tool", "tool", "system", "control"}).Draw(t, "kind")
		if kind == "control" {
			c := events.Command{Type: rapid.SampledFrom(controls).Draw(t, "control"), Message: events.Message{ID: "c" + strconv.Itoa(i)}}
			if c.Type == "configure" {
				c.Options = drawOptions(t)
			} else if c.Type != "delete" {
				c.Target = strconv.Itoa(rapid.IntRange(1, count+1).Draw(t, "target"))
			}
			commands = append(commands, c)
			continue
		}
		if rapid.IntRange(0, 3).Draw(t, "moves") == 0 {
			subject = rapid.SampledFrom([]string{"sky", "pizza", "rain", "hi"}).Draw(t, "subject")
		}
		count++
		m := events.Message{ID: strconv.Itoa(count), Role: kind, Text: fmt.Sprintf("%s Note %s is about 天空.", subject, wordOf(strconv.Itoa(count)))}
		now = now.Add(rapid.SampledFrom([]time.Duration{0, 0, 0, time.Second, time.Minute, time.Hour}).Draw(t, "pause"))
		m.Time.Time = now
		if kind != "system" && rapid.IntRange(0, 4).Draw(t, "long") == 0 {
			m.Text = long(m.Text)
		}
		m.Pinned = rapid.IntRange(0, 24).Draw(t, "pinned") == 24
		callID := rapid.SampledFrom([]string{"a", "b", ""})
		switch kind {
		case "call":
			m.Role = events.RoleAssistant
			for _, id := range rapid.SliceOfN(callID, 1, 3).Draw(t, "calls") {
				m.ToolCalls = append(m.ToolCalls, events.ToolCall{ID: id, Name: "f", Arguments: []byte(`{"n":1}`)})
			}
		case "tool":
			m.ToolCallID, m.Name = callID.Draw(t, "answers"), "f"
		}
		if last := &commands[len(commands)-1]; last.Type == "batch" && len(last.Messages) < 3 {
			last.Messages = append(last.Messages, m)
		} else if rapid.IntRange(0, 9).Draw(t, "batch") == 9 {
			commands = append(commands, events.Command{Type: "batch", Messages: []events.Message{m}})
		} else {
			commands = append(commands, events.Command{Message: m})
		}
	}
	return commands
}

func messagesIn(c events.Command) []events.Message {
	if c.Kind() == events.CommandMessage {
		return []events.Message{c.Message}
	}
	return c.Messages
}

// outcome is all that no schedule may change.
func (r *rig) outcome() (lines []string) {
	for _, m := range r.messages() {
		lines = append(lines, fmt.Sprint(m.N, m.ID, m.Status, m.Reason, m.Pinned, m.Stub))
	}
	for _, stage := range [][]string{
		{events.MessageIncluded, events.MessageExcluded, events.TopicSet, events.TopicChanged},
		{events.MessageArchived, events.MessageEvicted, events.ContextCompacted},
	} {
		for _, e := range r.eventsOf(stage...) {
			lines = append(lines, e.Type+string(e.Data))
		}
	}
	c, err := r.context()
	for _, m := range c.Messages {
		lines = append(lines, fmt.Sprint(m.ID, m.Kind, m.Text))
	}
	return append(lines, fmt.Sprint(err))
}

func TestNoScheduleChangesTheOutcome(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		commands := drawCommands(t, "configure", "pin", "unpin", "restore", "rewind")
		steady, troubled, backlog := newRig(), newRig(), newRig()
		for _, c := range commands {
			_, _ = steady.send(c), backlog.send(c) // a control may name a message yet to come
			steady.settle()
		}
		backlog.settle()
		troubled.schedule(t, commands).play(func() {})
		for _, other := range []*rig{troubled, backlog} {
			if diff := cmp.Diff(steady.outcome(), other.outcome()); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestNothingIsLostOrRepeated(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		commands := drawCommands(t, "configure", "pin", "unpin", "restore", "rewind")
		r := newRig()
		r.schedule(t, commands).play(func() {})
		var want, got []string
		for _, c := range commands {
			for _, m := range messagesIn(c) {
				want = append(want, m.ID+m.Text)
			}
		}
		for _, m := range r.messages() {
			got = append(got, m.ID+m.Text)
			if m.Status == events.StatusPending {
				t.Fatalf("message %s is stuck", m.ID)
			}
			if m.ArchiveID != "" && (must(r.reader.Recall(ctx, "r", m.ArchiveID)).Text != m.Text || tokenizer.Count(m.Stub) >= m.Tokens) {
				t.Fatalf("message %s has a bad stub or archive: %q", m.ID, m.Stub)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		for i, e := range r.events {
			if int(e.Seq) != i+1 {
				t.Fatalf("event %d has seq %d", i+1, e.Seq)
			}
		}
	})
}

// Without pin, restore and rewind, nothing takes a message back from its stub or from the summary.
// A compaction may replace a stub by a shorter one.
func TestNothingIsArchivedOrEvictedTwice(t *testing.T) {
	t.Parallel()
	counts := map[string]int{}
	defer func() {
		if counts[events.MessageArchived] == 0 || counts[events.MessageEvicted] == 0 {
			t.Errorf("the conversations gave only %v", counts)
		}
	}()
	rapid.Check(t, func(t *rapid.T) {
		r, commands := newRig(), drawCommands(t, "configure")
		for _, c := range commands {
			if c.Options != nil { // a rolling window takes back an evicted stray that has become the topic
				c.Options.Compaction = commands[0].Options.Compaction
			}
		}
		r.schedule(t, commands).play(func() {})
		seen, traffic, isStepped := map[string]bool{}, map[string]bool{}, commands[0].Options.Compaction == events.CompactionStepped
		for _, m := range r.messages() {
			traffic[m.ID] = m.Role == events.RoleTool || len(m.ToolCalls) > 0
		}
		for _, e := range r.eventsOf(events.MessageArchived, events.MessageEvicted) {
			key := e.Type + " " + string(e.Data)
			if isStepped && e.Type == events.MessageEvicted && traffic[must(events.DataOf[events.Ref](e)).ID] {
				continue // a late result brings its call back
			}
			if seen[key] {
				t.Fatalf("event %d is the second %s", e.Seq, key)
			}
			seen[key] = true
			counts[e.Type]++
		}
	})
}

func TestTheContextIsAlwaysValid(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r, commands := newRig(), drawCommands(t, "configure", "pin", "unpin", "restore", "remove", "rewind")
		for i, c := range commands {
			if c.Role != "" && c.Role != events.RoleTool && len(c.ToolCalls) == 0 && rapid.Bool().Draw(t, "raw") {
				raw := must(events.Marshal(map[string]string{"role": c.Role, "content": c.Text}))
				commands[i].Message = events.Message{ID: c.ID, Pinned: c.Pinned, Format: events.FormatOpenAI, Raw: raw}
			}
		}
		r.schedule(t, commands).play(func() {
			check(r.runner.Flush(ctx, "r"))
			if problem := r.contextProblem(); problem != "" {
				t.Fatal(problem)
			}
		})
	})
}

// sentTokens counts a context as the request that is made from it.
func sentTokens(c events.Context) (tokens int) {
	for _, m := range gjson.GetBytes(must(formats.Render(c, events.FormatOpenAI, false)), "messages").Array() {
		tokens += tokenizer.Count(m.Get("content").String()) + 4
		for _, call := range m.Get("tool_calls.#.function").Array() {
			tokens += tokenizer.Count(call.Get("name").Str) + tokenizer.Count(call.Get("arguments").Str)
		}
	}
	return tokens
}

// latestUserMessage may have been removed, which does not open the turn before it again.
func (r *rig) latestUserMessage() string {
	users := []events.Accepted{{}}
	for _, e := range r.eventsOf(events.MessageAccepted, events.RecordRewound) {
		m := must(events.DataOf[events.Accepted](e))
		if e.Type == events.RecordRewound {
			users = slices.DeleteFunc(users, func(user events.Accepted) bool { return user.N >= m.N })
		} else if m.Role == events.RoleUser {
			users = append(users, m)
		}
	}
	return users[len(users)-1].ID
}

// contextProblem checks a context against the record's other reads.
func (r *rig) contextProblem() string {
	options := must(r.reader.Record(ctx, "r")).Options
	budget, required, rewound, latest := options.MaxTokens, map[string]int{}, map[string]bool{}, r.latestUserMessage()
	if options.System != "" {
		required[""] = tokenizer.Count(options.System) + 4
	}
	for _, m := range r.messages() {
		if m.Status == events.StatusRewound {
			rewound[m.ID] = true
			continue
		}
		if m.Pinned || m.Role == events.RoleSystem {
			required[m.ID] = m.Tokens + 4 + 8*len(m.ToolCalls) + 12 // at most, with placeholders or as an orphan
		}
		if m.ID == latest {
			required[m.ID] = m.Tokens + 4
		}
	}
	c, err := r.context()
	if err != nil {
		need := 0
		for _, tokens := range required {
			need += tokens
		}
		if strings.Contains(err.Error(), "newest tool calls") {
			need += 4 + 3*12 // at most three calls, bare, and their results
		}
		if code(err) != events.CodeOverBudget || need <= budget {
			return fmt.Sprintf("%v, with %d tokens required", err, need)
		}
		return ""
	}

	tokens, used := sentTokens(c), map[string]bool{}
	var awaited []events.ToolCall
	for _, m := range c.Messages {
		delete(required, m.ID)
		switch {
		case rewound[m.ID]:
			return "the rewound " + m.ID + " is there"
		case (m.Role == events.RoleTool) != (len(awaited) > 0), len(awaited) > 0 && m.ToolCallID != awaited[0].ID:
			return "a call is parted from its result at " + m.ID
		case len(awaited) > 0:
			awaited = awaited[1:]
		case strings.ToValidUTF8(m.Text, "") != m.Text:
			return "a character is cut in " + m.ID
		}
		for _, call := range m.ToolCalls {
			if call.ID == "" || used[call.ID] {
				return "a call's id is empty or repeated in " + m.ID
			}
			used[call.ID], awaited = true, append(awaited, call)
		}
	}
	if len(awaited)+len(required) > 0 || tokens > c.Tokens || (budget > 0 && c.Tokens > budget) {
		return fmt.Sprintf("unanswered %v, missing %v, %d tokens counted as %d in a budget of %d", awaited, required, tokens, c.Tokens, budget)
	}
	return ""
}
