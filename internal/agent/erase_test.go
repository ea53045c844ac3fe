package agent_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

const private = "ZQ-77-private"

// erase sends a command, and returns a function that gives the events since.
func (r *rig) erase(command string) func() []events.Event {
	synctest.Wait()
	before := len(r.all(""))
	r.send("%s", command)
	return func() []events.Event {
		time.Sleep(time.Minute)
		return r.all("")[before:]
	}
}

func parrot(_ context.Context, request llm.Request) (events.Message, error) {
	time.Sleep(50 * time.Millisecond)
	return events.Message{Text: transcript(request)}, nil
}

func TestReplyMadeFromErasedTextDoesNotLand(t *testing.T) {
	for command, stop := range map[string]string{
		`{"type":"remove","message":"old"}`: events.StopEnd,
		`{"type":"delete"}`:                 events.StopCancelled,
	} {
		bubble(t, agent.Agent{}, []reply{parrot}, func(r *rig) {
			r.send(`{"id":"old","text":"My number is %s"}`, private)
			r.ask("Repeat it")
			later := r.erase(command)
			r.finished(stop)
			r.lacks(private, later(), r.stored(), r.Kept())
		})
	}
}

func TestResultLandsWithoutTheErasedText(t *testing.T) {
	file := doing("file", func(_ context.Context, call tool.Call) (string, error) {
		time.Sleep(time.Second)
		return fmt.Sprintf("filed %s as BK-1", call.Arguments), nil
	})
	note := doing("note", func(_ context.Context, call tool.Call) (string, error) { return "noted " + string(call.Arguments), nil })
	step := calls("file", `{"number":"`+private+`"}`, "elicit_selection", `{"component":"pills","text":"Is it `+private+`?","options":["a"]}`)
	for target, stop := range map[string]string{"old": events.StopEnd, "request": events.StopCancelled} {
		bubble(t, agent.Agent{Tools: []tool.Tool{file, note}}, []reply{calls("note", `{"number":"`+private+`"}`), step, parrot}, func(r *rig) {
			texts := map[string]string{"old": "Hello", "request": "File it", target: "My number is " + private}
			r.send(`{"id":"old","text":%q}`, texts["old"])
			r.send(`{"id":"request","text":%q,"reply":true}`, texts["request"])
			later := r.erase(`{"type":"remove","message":"` + target + `"}`)
			r.lacks(private, r.stored(), r.Kept())
			r.result(events.OutcomeOK, "noted")
			r.result(events.OutcomeError, "was removed")
			r.result(events.OutcomeOK, "as BK-1")
			r.finished(stop)
			r.lacks(private, later(), r.stored(), r.Kept())
		})
	}
}

func TestDeleteEndsEveryRequest(t *testing.T) {
	file := doing("file", func(context.Context, tool.Call) (string, error) { time.Sleep(time.Second); return private, nil })
	bubble(t, agent.Agent{Tools: []tool.Tool{file}}, []reply{calls("file", `{}`), says("Anew.")}, func(r *rig) {
		r.send(`{"text":"First","reply":true,"tool_context":{"a":"b"}}`)
		r.ask("Second")
		later := r.erase(`{"type":"delete"}`)
		r.finished(events.StopCancelled)
		r.finished(events.StopCancelled)
		r.ask("Third")
		r.finished(events.StopEnd)
		r.lacks(private, later(), r.stored(), r.Kept())
		r.hasNoSecrets()
	})
}

func TestRemovingAnotherMessageLeavesTheQuestionOpen(t *testing.T) {
	bubble(t, agent.Agent{}, []reply{calls("elicit_selection", choose), says("Done.")}, func(r *rig) {
		r.send(`{"id":"old","text":"My number is %s"}`, private)
		r.ask("Go")
		q := r.question()
		r.erase(`{"type":"remove","message":"old"}`)
		r.answer(q, `"a"`)
		r.result(events.OutcomeOK, `"a"`)
		r.finished(events.StopEnd)
	})
}

func TestCopiesGoWithTheirOriginal(t *testing.T) {
	bubble(t, agent.Agent{}, []reply{calls("recall", `{"archive_id":"old"}`), calls("search", `{"query":"passport"}`), says("Done.")}, func(r *rig) {
		r.send(`{"id":"old","text":"My passport is %s"}`, private)
		r.ask("Look")
		r.result(events.OutcomeOK, private)
		r.result(events.OutcomeOK, private)
		r.finished(events.StopEnd)
		later := r.erase(`{"type":"remove","message":"old"}`)()
		r.lacks(private, later, r.stored(), r.Kept())
		if removed := slices.DeleteFunc(later, func(e events.Event) bool { return e.Type != events.MessageRemoved }); len(removed) != 5 {
			t.Errorf("%d messages were removed, want it and two calls with their results", len(removed))
		}
	})
}

func TestARunsEventsGoWithItsMessages(t *testing.T) {
	echo := doing("echo", func(_ context.Context, call tool.Call) (string, error) { return string(call.Arguments), nil })
	bubble(t, agent.Agent{Tools: []tool.Tool{echo}}, []reply{calls("echo", `{"a":"ARGUMENT"}`), says("REPLY")}, func(r *rig) {
		r.ask("Go")
		r.finished(events.StopEnd)
		for n, word := range map[int]string{3: "ARGUMENT", 4: "REPLY"} {
			page, err := r.reader.Messages(t.Context(), record, events.Query{After: n - 1})
			if err != nil || !strings.Contains(dump(r.Kept()), word) {
				t.Fatalf("the stream lacks %s before it is erased: %v", word, err)
			}
			r.erase(`{"type":"remove","message":"` + page.Messages[0].ID + `"}`)()
			r.lacks(word, r.stored(), r.Kept())
		}
	})
}
