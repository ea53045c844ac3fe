package stage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

func (r *rig) remove(t *testing.T, id string) {
	t.Helper()
	if err := r.send(events.Command{Type: events.CommandRemove, Target: id}); err != nil {
		t.Fatalf("remove %s: %v", id, err)
	}
	r.settle()
}

func (r *rig) say(id, text string) {
	if err := r.send(events.Command{Message: events.Message{ID: id, Text: text}}); err != nil {
		panic(err)
	}
	r.settle()
}

func (r *rig) lacks(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(r.replay() + r.world.rawFields()) {
		if strings.Contains(line, text) {
			t.Errorf("%s is still in %.300s", text, line)
		}
	}
}

// The archive stage commits a stub before each of the remove's requests in turn.
func TestAStubThatLandsInsideARemoveGoesToo(t *testing.T) {
	t.Parallel()
	for landing, landed := 0, true; landed; landing++ {
		r := newRig()
		r.configure(events.Options{KeepRecent: new(0)})
		_ = r.send(events.Command{Message: events.Message{ID: "m", Text: long("My passport is ZX9912345.")}})
		check(r.runner.Drain(ctx, "r", r.topic))
		requests := 0
		r.world.before = func(string) {
			if requests++; requests > landing {
				r.world.before = nil
				check(r.runner.Drain(ctx, "r", r.archive))
			}
		}
		r.remove(t, "m")
		r.lacks(t, "ZX9912345")
		landed = len(r.eventsOf(events.MessageArchived)) > 0
		if !landed && landing == 0 {
			t.Error("no stub landed")
		}
	}
}

func TestALabelIsErasedWhateverTheStreamHasLost(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*rig){
		"its announcement went with an earlier label": func(r *rig) { r.remove(t, "bread") },
		"its announcement has expired": func(r *rig) {
			check(r.world.Purge(ctx, "r", "", must(r.world.Next(ctx, "r", events.TopicChanged, 0)).Offset+1))
		},
		"the stream was made anew": func(r *rig) { r.world.Recreate() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig()
			r.topic.Judge = telltale{}
			r.say("bread", "bread Zq1xyz")
			r.say("crust", "bread again")
			r.say("illness", "clinic Zq2xyz")
			for i := range 4 {
				r.say(fmt.Sprint("c", i), "clinic hours")
			}
			lose(r)
			r.say("last", "clinic address")
			if !strings.Contains(r.replay(), `"topic":"Zq2xyz"`) {
				t.Fatalf("no label has the word:\n%s", r.replay())
			}
			r.remove(t, "illness")
			r.lacks(t, "Zq2xyz")
		})
	}
}

func TestARemoveMakesAsManyRequestsInALongRecord(t *testing.T) {
	t.Parallel()
	requests := func(messages int) int {
		r := newRig()
		r.configure(events.Options{Capacity: new(5)})
		for i := range messages {
			text := "sky is blue"
			if i == messages/2 {
				text = long("sky Zq1xyz")
			}
			r.say(fmt.Sprint(i), text)
		}
		r.world.requests = 0
		r.world.before = func(request string) {
			if request == "delete" { // and the look that finds the next
				r.world.requests -= 2
			}
		}
		r.remove(t, fmt.Sprint(messages/2))
		r.lacks(t, "Zq1xyz")
		return r.world.requests
	}
	if short, long := requests(40), requests(800); long > short+2 {
		t.Errorf("beside the events that it erases, a remove makes %d requests among 40 messages and %d among 800", short, long)
	}
}

func TestAMessageOfARejectedBatchCanBeRemoved(t *testing.T) {
	t.Parallel()
	for _, bad := range []string{`"text":"sky","role":"zq1xyz"`, `"format":"openai","raw":{"role":"zq1xyz"}`} {
		r := newRig()
		if r.deliver([]byte(`{"type":"batch","messages":[{"id":"m",`+bad+`}]}`), noOrigin) == nil || !strings.Contains(r.replay(), "zq1xyz") {
			t.Fatalf("no rejection quotes %s:\n%s", bad, r.replay())
		}
		r.remove(t, "m")
		r.lacks(t, "zq1xyz")
		if r.say("m", "sky is blue"); len(r.messages()) != 1 {
			t.Error("the mended message was not taken")
		}
	}
}

func TestARecordWhoseRequestWaitsIsNotIdle(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.commitAll(t, `{"text":"sky is blue","reply":true}`)
	r.settle()
	refusal := r.send(events.Command{Type: events.CommandDelete, IdleSince: events.Time{Time: time.Now()}})
	if refusal == nil || refusal.Code != events.CodeNotIdle {
		t.Errorf("got %v", refusal)
	}
}

