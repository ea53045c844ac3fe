package bus

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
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
