package bus

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// Send publishes a command, and returns once JetStream has stored it. Sending
// again under the same request id, within two minutes, stores nothing new.
func (b *Bus) Send(ctx context.Context, record, request string, payload []byte) error {
	m := &nats.Msg{Subject: b.In(record), Data: payload, Header: traced(ctx, nats.Header{events.HeaderRequest: {request}})}
	_, err := b.js.PublishMsg(ctx, m, jetstream.WithMsgID(record+":"+request))
	switch {
	case errors.Is(err, nats.ErrMaxPayload):
		return events.Errorf(events.CodeLimit, "the command has %d bytes; with its headers it may have 1 MiB", len(payload))
	case errors.Is(err, jetstream.ErrNoStreamResponse):
		return events.Errorf(events.CodeUnavailable, "no stream takes %s; start Echo, with this prefix", b.In(record))
	case err != nil && ctx.Err() == nil:
		return events.Errorf(events.CodeUnavailable, "JetStream did not acknowledge the command: %v", explained(err))
	}
	return err
}

// A Command is one delivery from the command stream.
type Command struct {
	// Name is what followed "echo.in." in the subject. It may be no valid record.
	Name   string
	Header nats.Header
	Data   []byte
	// Generation names the stream's lifetime, in which Seq counts.
	Generation string
	Partition  int
	Seq        uint64
	Time       time.Time

	bus *Bus
}

func (b *Bus) command(msg *jetstream.RawStreamMsg, generation string, partition int) *Command {
	return &Command{
		Name: strings.TrimPrefix(msg.Subject, b.partition(partition)), Header: msg.Header, Data: msg.Data,
		Generation: generation, Partition: partition, Seq: msg.Sequence, Time: msg.Time, bus: b,
	}
}

// Shred overwrites the command in the stream's files.
func (c *Command) Shred(ctx context.Context) error {
	stream, err := c.bus.commandsOf(ctx, c.Generation)
	if err == nil {
		err = unlessGone(ctx, stream, c.Seq, stream.SecureDeleteMsg(ctx, c.Seq))
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// commandsOf returns the command stream, unless it is of another generation.
func (b *Bus) commandsOf(ctx context.Context, generation string) (jetstream.Stream, error) {
	stream, err := b.js.Stream(ctx, b.CommandStream())
	if err == nil && stream.CachedInfo().Config.Metadata[metaGeneration] != generation {
		return nil, jetstream.ErrStreamNotFound
	}
	return stream, err
}

// Partitions ensures the streams and returns the number of partitions.
func (b *Bus) Partitions(ctx context.Context) (int, error) {
	metadata, err := b.ensureAll(ctx)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(metadata[metaPartitions])
}
