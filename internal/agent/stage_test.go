package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

func TestReply(t *testing.T) {
	bubble(t, agent.Agent{Persona: agent.Persona{Role: "Receptionist"}}, []reply{says("Hello.")}, func(r *rig) {
		r.send(`{"id":"m1","text":"Hi","reply":true,"tool_context":{"token":"abcdef"}}`)
		got := r.finished(events.StopEnd)
		if got.Text != "Hello." || got.Message != "m1" || got.Usage != (events.Usage{Calls: 1, InputTokens: 10, OutputTokens: 1}) {
			t.Errorf("got %+v", got)
		}
		if want := (events.Delta{Run: got.Run, Step: 1, Attempt: 1, Text: "Hello."}); !slices.Equal(r.deltas, []events.Delta{want}) {
			t.Errorf("streamed %+v", r.deltas)
		}
		stored, _ := r.reader.Recall(t.Context(), record, got.Reply)
		described, _ := r.reader.Record(t.Context(), record)
		if stored.Text != "Hello." || described.Run != nil || described.Usage.Agent != got.Usage || !strings.Contains(r.asked()[0].System, "Receptionist") {
			t.Errorf("stored %+v, record %+v", stored, described)
		}
		r.hasNoSecrets()
	})
}

func TestFailures(t *testing.T) {
	refuses := func(context.Context, llm.Request) (events.Message, error) {
		return events.Message{}, llm.Failf(llm.Unauthorized, "the key is wrong")
	}
	for _, c := range []struct {
		options    string
		replies    []reply
		code, text string
	}{
		{`{}`, nil, agent.CodeNoModel, "agents.default.model"},
		{`{"agent":"other"}`, []reply{says("x")}, agent.CodeUnknownAgent, "one of: default"},
		{`{"max_tokens":50}`, []reply{says("x")}, events.CodeOverBudget, "its 5 tools"},
		{`{}`, []reply{refuses}, "unauthorized", "the key is wrong"},
	} {
		bubble(t, agent.Agent{}, c.replies, func(r *rig) {
			r.send(`{"type":"configure","options":%s}`, c.options)
			r.send(`{"text":"Hi","reply":true,"tool_context":{"token":"abcdef"}}`)
			if got := next[events.RunFailure](r, events.RunFailed); got.Code != c.code || !strings.Contains(got.Error, c.text) {
				t.Errorf("got %+v, want %s", got, c.code)
			}
			r.lacks(c.text, r.stored())
			r.hasNoSecrets()
		})
	}
}

func TestAFailedRunStaysWithItsMessageUntilItIsRetried(t *testing.T) {
	refuses := func(context.Context, llm.Request) (events.Message, error) {
		return events.Message{}, llm.Failf(llm.Unauthorized, "the key is wrong")
	}
	bubble(t, agent.Agent{}, []reply{refuses, says("Hello.")}, func(r *rig) {
		r.send(`{"id":"m","text":"Hi","reply":true}`)
		next[events.RunFailure](r, events.RunFailed)
		if !strings.Contains(r.stored(), `"failure":"unauthorized"`) {
			t.Errorf("the message does not say that its run failed: %s", r.stored())
		}
		time.Sleep(time.Minute) // of the bubble's clock, for the breaker to close
		r.send(`{"type":"retry","message":"m","tool_context":{"token":"abcdef"}}`)
		if got := r.finished(events.StopEnd); got.Message != "m" || transcript(r.asked()[1]) != transcript(r.asked()[0]) {
			t.Errorf("got %+v, for %s", got, transcript(r.asked()[1]))
		}
		r.lacks("unauthorized", r.stored())
		r.hasNoSecrets()
		if code := r.sendTo(record, `{"type":"retry","message":"m"}`); code != events.CodeInvalid {
			t.Errorf("a retry of an answered message got %q", code)
		}
	})
}

func TestToolFailuresGoBackToTheModelAndCallsOverlap(t *testing.T) {
	slow := doing("slow", func(context.Context, tool.Call) (string, error) { time.Sleep(time.Second); return "slept", nil })
	stuck := doing("stuck", func(ctx context.Context, _ tool.Call) (string, error) { <-ctx.Done(); return "", ctx.Err() })
	stuck.ReadOnly, stuck.Timeout = true, time.Second
	tools := []tool.Tool{slow, stuck,
		doing("fails", func(context.Context, tool.Call) (string, error) { return "", errors.New("no slot") }),
		doing("panics", func(context.Context, tool.Call) (string, error) { panic("boom") }),
		doing("huge", func(context.Context, tool.Call) (string, error) { return strings.Repeat("\xff ", 1<<18), nil }),
	}
	step := calls("slow", `{}`, "slow", `{}`, "stuck", `{}`, "fails", `{}`, "panics", `{}`, "absent", `{}`, "recall", `{}`, "fails", `"{oops"`, "huge", `{}`)
	bubble(t, agent.Agent{Tools: tools}, []reply{step, says("Done.")}, func(r *rig) {
		began := time.Now()
		r.send(`{"type":"configure","options":{"archive":false}}`)
		r.ask("Go")
		r.finished(events.StopEnd)
		seen := transcript(r.asked()[1])
		for _, want := range []string{"slept", "timed out", "no slot", "boom", `no tool "absent"`, "missing property", "want a JSON object", "cut to fit"} {
			if !strings.Contains(seen, want) {
				t.Errorf("the model did not see %q in %.1000s", want, seen)
			}
		}
		if logged := fmt.Sprint(r.log.FilterMessage("a tool panicked").All()); !strings.Contains(logged, "stage_test.go") || strings.Contains(logged, "boom") {
			t.Errorf("want the panic's stack in the log, without its value: %s", logged)
		}
		if took := time.Since(began); took >= 2*time.Second {
			t.Errorf("three calls of a second took %v", took)
		}
	})
}

