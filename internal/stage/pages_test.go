package stage_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// grow adds so many messages, each with its position for an id, and returns those.
func (r *rig) grow(count int) (ids []string) {
	first := len(r.eventsOf(events.MessageAccepted)) + 1
	for batch := range slices.Chunk(core.Range(first, first+count-1), events.MaxBatch) {
		c := events.Command{Type: events.CommandBatch}
		for _, n := range batch {
			ids = append(ids, strconv.Itoa(n))
			c.Messages = append(c.Messages, events.Message{ID: strconv.Itoa(n), Role: events.RoleAssistant, Text: "sky"})
		}
		if err := r.send(c); err != nil {
			panic(err)
		}
	}
	return ids
}

func (r *rig) shownIDs() (ids []string) {
	for _, m := range must(r.context()).Messages {
		ids = append(ids, m.ID)
	}
	return ids
}

func unlimited(compaction string) *rig {
	r := newRig()
	r.configure(events.Options{Compaction: compaction, Topic: "none", Capacity: new(0), MaxTokens: new(0), Summary: new(false)})
	return r
}

func TestALargeWindowIsAList(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r, want := unlimited(events.CompactionRolling), []string(nil)
		for range rapid.IntRange(1, 8).Draw(t, "changes") {
			want = append(want, r.grow(rapid.SampledFrom([]int{1, 63, 65, 300}).Draw(t, "added"))...)
			r.settle()
			at := rapid.IntRange(0, len(want)-1).Draw(t, "at")
			switch kind := rapid.SampledFrom([]string{"remove", "rewind", "evict"}).Draw(t, "kind"); kind {
			case "remove":
				_ = r.send(events.Command{Type: kind, Target: want[at]}) // the comparison shows a refusal
				want = slices.Delete(want, at, at+1)
			case "rewind":
				r.configure(events.Options{Capacity: new(max(at, 1))}) // so that nothing evicted comes back
				_ = r.send(events.Command{Type: kind, Target: want[at]})
				want = want[:at]
				if at == 0 {
					return
				}
			case "evict":
				r.configure(events.Options{Capacity: new(len(want) - at)})
				want = want[at:]
			}
			r.configure(events.Options{Capacity: new(0)})
			r.settle()
			if diff := cmp.Diff(want, r.shownIDs(), cmp.Comparer(slices.Equal[[]string])); diff != "" {
				t.Fatal(diff)
			}
			if window, sent := must(r.reader.Record(ctx, "r")).Tokens.Window, must(r.context()).Tokens; window != sent {
				t.Fatalf("the window is said to have %d tokens, and has %d", window, sent)
			}
		}
	})
}

func TestAMessageLoadsAndWritesNoMoreInALargeWindow(t *testing.T) {
	t.Parallel()
	for _, compaction := range []string{events.CompactionRolling, events.CompactionStepped} {
		r := unlimited(compaction)
		r.grow(3000)
		r.settle()
		r.world.before = func(request string) {
			if strings.Contains(request, " w:") {
				t.Errorf("%s: a message has a page loaded: %.100s", compaction, request)
			}
		}
		for range 100 {
			r.grow(1)
			r.settle()
		}
		r.world.before = nil
		if head := must(r.world.Fields(ctx, "r", []string{"h:window"}))[0]; len(head) > 6000 || len(r.shownIDs()) != 3100 {
			t.Errorf("%s: the head has %d bytes, and the context %d messages", compaction, len(head), len(r.shownIDs()))
		}
	}
}

func TestAReadBeginsAgainIfItsPagesHaveChanged(t *testing.T) {
	t.Parallel()
	r := unlimited(events.CompactionStepped)
	ids := r.grow(600)
	r.settle()
	r.world.before = func(request string) {
		if strings.Contains(request, " w:") {
			r.world.before = nil
			r.configure(events.Options{Capacity: new(500)})
			r.settle()
		}
	}
	if diff := cmp.Diff(ids[350:], r.shownIDs()); diff != "" {
		t.Error(diff)
	}
}
