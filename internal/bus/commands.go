package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// ackWait is how long a dead ingest worker holds up one partition.
const ackWait = 4 * time.Second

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
		return events.Errorf(events.CodeUnavailable, "JetStream did not store the command: %v", err)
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
	msg jetstream.Msg
}

// Ack ends the delivery, and lets the partition's next command come.
func (c *Command) Ack() { _ = c.msg.Ack() } // after a lost ack the command comes again, and is known

// Shred overwrites the command in the stream's files. Call it before Ack.
func (c *Command) Shred(ctx context.Context) error {
	stream, err := c.bus.js.Stream(ctx, c.bus.CommandStream())
	if err == nil && stream.CachedInfo().Config.Metadata[metaGeneration] == c.Generation {
		err = shred(ctx, stream, c.Seq)
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// shred erases a message unless it is gone already.
func shred(ctx context.Context, stream jetstream.Stream, seq uint64) error {
	err := stream.SecureDeleteMsg(ctx, seq)
	if err != nil {
		if _, probe := stream.GetMsg(ctx, seq); errors.Is(probe, jetstream.ErrMsgNotFound) {
			return nil
		}
	}
	return err
}

// Partitions ensures the streams and returns the number of partitions.
func (b *Bus) Partitions(ctx context.Context) (int, error) {
	metadata, err := b.commandStream(ctx)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(metadata[metaPartitions])
}

// Consume passes a partition's commands to handle, until ctx ends or the stream
// fails; call it again then. However many workers consume a partition, one of
// its commands is in flight at a time, which is what keeps their order.
func (b *Bus) Consume(ctx context.Context, partition int, handle func(*Command)) error {
	metadata, err := b.commandStream(ctx)
	if err != nil {
		return err
	}
	// With the generation in the consumer's name, no command of a recreated stream
	// can be taken for one of the last.
	generation := metadata[metaGeneration]
	consumer, err := b.js.CreateOrUpdateConsumer(ctx, b.CommandStream(), jetstream.ConsumerConfig{
		Durable: fmt.Sprintf("ingest-%d-%s", partition, generation), FilterSubject: b.partition(partition) + ">",
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: 1,
	})
	if err != nil {
		return fmt.Errorf("consumer of partition %d: %w", partition, err)
	}
	// One at a time, or a paused worker would go on being given commands.
	deliveries, err := consumer.Messages(jetstream.PullMaxMessages(1), jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(2*time.Second))
	if err != nil {
		return err
	}
	defer deliveries.Stop()
	defer context.AfterFunc(ctx, deliveries.Stop)()
	for {
		msg, err := deliveries.Next()
		if err != nil {
			return err
		}
		at, err := msg.Metadata()
		if err != nil {
			return err
		}
		deliver(&Command{
			Name: strings.TrimPrefix(msg.Subject(), b.partition(partition)), Header: msg.Headers(), Data: msg.Data(),
			Generation: generation, Partition: partition, Seq: at.Sequence.Stream, Time: at.Timestamp, bus: b, msg: msg,
		}, handle)
	}
}

// deliver keeps a command from being redelivered while handle waits out an outage.
func deliver(c *Command, handle func(*Command)) {
	done := make(chan struct{})
	defer close(done)
	slow := time.AfterFunc(ackWait/3, func() {
		for c.msg.InProgress() == nil {
			select {
			case <-done:
				return
			case <-time.After(ackWait / 3):
			}
		}
	})
	defer slow.Stop()
	handle(c)
}