func TestAnEventThatCanNeverBePublishedIsCut(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.world.MaxBytes = 2000
	r.say("m", strings.Repeat("sky ", 2000))
	accepted := must(events.DataOf[events.Accepted](r.eventsOf(events.MessageAccepted)[0]))
	if !accepted.Truncated || accepted.ID != "m" || len(r.eventsOf(events.RecordSettled)) == 0 {
		t.Errorf("got %+v, and %d events", accepted, len(r.events))
	}
}

func TestACommandOnARestoredStreamIsNoRedelivery(t *testing.T) {
	t.Parallel()
	r, start := newRig(), time.Unix(1000, 0)
	for i, step := range []struct {
		seq   uint64
		at    time.Duration
		taken bool
	}{
		{1, 2 * time.Second, true},
		{2, time.Second, true}, // from a new leader, whose clock is behind
		{1, 2 * time.Second, false},
		{2, 2*time.Second + time.Millisecond, true}, // the stream was restored to its first command
		{2, 2*time.Second + time.Millisecond, false},
	} {
		before := len(r.events)
		_ = r.deliver([]byte(`{"text":"sky"}`), core.Origin{Stream: "s", Seq: step.seq, Time: start.Add(step.at)})
		if taken := len(r.events) > before; taken != step.taken {
			t.Errorf("delivery %d: taken %v", i+1, taken)
		}
	}
}

func TestAnErasureThatFormat1LeftInTheOutboxIsCarriedOut(t *testing.T) {
	t.Parallel()
	r := newRig()
	payload := func(kind, data string) []byte {
		return fmt.Appendf(nil, `old %s {"v":1,"record":"r","seq":0,"type":%q,"data":%s}`, kind, kind, data)
	}
	must(r.world.SwapFormat(ctx, "", stage.Format1))
	must(r.world.Commit(ctx, "r", store.Commit{
		Change: core.Change{Listing: core.Listing{Enters: true, Updated: time.Now()}, Set: map[string][]byte{
			"h:log": []byte(`{"settings":{},"count":2,"controls":1}`),
			"c:1":   []byte(`{"after":2,"kind":"remove","n":1}`),
			"m:1":   []byte(`{"id":"a","n":1,"x":true}`),
			"s:1":   []byte(`{"id":"f00","t":"Zq1xyz (Archived f00)"}`),
		}},
		Payloads: [][]byte{
			payload(events.MessageAccepted, `{"id":"a","text":"Zq1xyz"}`), payload(events.MessageAccepted, `{"id":"b","text":"Zq2xyz"}`),
			payload(events.TopicSet, `{"topic":"Zq1xyz"}`), payload(events.MessageRemoved, `{"id":"a"}`),
		},
	}))
	check(r.runner.Upgrade(ctx))
	check(r.runner.Flush(ctx, "r"))
	if r.lacks(t, "Zq1xyz"); len(r.world.Kept()) != 2 || !strings.Contains(r.replay(), "Zq2xyz") {
		t.Errorf("the stream has\n%s", r.replay())
	}
}

// A worker of format 1 that is stopping commits once more, under its claim.
func TestTheUpgradeWaitsForAClaim(t *testing.T) {
	t.Parallel()
	r := newRig()
	log := func(count int) core.Change {
		return core.Change{Listing: core.Listing{Enters: true, Updated: time.Now()}, Set: map[string][]byte{"h:log": fmt.Appendf(nil, `{"settings":{},"count":%d}`, count)}}
	}
	claim := store.Claim{Part: core.PartAgent, Token: "old"}
	must(r.world.SwapFormat(ctx, "", stage.Format1))
	must(r.world.Commit(ctx, "r", store.Commit{Change: log(1)}))
	must(r.world.Claim(ctx, "r", claim, time.Hour))

	observed, _ := observer.New(zap.WarnLevel)
	r.runner.Log = zap.New(observed, zap.Hooks(func(zapcore.Entry) error { // it has begun to wait
		must(r.world.Commit(ctx, "r", store.Commit{Change: log(2), Claim: claim}))
		_, err := r.world.Release(ctx, "r", claim)
		return err
	}))
	check(r.runner.Upgrade(ctx))
	if fields := r.world.rawFields(); !strings.Contains(fields, `untraced={"messages":2`) {
		t.Errorf("the upgrade has missed the last message:\n%s", fields)
	}
}
