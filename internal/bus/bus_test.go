package bus

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/events"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, url string) (context.Context, *Bus) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	b := must(New(servers.Connect(t, url), "", Limits{Partitions: 1}))
	b.patience = time.Minute // a slow machine must not turn a round into a retry
	must(b.Partitions(ctx))
	return ctx, b
}

// TestConsumeKeepsOrder has twelve workers, so that some share a priority, and each
// often fails with commands in hand.
func TestConsumeKeepsOrder(t *testing.T) {
	t.Parallel()
	const total = 2000
	url := servers.NATS(t)
	ctx, sender := open(t, url)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	var workers sync.WaitGroup
	committed, failures, random := 0, 0, rand.New(rand.NewPCG(1, 2))
	handle := func(batch []*Command) error {
		mu.Lock()
		defer mu.Unlock()
		if failures < 15 && random.IntN(10) == 0 {
			failures++
			return errors.New("this worker fails")
		}
		for _, c := range batch {
			if n := must(strconv.Atoi(string(c.Data))); n > committed+1 {
				t.Errorf("command %d came before %d", n, committed+1)
				stop()
			} else if committed = max(committed, n); committed == total {
				stop()
			}
		}
		return nil
	}
	for range 12 {
		_, b := open(t, url)
		workers.Go(func() {
			for ctx.Err() == nil {
				_ = b.Consume(ctx, 0, handle)
			}
		})
	}
	for n := 1; n <= total && ctx.Err() == nil; n++ {
		_ = sender.Send(ctx, "r", fmt.Sprint(n), fmt.Append(nil, n)) // a lost one fails the count
	}
	if workers.Wait(); committed != total || failures == 0 {
		t.Errorf("%d of %d commands are committed, after %d failures", committed, total, failures)
	}
}

func TestANewerStreamIsRefused(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	config := must(b.js.Stream(ctx, b.EventStream())).CachedInfo().Config
	config.Metadata[metaFormat] = "2"
	must(b.js.UpdateStream(ctx, config))
	if err := b.Ensure(ctx); !errors.Is(err, ErrFormat) {
		t.Errorf("got %v", err)
	}
}

func TestLimitsChangeAStreamAndZeroLeavesIt(t *testing.T) {
	t.Parallel()
	ctx, plain := open(t, servers.NATS(t))
	must(must(New(plain.Conn, "", Limits{EventAge: time.Hour, EventBytes: 1 << 20})).Partitions(ctx))
	must(plain.Partitions(ctx))
	if config := must(plain.js.Stream(ctx, plain.EventStream())).CachedInfo().Config; config.MaxAge != time.Hour || config.MaxBytes != 1<<20 {
		t.Errorf("the stream keeps %v and %d bytes", config.MaxAge, config.MaxBytes)
	}
}

func emit(ctx context.Context, b *Bus, record string, seq, after uint64) (uint64, error) {
	stored, err := b.Emit(ctx, record, numbered(record, seq, seq), after)
	if err != nil {
		return 0, err
	}
	return stored[0].Offset, nil
}

func numbered(record string, first, last uint64) (all []Outgoing) {
	for seq := first; seq <= last; seq++ {
		all = append(all, Outgoing{fmt.Sprint("a.", seq%3), fmt.Sprint(record, ":", seq), must(events.Marshal(events.Event{Record: record, Seq: seq}))})
	}
	return all
}

func TestAnEventIsStoredOnlyAfterTheExpectedOne(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	first := must(emit(ctx, b, "r", 1, 0))
	must(emit(ctx, b, "other", 1, 0))
	must(emit(ctx, b, "r", 2, first))
	for _, after := range []uint64{0, first} {
		if _, err := emit(ctx, b, "r", 3, after); !errors.Is(err, ErrOvertaken) {
			t.Errorf("after offset %d: %v", after, err)
		}
	}
}

func TestFollowResumesAnywhere(t *testing.T) {
	t.Parallel()
	const last = 20
	ctx, b := open(t, servers.NATS(t))
	var want []uint64
	for seq := uint64(1); seq <= last; seq++ {
		want = append(want, seq)
		for _, record := range []string{"r", "other"} {
			must(emit(ctx, b, record, seq, must(b.Last(ctx, record)).Offset))
		}
	}
	enough := errors.New("enough")
	for after := range uint64(last) {
		var got []uint64
		err := b.Follow(ctx, "r", after, func(e events.Event) error {
			if got = append(got, e.Seq); e.Seq == last {
				return enough
			}
			return nil
		})
		if !errors.Is(err, enough) || !slices.Equal(got, want[after:]) {
			t.Errorf("after %d: %v, %v", after, got, err)
		}
	}
}

func TestAWaitEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	_, err := b.do(ctx, "r", []byte(`{"text":"Anyone?"}`), func(*waiter) bool {
		b.Conn.Close() // the command has been acknowledged by now
		return false
	})
	if _, unsettled := errors.AsType[*Unsettled](err); !unsettled || !errors.Is(err, nats.ErrConnectionClosed) {
		t.Errorf("got %v", err)
	}
}
