package record_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
	"github.com/echo/echo/pkg/synapse"
)

func holding(capacity int) record.Config {
	return record.Config{Options: record.Options{Topic: "none", Capacity: &capacity}}
}

func call(rec *record.Record, ids ...string) {
	m := record.Message{Role: events.RoleAssistant}
	for _, id := range ids {
		m.ToolCalls = append(m.ToolCalls, events.ToolCall{ID: id, Name: "look"})
	}
	must(rec.Add(ctx, m))
}

func result(rec *record.Record, id, text string) {
	must(rec.Add(ctx, record.Message{ID: "result-" + id, Role: events.RoleTool, ToolCallID: id, Text: text}))
}

func checkPairs(t *testing.T, messages []events.ContextMessage) {
	t.Helper()
	var open []events.ToolCall
	for _, m := range messages {
		if answers := len(open) > 0 && open[0].ID == m.ToolCallID; answers != (len(open) > 0) || answers != (m.Role == events.RoleTool) {
			t.Fatalf("message %d parts a call from its result: %+v", m.N, messages)
		} else if answers {
			open = open[1:]
		}
		open = append(open, m.ToolCalls...)
	}
	if len(open) > 0 {
		t.Fatalf("the calls %v have no results", open)
	}
}

func TestCallsAndResultsStayOrGoTogether(t *testing.T) {
	for capacity := 1; capacity <= 6; capacity++ {
		rec := open(holding(capacity), "Look up a and b.")
		call(rec, "a", "b")
		result(rec, "a", "One.")
		result(rec, "b", "Two.")
		say(rec, "> One and two.", "Thanks.")
		checkPairs(t, window(rec))
		want := map[bool]string{true: "included", false: "evicted"}[capacity >= 5]
		if got := strings.Fields(statuses(rec))[1:4]; !slices.Equal(got, []string{want, want, want}) {
			t.Errorf("capacity %d: the unit is %v, want all %s", capacity, got, want)
		}
	}
}

func TestTheSystemMessageStaysFirst(t *testing.T) {
	rec := open(holding(4))
	must(rec.Add(ctx, record.Message{Role: events.RoleSystem, Text: "Reply in French"}))
	for n := range 20 {
		say(rec, long(n))
	}
	if first := window(rec)[0]; first.Role != events.RoleSystem || first.Text != "Reply in French" {
		t.Errorf("the context starts with %+v", first)
	}
}

func TestTheRequestOutlastsFortyToolRounds(t *testing.T) {
	rec := open(holding(10), "Check every ferry.")
	for n := range 40 {
		call(rec, fmt.Sprint(n))
		result(rec, fmt.Sprint(n), long(n))
	}
	checkPairs(t, window(rec))
	if !slices.ContainsFunc(window(rec), func(m events.ContextMessage) bool { return m.Text == "Check every ferry." }) {
		t.Error("the request has left the context")
	}
	for n := range 40 {
		if got := must(rec.Recall(ctx, fmt.Sprint("result-", n))); got.Text != long(n) {
			t.Errorf("round %d comes back as %q", n, got.Text)
		}
	}
}

func TestAnUnansweredCallDoesNotHoldTheWindow(t *testing.T) {
	rec := open(holding(5), "Look it up.")
	call(rec, "never")
	for n := range 50 {
		say(rec, fmt.Sprint("Line ", n))
		if checkPairs(t, window(rec)); strings.Count(statuses(rec), "included") > 5 {
			t.Fatalf("after %d more messages: %s", n+1, statuses(rec))
		}
	}
}

func TestAllComesBackByteForByte(t *testing.T) {
	rec := open(holding(3))
	for n := range 10 {
		say(rec, long(n))
	}
	messages := must(rec.Messages(ctx))
	for n, m := range messages {
		if m.Text != long(n) || (n < 7 && must(rec.Recall(ctx, m.ArchiveID)).Text != long(n)) {
			t.Errorf("message %d: %+v", n+1, m)
		}
	}
	if len(messages) != 10 {
		t.Errorf("%d messages", len(messages))
	}
}

