package stage_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

func intakes(script ...string) []stage.Intake {
	all := make([]stage.Intake, len(script))
	for i, command := range script {
		all[i] = stage.Intake{Record: "r", Delivery: commands.Delivery{
			Origin: core.Origin{Stream: "s", Seq: uint64(i + 1)}, Request: fmt.Sprint("q", i), Defaults: events.DefaultSettings(),
		}}
		all[i].Parse([]byte(command))
	}
	return all
}

func TestMessagesShareACommitAndKeepTheirOwnEvents(t *testing.T) {
	r := newRig()
	all := intakes(`{"id":"a","text":"sky"}`, `{"id":"a","text":"sky"}`, `{"id":"b","text":"sky"}`, `{"id":"a","text":"other"}`, `{"text":"sky"}`)
	for range 2 { // the second time they are redelivered
		done, taken := r.runner.IngestMessages(ctx, all)
		if check(r.runner.Announce(ctx, done)); taken != 3 {
			t.Errorf("it took %d commands; want those before the conflict", taken)
		}
	}
	var got []string
	for _, e := range r.events {
		got = append(got, fmt.Sprint(e.Request, " ", e.Type, " ", e.Position, e.Last))
	}
	if want := []string{"q0 message.accepted 2 true", "q1 message.duplicate 2 true", "q2 message.accepted 3 true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// forgetful loses the reply to every other commit.
type forgetful struct {
	store.Store
	commits int
}

func (s *forgetful) Commit(ctx context.Context, record string, c store.Commit) (store.Receipt, error) {
	receipt, err := s.Store.Commit(ctx, record, c)
	if s.commits++; s.commits%2 == 1 {
		return store.Receipt{}, errors.New("the connection broke")
	}
	return receipt, err
}

func TestALostReplyRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.runner.Store = &forgetful{Store: r.runner.Store}
		for seq := range uint64(4) {
			if err := r.deliver([]byte(`{"text":"sky"}`), core.Origin{Stream: "s", Seq: seq + 1}); err != nil {
				t.Fatal(err)
			}
			r.settle()
		}
		check(r.runner.Flush(ctx, "r"))
		if accepted, included := r.eventsOf(events.MessageAccepted), r.eventsOf(events.MessageIncluded); len(accepted) != 4 || len(included) != 4 {
			t.Errorf("4 messages gave %d acceptances and %d verdicts", len(accepted), len(included))
		}
	})
}

// Once a record's events have expired, the stream cannot tell that an event is late.
func TestAWorkerThatWasHeldUpPublishesNothingAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		done, _, err := r.runner.Ingest(ctx, intakes(`{"text":"sky"}`)[0])
		check(errors.Join(err, r.runner.Flush(ctx, "r")))
		time.Sleep(time.Minute)
		r.world.Recreate()
		if check(r.runner.Announce(ctx, done)); len(r.events) != 1 {
			t.Errorf("one event was published %d times", len(r.events))
		}
	})
}

type panicking struct{ firstWord }

func (panicking) Weigh(topic.Case) topic.Opinion { panic("a strange message") }

func TestAMessageThatNoJudgeCanTellIsKept(t *testing.T) {
	r := newRig()
	r.topic.Judge = panicking{}
	r.configure(events.Options{Topic: "SIMT"})
	r.add("sky", "pizza")
	if r.settle(); r.messages()[1].Status != events.StatusIncluded || r.messages()[1].Reason != events.ReasonUnjudged {
		t.Errorf("got %+v", r.messages()[1])
	}
}

func TestAnEventIsCutToFitTheBus(t *testing.T) {
	r := newRig()
	r.add(string(slices.Repeat([]byte("\u2028"), 170<<10))) // each takes six bytes in JSON
	e := r.eventsOf(events.MessageAccepted)[0]
	if size := len(must(events.Marshal(e))); size > 1<<20 || len(r.messages()[0].Text) != 510<<10 {
		t.Errorf("the event has %d bytes, and the message %d", size, len(r.messages()[0].Text))
	}
}
