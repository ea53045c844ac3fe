package stage_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// mortal ends its publisher's context after one event.
type mortal struct {
	stage.Outlet
	die context.CancelFunc
}

func (o mortal) Publish(ctx context.Context, all []stage.Outgoing, after uint64) ([]uint64, error) {
	offsets := must(o.Outlet.Publish(ctx, all[:1], after))
	o.die()
	return offsets, ctx.Err()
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
type mortalStore struct{ store.Store }

func (s mortalStore) Outbox(ctx context.Context, record string, trim store.Trim, limit int) (store.Front, error) {
	if ctx.Err() != nil {
		return store.Front{}, ctx.Err()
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

// refusing stores no event before a time.
type refusing struct {
	stage.Outlet
	until time.Time
}

func (o refusing) Publish(ctx context.Context, all []stage.Outgoing, after uint64) ([]uint64, error) {
	if time.Now().Before(o.until) {
		return nil, errors.New("the stream is full")
	}
	return o.Outlet.Publish(ctx, all, after)
}

func TestTheWaitForARecordsFirstEventIsOneOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.runner.Outages, r.runner.Outlet = &stage.Outages{}, refusing{r.world, time.Now().Add(time.Minute)}
		var adding sync.WaitGroup
		adding.Go(func() { r.add("sky") })
		time.Sleep(50 * time.Second)
		if lasting := r.runner.Outages.Lasting(49 * time.Second); len(lasting) != 1 {
			t.Errorf("the outages of 49 seconds are %v", lasting)
		}
		if adding.Wait(); len(r.eventsOf(events.MessageAccepted)) != 1 {
			t.Errorf("the events are %v", r.events)
		}
	})
}
