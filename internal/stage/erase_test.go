package stage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/stage"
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

func TestALostMessageCanBeErased(t *testing.T) {
	t.Parallel()
	for _, erasure := range []events.Command{{Type: events.CommandRemove, Target: "lost"}, {Type: events.CommandDelete}} {
		for _, flushed := range []bool{false, true} {
			r := newRig()
			r.say("kept", "sky is blue")
			kept, from := len(r.world.writes), len(r.events)+1
			if flushed {
				kept, from = 0, 1
			}
			r.say("lost", "sky Zq1xyz")
			through := len(r.events)
			r.world.goBack(kept)
			if err := r.send(erasure); err != nil {
				t.Fatal(err)
			}
			r.lacks(t, "Zq1xyz")
			notice, want := r.events[through], fmt.Sprintf(`{"from":%d,"through":%d}`, from, through)
			if notice.Type != events.RecordReset || string(notice.Data) != want || int(notice.Seq) != through+1 {
				t.Errorf("after event %d came %d, %s %s; want a reset with %s", through, notice.Seq, notice.Type, notice.Data, want)
			}
		}
	}
}

func TestALostDeleteSparesWhatCameAfterIt(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.say("old", "sky Zq1xyz")
	kept := len(r.world.writes)
	_ = r.send(events.Command{Type: events.CommandDelete})
	r.world.goBack(kept)
	r.say("new", "sky is blue")
	r.lacks(t, "Zq1xyz")
	if left := r.messages(); len(left) != 1 || left[0].ID != "new" {
		t.Errorf("the record has %v", left)
	}
}

func TestAStepFromBeforeAFailoverDoesNotLand(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.topic.Judge = telltale{}
	r.configure(events.Options{Topic: "SIMT"})
	r.settle()
	kept := len(r.world.writes)
	r.add("sky Zq1xyz")
	r.world.before = func(request string) {
		if request == "commit" {
			r.world.before = nil
			r.world.goBack(kept)
			_, _, err := r.runner.Ingest(ctx, intakes(`{"text":"sky Zq2xyz"}`)[0])
			check(err)
		}
	}
	if r.settle(); must(r.reader.Record(ctx, "r")).Topic != "Zq2xyz" {
		t.Errorf("the topic is %q, which no message of the record has", must(r.reader.Record(ctx, "r")).Topic)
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
	must(r.world.Commit(ctx, "r", stage.Commit{
		Change: core.Change{List: true, Set: map[string][]byte{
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