func TestLastStepHasNoTools(t *testing.T) {
	bubble(t, agent.Agent{MaxSteps: 2}, []reply{calls("search", `{"query":"x"}`)}, func(r *rig) {
		r.ask("Go")
		r.finished(events.StopMaxSteps)
		if asked := r.asked(); len(asked) != 3 || asked[1].NoTools || !asked[2].NoTools || len(r.all(events.ToolStarted)) != 2 {
			t.Errorf("%d requests, %d calls", len(asked), len(r.all(events.ToolStarted)))
		}
	})
}

func TestQueuedRequestsEachAnswerTheirOwn(t *testing.T) {
	bubble(t, agent.Agent{}, []reply{calls("search", `{"query":"x"}`), says("A1"), says("A2"), says("A3")}, func(r *rig) {
		r.send(`{"type":"batch","messages":[{"text":"U1","reply":true},{"text":"U2","reply":true},{"role":"system","text":"S","reply":true}]}`)
		for range 3 {
			r.finished(events.StopEnd)
		}
		const first = "user:U1 | assistant: | tool:Nothing found."
		for i, want := range []string{"system:S | user:U1", "system:S | " + first} {
			if got := transcript(r.asked()[i]); got != want {
				t.Errorf("request %d: %s", i, got)
			}
		}
		if got := transcript(r.asked()[2]); !strings.HasSuffix(got, "assistant:A1 | user:U2") {
			t.Errorf("second run: %s", got)
		}
		if got := transcript(r.asked()[3]); !strings.HasSuffix(got, "assistant:A2 | user:Continue.") {
			t.Errorf("third run: %s", got)
		}
	})
}

func TestCancel(t *testing.T) {
	write := doing("write", func(ctx context.Context, _ tool.Call) (string, error) { <-ctx.Done(); return "", ctx.Err() })
	for name, first := range map[string]reply{"model": hangs, "tool": calls("write", `{}`), "question": calls("elicit_selection", choose)} {
		bubble(t, agent.Agent{Tools: []tool.Tool{write}}, []reply{first, says("Back.")}, func(r *rig) {
			r.send(`{"type":"batch","messages":[{"text":"U1","reply":true},{"text":"U2","reply":true,"tool_context":{"a":"b"}}]}`)
			synctest.Wait()
			began := time.Now()
			r.send(`{"type":"cancel"}`)
			r.finished(events.StopCancelled)
			r.finished(events.StopCancelled)
			r.hasNoSecrets()
			r.ask("U3")
			if got := r.finished(events.StopEnd); got.Text != "Back." || time.Since(began) > time.Second {
				t.Errorf("%s: got %+v after %v", name, got, time.Since(began))
			}
			if name == "tool" {
				r.result(events.OutcomeUnknown, "cancelled")
			}
			r.lacks("[no result]", r.stored())
		})
	}
}

func TestOffTopicIsRefusedWithoutAModel(t *testing.T) {
	bubble(t, agent.Agent{Refuse: true}, []reply{says("Yes.")}, func(r *rig) {
		r.ask("I need a doctor")
		r.finished(events.StopEnd)
		r.ask("I like pizza")
		if got := r.finished(events.StopOffTopic); got.Text != agent.DefaultRefusal || len(r.asked()) != 1 {
			t.Errorf("got %+v after %d requests", got, len(r.asked()))
		}
	})
}

func TestEveryRequestFitsTheBudget(t *testing.T) {
	big := doing("big", func(context.Context, tool.Call) (string, error) { return strings.Repeat("row 12345, ", 460), nil })
	var oneByOne []reply
	var atOnce []string
	for range 10 {
		oneByOne, atOnce = append(oneByOne, calls("big", `{}`)), append(atOnce, "big", `{}`)
	}
	for _, replies := range [][]reply{oneByOne, {calls(atOnce...)}} {
		bubble(t, agent.Agent{Tools: []tool.Tool{big}, MaxSteps: 20}, append(replies, says("Done.")), func(r *rig) {
			r.send(`{"type":"configure","options":{"max_tokens":2000}}`)
			r.ask("Fetch the rows")
			r.finished(events.StopEnd)
			for i, request := range r.asked() {
				tokens := tokenizer.Count(request.System + transcript(request))
				for _, declared := range request.Tools {
					tokens += tokenizer.Count(declared.Name + declared.Description + string(declared.Schema))
				}
				last := request.Messages[len(request.Messages)-1]
				if tokens > 2000 || !strings.Contains(transcript(request), "Fetch the rows") || i > 0 && last.Role != events.RoleTool {
					t.Errorf("request %d has %d tokens: %.300s", i, tokens, transcript(request))
				}
			}
		})
	}
}

