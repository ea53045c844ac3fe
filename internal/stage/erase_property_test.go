package stage_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/pkg/events"
)

// ownWord is the word that only one drawn message has.
var ownWord = regexp.MustCompile(`Zq\d+xyz`)

func wordOf(id string) string { return "Zq" + id + "xyz" }

func wordsIn(texts ...string) string {
	words := ownWord.FindAllString(strings.Join(texts, " "), -1)
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

func wordsOf(lines []core.Line) (words string) {
	for _, line := range lines {
		words += line.Text + " "
	}
	return wordsIn(words)
}

// telltale is a judge whose labels repeat the own words of all that they are made from.
type telltale struct{ firstWord }

func (telltale) Label(lines []core.Line, _ bool) string { return wordsOf(lines) }

// parrot is a model that repeats the own words of all that it is shown. Other work goes
// on while it is asked.
type parrot struct{ world *world }

func (p parrot) Review(_ context.Context, questions []topic.Case) (opinions []topic.Opinion, _ events.Usage, _ error) {
	p.world.yield("model")
	for _, q := range questions {
		opinions = append(opinions, firstWord{}.Weigh(q))
	}
	return opinions, events.Usage{Calls: 1}, nil
}

func (p parrot) Label(_ context.Context, lines []core.Line, _ bool) (string, events.Usage, error) {
	p.world.yield("model")
	return wordsOf(lines), events.Usage{Calls: 1}, nil
}

func (p parrot) Describe(_ context.Context, text string, _ int) (string, events.Usage, error) {
	p.world.yield("model")
	return "On " + wordsIn(text), events.Usage{Calls: 1}, nil
}

func (p parrot) Summarise(_ context.Context, summary string, lines []core.Line, limit int) (string, events.Usage, error) {
	p.world.yield("model")
	if lines[0].N%3 != 0 {
		return summariser.Summarise(summary, lines, limit), events.Usage{}, nil
	}
	return "They spoke of " + wordsIn(summary, wordsOf(lines)), events.Usage{Calls: 1}, nil
}

// An inquiry is a rig whose erasures are held to their promise.
type inquiry struct {
	*rig
	t        *rapid.T
	hasModel bool
	// accepted has the words of the messages that have been announced, and erased those
	// that Echo has said are gone.
	accepted, erased []string
	// revived had been erased when the store went back, and may show until that is redone.
	revived []string
}

func newInquiry(t *rapid.T) *inquiry {
	q := &inquiry{rig: newRig(), t: t, hasModel: rapid.Bool().Draw(t, "synapse")}
	q.topic.Judge = telltale{}
	if q.hasModel {
		q.topic.Advisor, q.topic.ReviewAll, q.archive.Advisor = parrot{q.world}, true, parrot{q.world}
	}
	return q
}

// afterEachEvent checks, before anything else can happen, that an erasure which has
// been announced is complete.
func (q *inquiry) afterEachEvent(check func()) {
	seen, inner := 0, q.world.before
	q.world.before = func(request string) {
		for ; seen < len(q.events); seen++ {
			e := q.events[seen]
			q.lacksErased("a later event", string(e.Data))
			switch word := wordOf(must(events.DataOf[events.Ref](e)).ID); e.Type {
			case events.MessageAccepted:
				q.accepted = append(q.accepted, word)
			case events.MessageRemoved:
				q.erased = append(q.erased, word)
				check()
			case events.RecordReset:
				q.revived, q.erased = append(q.revived, q.erased...), nil
			case events.RecordDeleted:
				q.erased, q.accepted = append(q.erased, q.accepted...), nil
				check()
			}
		}
		if inner != nil {
			inner(request)
		}
	}
}

func (q *inquiry) lacksErased(where, text string) {
	for _, word := range ownWord.FindAllString(text, -1) {
		if slices.Contains(q.erased, word) {
			at := strings.Index(text, word)
			q.t.Errorf("%s has the erased %s: %s", where, word, text[max(0, at-200):min(len(text), at+50)])
		}
	}
}

func (q *inquiry) checkStream() { q.lacksErased("the stream", q.replay()) }

func (q *inquiry) checkAll() {
	q.checkStream()
	q.lacksErased("the store", q.world.rawFields())
}

// checkNothingElseIsGone demands a reason for each event that a replay lacks.
func (q *inquiry) checkNothingElseIsGone() {
	kept := q.world.Kept()
	for _, e := range q.events {
		if e.Seq < kept[0].Seq && kept[0].Type == events.RecordDeleted {
			continue
		}
		data := string(e.Data)
		if slices.ContainsFunc(kept, func(k events.Event) bool { return k.Seq == e.Seq }) ||
			slices.ContainsFunc(q.erased, func(word string) bool { return strings.Contains(data, word) }) {
			continue
		}
		about := must(events.DataOf[events.Verdict](e))
		switch {
		case e.Type == events.CommandRejected && strings.Contains(data, events.CodeInvalid):
		case e.Type == events.SummaryUpdated: // the line that it quotes may lack the word
		case e.Type == events.MessageArchived && slices.Contains(q.erased, wordOf(about.ID)):
		default:
			q.t.Fatalf("event %d is gone for no reason: %s %s", e.Seq, e.Type, data)
		}
	}
}

var erasingControls = []string{"configure", "pin", "unpin", "restore", "rewind", "remove", "remove", "remove", "remove", "remove", "delete"}

// withoutEarlyRemoves drops a remove that names a message yet to come.
func withoutEarlyRemoves(commands []events.Command) []events.Command {
	sent := map[string]bool{}
	return slices.DeleteFunc(commands, func(c events.Command) bool {
		for _, m := range messagesIn(c) {
			sent[m.ID] = true
		}
		return c.Type == events.CommandRemove && !sent[c.Target]
	})
}

func TestErasedIsErased(t *testing.T) {
	t.Parallel()
	erasures := 0
	rapid.Check(t, func(t *rapid.T) {
		q := newInquiry(t)
		s := q.schedule(t, drawCommands(t, erasingControls...))
		s.once = true // after a delete, a message that is sent again is a new one
		q.afterEachEvent(q.checkAll)
		s.play(func() {})
		q.world.yield("the end")
		q.checkAll()
		q.checkNothingElseIsGone()
		erasures += len(q.erased)
	})
	if erasures == 0 {
		t.Error("nothing was erased")
	}
}

// The store goes back between any two requests. Once Echo has looked, every erasure
// holds, also those that the store had lost, and a lost message can still be erased.
func TestErasedIsErasedThoughTheStoreGoesBack(t *testing.T) {
	t.Parallel()
	resets := 0
	rapid.Check(t, func(t *rapid.T) {
		q := newInquiry(t)
		commands := withoutEarlyRemoves(drawCommands(t, erasingControls...))
		s := q.schedule(t, commands)
		s.once = true
		interleave, countdown := q.world.before, 1+s.random.IntN(12*len(commands))
		lost, failedOver := rapid.SampledFrom([]int{1, 2, 3, 5, 10, 30, 1000}).Draw(t, "lost writes"), false
		// While an erasure has taken the latest event, the stream cannot tell how far the
		// record had got. If that comes to pass before the next event, seq may repeat.
		published, blind := -1, false
		q.world.before = func(request string) {
			if countdown--; countdown <= 0 && !failedOver && q.streamHasTheLatest() {
				failedOver, published = true, len(q.events)
				q.world.goBack(max(0, len(q.world.writes)-lost))
			}
			blind = blind || len(q.events) == published && !q.streamHasTheLatest()
			interleave(request)
		}
		q.afterEachEvent(q.checkStream)
		s.play(func() {})
		failedOver = true
		check(q.runner.Audit(ctx, "r"))
		q.settle()
		q.erased = append(q.erased, q.revived...)
		q.checkAll()

		for i, e := range q.events {
			if int(e.Seq) != i+1 && !blind {
				t.Fatalf("event %d has seq %d", i+1, e.Seq)
			}
		}
		for _, word := range slices.Clone(q.accepted) {
			id := strings.Trim(word, "Zqxyz")
			if err := q.send(events.Command{Type: events.CommandRemove, Target: id}); err != nil && !slices.Contains(q.erased, word) {
				t.Fatalf("remove %s: %v", id, err)
			}
		}
		q.settle()
		if left := wordsIn(q.replay(), q.world.rawFields()); left != "" {
			t.Fatalf("with every message removed, there is still %s", left)
		}
		resets += len(q.eventsOf(events.RecordReset))
	})
	if resets == 0 {
		t.Error("no store was found to have gone back")
	}
}

func (r *rig) streamHasTheLatest() bool {
	kept := r.world.Kept()
	return len(kept) > 0 && kept[len(kept)-1].Seq == r.events[len(r.events)-1].Seq
}

// replay returns the data of the events in the stream.
func (r *rig) replay() string {
	var all strings.Builder
	for _, e := range r.world.Kept() {
		fmt.Fprintln(&all, e.Seq, e.Type, string(e.Data))
	}
	return all.String()
}
