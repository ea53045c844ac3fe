package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/internal/testenv/servers"
)

// long is more events than one atomic batch needs.
const long = 2 * leastAtomic

// checkStored demands that the stream has each event where it is said to be, and says how many came in atomic batches.
func checkStored(ctx context.Context, t *testing.T, b *Bus, all []Outgoing, stored []Stored) (atomic int) {
	t.Helper()
	if len(stored) != len(all) || !slices.IsSortedFunc(stored, func(x, y Stored) int { return int(x.Offset) - int(y.Offset) }) {
		t.Errorf("%d events are at %v", len(all), stored)
		return 0
	}
	stream := must(b.js.Stream(ctx, b.EventStream()))
	for i, s := range stored {
		m := must(stream.GetMsg(ctx, s.Offset))
		if string(m.Data) != string(all[i].Data) {
			t.Errorf("offset %d has %s, want %s", s.Offset, m.Data, all[i].Data)
		}
		if m.Header.Get("Nats-Batch-Id") != "" {
			atomic++
		}
	}
	return atomic
}

func eventCount(ctx context.Context, b *Bus) int {
	return int(must(b.js.Stream(ctx, b.EventStream())).CachedInfo().State.Msgs)
}

func forbidAtomic(ctx context.Context, b *Bus) {
	config := must(b.js.Stream(ctx, b.EventStream())).CachedInfo().Config
	config.AllowAtomicPublish = false
	must(b.js.UpdateStream(ctx, config))
}

func TestRecordsThatShareRoundsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	var emitting sync.WaitGroup
	total := 0
	for i, count := range []int{1, 2, 3, 5, long, long, mostAtomic + 10} {
		total += count
		emitting.Go(func() {
			record := fmt.Sprint("r", i)
			all := numbered(record, 1, uint64(count))
			if atomic := checkStored(ctx, t, b, all, must(b.Emit(ctx, record, all, 0))); count >= long && atomic == 0 {
				t.Errorf("%d events went one by one", count)
			}
		})
	}
	if emitting.Wait(); eventCount(ctx, b) != total {
		t.Errorf("the stream has %d of %d events", eventCount(ctx, b), total)
	}
}

func TestNothingOfAnOvertakenBatchIsStored(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	first := must(emit(ctx, b, "r", 1, 0))
	must(emit(ctx, b, "r", 2, first))
	if stored, err := b.Emit(ctx, "r", numbered("r", 3, long), first); !errors.Is(err, ErrOvertaken) || len(stored) > 0 {
		t.Errorf("%v, %v", stored, err)
	}
	// A slow publisher repeats the first event. That must not take the rest past the condition.
	stored, err := b.Emit(ctx, "r", slices.Delete(numbered("r", 1, long), 1, 2), 0)
	if !errors.Is(err, ErrOvertaken) || eventCount(ctx, b) != 2 {
		t.Errorf("%v, %v; the stream has %d events", stored, err, eventCount(ctx, b))
	}
}

func TestOfTwoRivalsInARoundOneWins(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	rivals := []*emission{
		{record: "r", events: numbered("r", 1, long), trace: nats.Header{}},
		{record: "r", events: numbered("r", long+1, 2*long), trace: nats.Header{}},
	}
	if b.runRound(ctx, rivals); len(rivals[0].stored) == 0 || len(rivals[1].stored) > 0 {
		t.Errorf("they have stored %d and %d events", len(rivals[0].stored), len(rivals[1].stored))
	}
}

func TestABatchThatIsSentAgainIsStoredOnce(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	all := numbered("r", 1, long)
	must(b.Emit(ctx, "r", all, 0))
	stored, err := b.Emit(ctx, "r", all, 0)
	if err != nil && !errors.Is(err, ErrOvertaken) || slices.ContainsFunc(stored, func(s Stored) bool { return !s.Repeat }) || eventCount(ctx, b) != long {
		t.Errorf("%v, %v; the stream has %d events", stored, err, eventCount(ctx, b))
	}
}

// The publisher may find itself overtaken by its own batch, and then reads what the stream has.
func TestABatchWhoseAnswerIsLateIsStoredOnce(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	b.patience = 0
	_, err := b.Emit(ctx, "r", numbered("r", 1, long), 0)
	if err != nil && !errors.Is(err, ErrOvertaken) || eventCount(ctx, b) != long {
		t.Errorf("%v; the stream has %d events", err, eventCount(ctx, b))
	}
}

func TestAStreamWithoutAtomicBatchesWorksAndIsGivenThem(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	forbidAtomic(ctx, b)
	for _, record := range []string{"before", "after"} {
		all := numbered(record, 1, long)
		if atomic := checkStored(ctx, t, b, all, must(b.Emit(ctx, record, all, 0))); (atomic > 0) != (record == "after") {
			t.Errorf("%d events came in batches %s the start of a worker", atomic, record)
		}
		must(b.Partitions(ctx))
	}
}

func TestAConsumerOnDiskIsStillUsed(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	consumer, _, err := b.consumer(ctx, 0)
	config := must(consumer, err).CachedInfo().Config
	must(0, b.js.DeleteConsumer(ctx, b.CommandStream(), config.Name))
	config.MemoryStorage = false
	must(b.js.CreateConsumer(ctx, b.CommandStream(), config))
	if err := b.EnsurePartition(ctx, 0); err != nil {
		t.Error(err)
	}
}

// docs/wire.md tells users to copy events in this way.
func TestAnotherStreamCanSourceTheEvents(t *testing.T) {
	t.Parallel()
	ctx, b := open(t, servers.NATS(t))
	own := must(b.js.CreateStream(ctx, jetstream.StreamConfig{Name: "OWN", Sources: []*jetstream.StreamSource{{Name: b.EventStream()}}}))
	must(emit(ctx, b, "other", 1, 0))
	must(b.Emit(ctx, "r", numbered("r", 1, long), 0))
	must(0, procs.Until(ctx, func() error {
		if got := must(own.Info(ctx)).State.Msgs; got != long+1 {
			return fmt.Errorf("it has %d events", got)
		}
		return nil
	}))
}