func TestRecallAddsNoArchives(t *testing.T) {
	long := strings.Repeat("The referral letter says so. ", 60)
	recall := func(ctx context.Context, request llm.Request) (events.Message, error) {
		return calls("recall", fmt.Sprintf(`{"archive_id":%q}`, request.Messages[0].ArchiveID))(ctx, request)
	}
	bubble(t, agent.Agent{}, []reply{recall, recall, recall, recall, recall, says("Done.")}, func(r *rig) {
		r.send(`{"type":"configure","options":{"keep_recent":0,"topic":"SATE1"}}`)
		r.send(`{"text":%q}`, long)
		synctest.Wait()
		r.ask("What did it say?")
		r.finished(events.StopEnd)
		synctest.Wait()
		for range 5 {
			r.result(events.OutcomeOK, long)
		}
		if archived, changed := len(r.all(events.MessageArchived)), len(r.all(events.TopicChanged)); archived != 1 || changed != 0 {
			t.Errorf("%d archived, %d topic changes", archived, changed)
		}
	})
}

func TestOldFactsComeBack(t *testing.T) {
	for _, forgetful := range []bool{false, true} {
		bubble(t, agent.Agent{Forgetful: forgetful}, []reply{says("No.")}, func(r *rig) {
			r.send(`{"type":"configure","options":{"capacity":2}}`)
			r.send(`{"text":"I am allergic to penicillin"}`)
			for range 5 {
				r.send(`{"text":"More talk"}`)
			}
			r.ask("Can I take penicillin")
			r.finished(events.StopEnd)
			if seen := transcript(r.asked()[0]); strings.Contains(seen, "allergic") == forgetful {
				t.Errorf("forgetful %v: %s", forgetful, seen)
			}
		})
	}
}

func TestKilledDuringTheModelStreamsAHigherAttempt(t *testing.T) {
	bubble(t, agent.Agent{}, []reply{hangs, says("Hello.")}, func(r *rig) {
		r.ask("Hi")
		synctest.Wait()
		r.restart()
		r.finished(events.StopEnd)
		if d := r.deltas; len(d) != 2 || d[1].Step != d[0].Step || d[1].Attempt <= d[0].Attempt {
			t.Errorf("streamed %+v", d)
		}
	})
}

// dying returns a tool whose first call never returns, and the keys of its calls.
func dying(idempotent bool) (tool.Tool, chan string) {
	keys := make(chan string, 10)
	var made atomic.Int32
	book := doing("book", func(ctx context.Context, call tool.Call) (string, error) {
		keys <- call.Key
		if made.Add(1) == 1 {
			<-ctx.Done()
		}
		return "booked", nil
	})
	book.Idempotent = idempotent
	return book, keys
}

func TestKilledDuringAnIdempotentCallRepeatsIt(t *testing.T) {
	book, keys := dying(true)
	bubble(t, agent.Agent{Tools: []tool.Tool{book}}, []reply{calls("book", `{}`), says("Done.")}, func(r *rig) {
		r.ask("Book")
		synctest.Wait()
		r.restart()
		r.result(events.OutcomeOK, "booked")
		r.finished(events.StopEnd)
		if len(keys) != 2 || !twiceTheSame(keys) || len(r.all(events.ToolStarted)) != 1 {
			t.Error("want two calls under one key, and one tool.started")
		}
	})
}

func TestKilledDuringAWriteNeedsConsentToRepeatIt(t *testing.T) {
	for answer, want := range map[string]int{`"no"`: 1, `"yes"`: 2} {
		book, keys := dying(false)
		replies := []reply{calls("book", `{"a":1,"b":2}`), calls("book", `{"b":2, "a":1}`), says("Done.")}
		bubble(t, agent.Agent{Tools: []tool.Tool{book}}, replies, func(r *rig) {
			r.ask("Book")
			synctest.Wait()
			r.restart()
			r.result(events.OutcomeUnknown, "may or may not")
			q := r.question()
			if len(keys) != 1 {
				t.Error("the call was repeated unasked")
			}
			r.answer(q, answer)
			r.finished(events.StopEnd)
			if len(keys) != want || want == 2 && !twiceTheSame(keys) {
				t.Errorf("%s: want %d calls under one key", answer, want)
			}
		})
	}
}

func twiceTheSame(keys <-chan string) bool {
	first := <-keys
	return first == <-keys
}
