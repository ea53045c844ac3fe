package bus

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/pkg/events"
)

// A Queue reads the commands that wait, beside the partitions' consumers.
type Queue struct {
	bus    *Bus
	stream jetstream.Stream
	// Generation names the stream's lifetime.
	Generation string
}

// Queue opens the command stream.
func (b *Bus) Queue(ctx context.Context) (*Queue, error) {
	stream, err := b.js.Stream(ctx, b.CommandStream())
	if err != nil {
		return nil, err
	}
	return &Queue{b, stream, stream.CachedInfo().Config.Metadata[metaGeneration]}, nil
}

// Next returns the first command after seq that no worker has acked, or nil. The
// record may be "*".
func (q *Queue) Next(ctx context.Context, record string, seq uint64) (*Command, error) {
	msg, err := q.stream.GetMsg(ctx, seq+1, jetstream.WithGetMsgSubject(q.bus.join("cmd", "*", record)))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	if err == nil { // it must not have come from a stream that was made since
		_, err = q.bus.commandsOf(ctx, q.Generation)
	}
	if err != nil {
		return nil, err
	}
	number, _, _ := strings.Cut(strings.TrimPrefix(msg.Subject, q.bus.join("cmd", "")), ".")
	partition, err := strconv.Atoi(number)
	return q.bus.command(msg, q.Generation, partition), err
}

// AwaitTaken returns when ingest has taken every command that was stored before the call.
func (b *Bus) AwaitTaken(ctx context.Context) error {
	stream, err := b.js.Stream(ctx, b.CommandStream())
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	last := info.State.LastSeq
	for wait := 2 * time.Millisecond; info.State.Msgs > 0 && info.State.FirstSeq <= last; wait = min(2*wait, 200*time.Millisecond) {
		if delay.Sleep(ctx, wait) != nil {
			return ctx.Err()
		}
		if info, err = stream.Info(ctx); err != nil {
			return err
		}
	}
	return nil
}

// WaitingOf counts a tenant's commands that ingest has yet to take.
func (b *Bus) WaitingOf(ctx context.Context, tenant string) (count int, _ error) {
	held, err := b.heldOf(ctx, b.CommandStream(), b.join("cmd", ">"), tenant)
	for _, some := range held {
		count += some
	}
	return count, err
}

// heldOf counts, by record, a tenant's messages in a stream whose subjects end in the record.
func (b *Bus) heldOf(ctx context.Context, name, subjects, tenant string) (map[string]int, error) {
	stream, err := b.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(subjects))
	if err != nil {
		return nil, err
	}
	held := map[string]int{}
	for subject, count := range info.State.Subjects {
		record := subject[strings.LastIndex(subject, ".")+1:]
		if owner, _ := events.SplitRecord(record); owner == tenant {
			held[record] += int(count)
		}
	}
	return held, nil
}