func TestAFailedSummariserLeavesNoTrace(t *testing.T) {
	for name, model := range map[string]synapseFunc{
		"429":    func(string) (string, error) { return "", &synapse.Error{Status: 429, Message: "OUTAGE"} },
		"empty":  func(string) (string, error) { return "", nil },
		"longer": func(string) (string, error) { return strings.Repeat("OUTAGE and more. ", 500), nil },
		"panic":  func(string) (string, error) { panic("OUTAGE") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rec := open(record.Config{Synapse: model, Options: record.Options{Topic: "NSIMT", Filter: new(false), Capacity: new(1), KeepRecent: new(0)}})
				for _, e := range say(rec, long(1), long(2), long(3)) {
					if strings.Contains(string(e.Data), "OUTAGE") {
						t.Errorf("%s: %s", e.Type, e.Data)
					}
				}
				first, described := must(rec.Messages(ctx))[0], must(rec.Describe(ctx))
				if !strings.Contains(first.Stub, "Ferry 1") || !strings.Contains(described.Summary, "Ferry") || described.Topic == "" || described.Usage.Summaries.Calls == 0 {
					t.Errorf("the stub is %q, and the record %+v", first.Stub, described)
				}
				if must(rec.Recall(ctx, first.ArchiveID)).Text != long(1) {
					t.Error("the original is lost")
				}
			})
		})
	}
}

func TestAHugeMessageGetsAStubInOneCall(t *testing.T) {
	calls, config := 0, holding(50)
	config.Synapse = synapseFunc(func(string) (string, error) {
		calls++
		return "A ferry timetable", nil
	})
	rec := open(config, strings.Repeat(long(1), 260))
	if got := window(rec)[0]; !strings.HasPrefix(got.Text, "A ferry timetable") || got.Kind != events.KindStub || calls != 1 {
		t.Errorf("%d calls gave %.200q", calls, got.Text)
	}
}

func TestChineseIsCountedInTokens(t *testing.T) {
	rec := open(record.Config{Options: record.Options{MaxTokens: new(300), Archive: new(false)}}, strings.Repeat("我对青霉素过敏请注意", 100))
	_, err := rec.Context(ctx, events.Query{})
	if e, ok := errors.AsType[*events.Error](err); !ok || e.Code != events.CodeOverBudget {
		t.Errorf("got %v, want over_budget", err)
	}
}

func TestEveryCutIsValidUTF8(t *testing.T) {
	for budget := 60; budget < 400; budget += 23 {
		rec := open(record.Config{Options: record.Options{MaxTokens: &budget, Capacity: new(3), KeepRecent: new(budget % 2)}})
		text := strings.Repeat("é🙂𠮷渡", budget)
		say(rec, text, "a"+text, "ab"+text, "Look.")
		call(rec, "a")
		result(rec, "a", text)
		described := must(rec.Describe(ctx))
		texts := []string{described.Topic, described.Summary}
		for _, m := range window(rec) {
			texts = append(texts, m.Text)
		}
		// Stored JSON turns a broken character into U+FFFD.
		if all := strings.Join(texts, " "); !utf8.ValidString(all) || strings.ContainsRune(all, utf8.RuneError) {
			t.Errorf("budget %d: %q", budget, all)
		}
	}
}

func TestRestorePinAndUnpinKeepTheOriginal(t *testing.T) {
	rec := open(record.Config{Options: record.Options{Topic: "none", KeepRecent: new(0)}}, "Before.", long(1), "After.")
	id := window(rec)[1].ID
	for _, step := range []struct{ command, kind string }{{"restore", ""}, {"pin", ""}, {"unpin", events.KindStub}} {
		must(rec.Do(ctx, events.Command{Type: step.command, Target: id}))
		if got := window(rec)[1]; got.ID != id || got.Kind != step.kind || (got.Text == long(1)) != (step.kind == "") {
			t.Errorf("after %s: %+v", step.command, got)
		}
	}
	if must(rec.Recall(ctx, window(rec)[1].ArchiveID)).Text != long(1) {
		t.Error("the original is lost")
	}
}
