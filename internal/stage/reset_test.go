package stage_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
)

// commitAll takes commands as ingest's loop does a batch: all before any is published.
func (r *rig) commitAll(t *testing.T, script ...string) {
	t.Helper()
	for _, data := range script {
		in := stage.Intake{Record: "r", Delivery: commands.Delivery{Defaults: events.DefaultSettings()}}
		in.Parse([]byte(data))
		if _, refusal, err := r.runner.Ingest(ctx, in); refusal != nil || err != nil {
			t.Errorf("%s: %v, %v", data, refusal, err)
		}
	}
}

// playAudited takes commands, has any loss noticed, and lets the record settle.
func (r *rig) playAudited(t *testing.T, script ...string) {
	t.Helper()
	r.commitAll(t, script...)
	check(r.runner.Audit(ctx, "r"))
	r.settle()
}

func TestRecoveryGoesByWhatCameAfterTheLoss(t *testing.T) {
	t.Parallel()
	add := func(id, text string) string { return fmt.Sprintf(`{"id":%q,"text":"sky %s"}`, id, text) }
	remove := func(id string) string { return fmt.Sprintf(`{"type":"remove","message":%q}`, id) }
	const wipe, configure = `{"type":"delete"}`, `{"type":"configure","options":{"capacity":3}}`
	type all = []string
	for name, test := range map[string]struct {
		// waiting is committed before the loss is noticed, and later afterwards.
		kept, lost, waiting, later all
		want                       string
	}{
		"a lost message is removed behind a new one": {
			kept: all{add("a", "a")}, lost: all{add("b", "Zq1xyz")}, waiting: all{add("c", "c"), add("d", "d"), add("e", "e"), remove("b")},
			want: "50 a c d e",
		},
		"a retry of a lost message that was removed": {
			kept: all{add("a", "a")}, lost: all{add("b", "Zq1xyz"), remove("b")}, later: all{add("b", "Zq1xyz")},
			want: "50 a",
		},
		"a retry of a lost message that is removed now": {
			kept: all{add("a", "a")}, lost: all{add("b", "Zq1xyz")}, later: all{remove("b"), add("b", "Zq1xyz")},
			want: "50 a",
		},
		"a lost delete frees the ids": {
			kept: all{add("a", "a"), add("b", "Zq1xyz")}, lost: all{wipe}, waiting: all{add("c", "c")}, later: all{add("a", "a"), add("b", "b")},
			want: "50 c a b",
		},
		"a lost delete spares new options": {
			kept: all{add("a", "Zq1xyz")}, lost: all{wipe}, waiting: all{configure}, later: all{add("b", "b")},
			want: "3 b",
		},
		"a delete from before a flush spares new options": {
			lost: all{add("a", "Zq1xyz"), wipe, add("b", "b")}, waiting: all{configure}, later: all{add("c", "c")},
			want: "3 c",
		},
		"a new delete takes the place of lost erasures": {
			kept: all{add("a", "Zq1xyz"), add("b", "b")}, lost: all{wipe, add("d", "d"), remove("d")}, waiting: all{add("c", "c"), wipe, add("d", "d"), add("e", "e")},
			want: "50 d e",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig()
			r.playAudited(t, test.kept...)
			kept := len(r.world.writes)
			r.playAudited(t, test.lost...)
			r.world.goBack(kept)
			r.playAudited(t, test.waiting...)
			r.playAudited(t, test.later...)

			got := fmt.Sprint(must(r.reader.Record(ctx, "r")).Options.Capacity)
			for _, m := range r.messages() {
				got += " " + strings.TrimPrefix(m.Text, "sky ")
			}
			if r.lacks(t, "Zq1xyz"); got != test.want {
				t.Errorf("the capacity and the messages are %q; want %q", got, test.want)
			}
		})
	}
}

// The remove is committed by a worker whose clock is behind, in the place of a lost
// event that has been erased.
func TestNoClockDropsAnErasure(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.say("secret", "sky Zq1xyz")
	kept := len(r.world.writes)
	r.say("lost", "sky")
	r.remove(t, "lost")
	r.world.goBack(kept)
	r.runner.Stream = laterStream{r.world}
	r.remove(t, "secret")
	r.lacks(t, "Zq1xyz")
}

// laterStream has events from a worker whose clock is ahead.
type laterStream struct{ *world }

func (s laterStream) Next(ctx context.Context, record, kind string, offset uint64) (stage.Published, error) {
	e, err := s.world.Next(ctx, record, kind, offset)
	e.Time = e.Time.Add(time.Minute)
	return e, err
}

