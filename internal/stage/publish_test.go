package stage_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
)

// mortal ends its publisher's context instead of publishing event 2.
type mortal struct {
	stage.Outlet
	die context.CancelFunc
}

func (o mortal) Publish(ctx context.Context, e stage.Outgoing, after uint64) (uint64, error) {
	if e.Seq == 2 {
		o.die()
		return 0, ctx.Err()
	}
	return o.Outlet.Publish(ctx, e, after)
}

func TestASweepLeavesAnOutboxToItsPublisherUntilThatFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.runner.Swept = true
		r.commitAll(t, `{"text":"sky"}`, `{"text":"sky"}`, `{"text":"sky"}`)

		life, die := context.WithCancel(ctx)
		first := &stage.Runner{Store: mortalStore{r.world}, Outlet: mortal{r.world, die}, Stream: r.world, Log: r.runner.Log}
		if err := first.Flush(life, "r"); err == nil || len(r.events) != 1 {
			t.Fatalf("the first publisher ended with %v after %d events", err, len(r.events))
		}

		var requests []string
		r.world.before = func(request string) { requests = append(requests, request) }
		if check(r.runner.Flush(ctx, "r")); len(r.events) != 1 || slices.Contains(requests, "next") {
			t.Errorf("the sweep raced a publisher at work: %s", strings.Join(requests, ", "))
		}

		time.Sleep(500 * time.Millisecond)
		if check(r.runner.Flush(ctx, "r")); len(r.eventsOf(events.MessageAccepted)) != 3 {
			t.Errorf("the next sweep left %d events for 3 messages", len(r.eventsOf(events.MessageAccepted)))
		}
	})
}

// mortalStore takes no trim from a publisher that has died.
type mortalStore struct{ stage.Store }

func (s mortalStore) Outbox(ctx context.Context, record string, trim stage.Trim, limit int) (stage.Front, error) {
	if ctx.Err() != nil {
		return stage.Front{}, ctx.Err()
	}
	return s.Store.Outbox(ctx, record, trim, limit)
}

func TestALostEventIsNotTakenForAPublisherAtWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.runner.Swept = true
		r.add("sky")
		r.world.goBack(0)
		if r.add("sky"); len(r.eventsOf(events.RecordReset)) != 1 {
			t.Errorf("the loss was reported %d times", len(r.eventsOf(events.RecordReset)))
		}
	})
}