func TestAMessageThatWaitsOutTheFailoverOutlivesALostDelete(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.say("old", "sky Zq1xyz")
	kept := len(r.world.writes)
	r.world.before = func(string) {
		r.world.before = nil
		_ = r.send(events.Command{Type: events.CommandDelete})
		r.world.goBack(kept)
	}
	r.say("new", "sky is blue")
	r.lacks(t, "Zq1xyz")
	if left := r.messages(); len(left) != 1 || left[0].ID != "new" {
		t.Errorf("the record has %v", left)
	}
}

// exchange is what the proxy sends of a history, of which the record has the first so many.
func exchange(history []string, after int) string {
	c := events.Command{Type: events.CommandExchange, Exchange: &events.Exchange{After: after, Link: strings.Join(history[:after], "-")}}
	for i := after; i < len(history); i++ {
		c.Messages = append(c.Messages, events.Message{Text: history[i]})
		c.Exchange.Notes = append(c.Exchange.Notes, events.ExchangeNote{Link: strings.Join(history[:i+1], "-")})
	}
	return string(must(events.Marshal(c)))
}

// Were they taken for removed, the proxy would keep the older messages from the model for good.
func TestAProxiedConversationIsStoredAgainAfterALostDelete(t *testing.T) {
	t.Parallel()
	history := []string{"one", "two", "three", "four"}
	var links []string
	for i := range history {
		links = append(links, strings.Join(history[:i+1], "-"))
	}
	for name, waiting := range map[string][]string{
		"nothing":           nil,
		"its next message":  {exchange(history[:3], 2)},
		"all of it again":   {exchange(history[:3], 0)},
		"another's message": {`{"text":"other"}`},
		"options":           {`{"type":"configure","options":{"capacity":9}}`},
	} {
		r := newRig()
		r.playAudited(t, exchange(history[:2], 0))
		kept := len(r.world.writes)
		r.playAudited(t, `{"type":"delete"}`)
		r.world.goBack(kept)
		r.playAudited(t, waiting...)

		r.playAudited(t, exchange(history, must(r.reader.Thread(ctx, "r", links)).Matched))
		view := must(r.reader.Thread(ctx, "r", links))
		var live []string
		for _, m := range r.messages() {
			if m.Status != events.StatusRewound {
				live = append(live, m.Text)
			}
		}
		removed := slices.ContainsFunc(view.Fates, func(f threads.Fate) bool { return f.Removed })
		if !slices.Equal(live, history) || !view.Applies || removed {
			t.Errorf("after %s the record has %q, and the view is %+v", name, live, view)
		}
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

func TestAFailoverBetweenAnyTwoRequestsFailsNoCommand(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		`{"id":"lost","text":"sky is blue"}`,
		`{"id":"lost","text":"sky is another text"}`,
		`{"id":"lost","txt":"misspelt"}`,
		`{"type":"batch","messages":[{"id":"new","text":"sky"},{"id":"lost","text":"sky is another text"}]}`,
		`{"type":"pin","message":"lost"}`,
		`{"type":"restore","message":"lost"}`,
		`{"type":"remove","message":"lost"}`,
		`{"type":"delete"}`,
	} {
		for at, hit := 0, true; hit; at++ {
			r := newRig()
			r.say("kept", "sky is clear")
			kept := len(r.world.writes)
			r.say("lost", "sky is blue")
			requests := 0
			r.world.before = func(string) {
				if requests++; requests == at+1 {
					r.world.goBack(kept)
				}
			}
			_, refusal, err := r.runner.Ingest(ctx, intakes(command)[0])
			if hit = requests > at; err != nil || (refusal != nil && refusal.Code == events.CodeInternal) {
				t.Errorf("%s, with a failover before request %d: %v, %v", command, at, refusal, err)
			}
		}
	}
}

func TestAFoldEndsThoughTheStoreLosesHalfAUnitUnderIt(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.configure(events.Options{Topic: "none", Capacity: new(2)})
	r.addCall("a", "f", map[string]int{})
	kept := len(r.world.writes)
	r.addResult("a", "done")
	r.settle()
	r.add("sky", "sky", "sky")
	check(r.runner.Drain(ctx, "r", r.topic))
	r.world.before = func(request string) {
		if strings.Contains(request, "u:1") {
			r.world.before = nil
			r.world.goBack(kept)
		}
	}
	check(r.runner.Drain(ctx, "r", r.archive))
	if left := r.messages(); len(left) != 1 {
		t.Errorf("the store that went back has %+v", left)
	}
}
