package bus

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

const (
	// ackWait is how long a dead ingest worker holds up a quiet partition.
	ackWait = 4 * time.Second
	// A batch has at most batchCommands, and ends once it has batchBytes.
	batchCommands, batchBytes = 256, 256 << 10
	mostUnacked               = 2 * batchCommands
	// After mostCatchUps a worker draws another priority: it may be tied with one.
	mostCatchUps = 8
	pullGroup    = "ingest"
)

// Consume passes a partition's commands to handle, in batches, until ctx ends or
// it must begin again; call it again then. handle returns nil once every command
// of a batch is committed, and only then are they acked.
//
// However many workers consume a partition, none is handed a command before all
// earlier ones are committed or in the same batch. A command may be handed out
// again, also to two workers at once.
//
// NATS gives a partition's commands to the worker with the best priority, so that
// worker usually sees an unbroken series of deliveries. One that sees a break
// reads what came before from the stream, and does that first. Order rests on this
// alone, and the priorities only make it rare.
func (b *Bus) Consume(ctx context.Context, partition int, handle func([]*Command) error) error {
	p := &partitionReader{bus: b, partition: partition, handle: handle, reconnects: b.Conn.Stats().Reconnects}
	reconnected := b.Conn.StatusChanged(nats.CONNECTED)
	defer b.Conn.RemoveStatusListener(reconnected)
	deliveries, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer deliveries.Stop()
	defer context.AfterFunc(ctx, deliveries.Drain)()
	reading, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go func() {
		<-reconnected // the server may have crashed, so a quiet partition too begins again
		deliveries.Stop()
	}()

	// The iterator cannot say whether it has more without waiting, and a channel can.
	arrived, room := make(chan jetstream.Msg, batchCommands), semaphore.NewWeighted(batchBytes)
	var ended error
	go func() {
		defer close(arrived)
		ended = forward(reading, deliveries, room, arrived)
	}()
	for msg := range arrived {
		room.Release(weight(msg))
		if err := p.take(ctx, msg); err != nil {
			return err
		}
		if len(arrived) == 0 {
			if err := p.flush(); err != nil {
				return err
			}
		}
		if p.catchUps == mostCatchUps {
			deliveries.Drain()
		}
	}
	if errors.Is(ended, jetstream.ErrMsgIteratorClosed) && !b.Conn.IsClosed() {
		return nil
	}
	return ended
}

// forward passes on deliveries, each when there is room for it, and returns what ended them.
func forward(ctx context.Context, deliveries jetstream.MessagesContext, room *semaphore.Weighted, to chan<- jetstream.Msg) error {
	for {
		msg, err := deliveries.Next()
		if err != nil {
			return err
		}
		if err := room.Acquire(ctx, weight(msg)); err != nil {
			return err
		}
		to <- msg
	}
}

// weight is the room that a command takes of a batch. A small one counts as its share,
// so that the room bounds their number too. A huge one takes no more than there is.
func weight(msg jetstream.Msg) int64 {
	const share = batchBytes / batchCommands
	size := max(len(msg.Data()), share)
	return int64(min(size, batchBytes))
}

// A partitionReader puts one worker's deliveries in the stream's order.
type partitionReader struct {
	bus        *Bus
	partition  int
	generation string
	reconnects uint64
	handle     func([]*Command) error

	// All of the partition's commands up to through are committed or in batch.
	through uint64
	// unbroken says that the next first delivery follows through directly, if it is
	// the delivery after the one numbered latest.
	unbroken bool
	latest   uint64
	catchUps int

	batch []*Command
	bytes int
	acks  []jetstream.Msg
}

func (p *partitionReader) subjects() string { return p.bus.partition(p.partition) + ">" }

// EnsurePartition creates a partition's consumer if it is missing. If the account cannot
// have it, the error is ErrUnfit.
func (b *Bus) EnsurePartition(ctx context.Context, partition int) error {
	_, _, err := b.consumer(ctx, partition)
	return err
}

func (b *Bus) consumer(ctx context.Context, partition int) (_ jetstream.Consumer, generation string, err error) {
	metadata, err := b.ensureAll(ctx)
	if err != nil {
		return nil, "", err
	}
	// With the generation in the consumer's name, no command of a recreated stream
	// can be taken for one of the last.
	generation = metadata[metaGeneration]
	config := jetstream.ConsumerConfig{
		Durable: fmt.Sprintf("ingest-%d-%s", partition, generation), FilterSubject: b.partition(partition) + ">",
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: mostUnacked,
		PriorityPolicy: jetstream.PriorityPolicyPrioritized, PriorityGroups: []string{pullGroup},
		// The stream has all that is not acked, so the consumer may be lost. On disk it would be
		// written ten times a second, for each partition.
		MemoryStorage: true,
	}
	consumer, err := b.js.CreateOrUpdateConsumer(ctx, b.CommandStream(), config)
	if codeOf(err) != 0 { // one that an earlier release has put on disk stays there
		config.MemoryStorage = false
		consumer, err = b.js.CreateOrUpdateConsumer(ctx, b.CommandStream(), config)
	}
	if err != nil {
		return nil, "", fmt.Errorf("consumer of partition %d: %w", partition, unfit(err))
	}
	return consumer, generation, nil
}

func (p *partitionReader) open(ctx context.Context) (jetstream.MessagesContext, error) {
	consumer, generation, err := p.bus.consumer(ctx, p.partition)
	if err != nil {
		return nil, err
	}
	p.generation = generation
	if err := p.dropLeftovers(ctx, consumer.CachedInfo().AckFloor.Stream); err != nil {
		return nil, err
	}
	// A pull is short, because a paused worker is given commands until it expires.
	return consumer.Messages(
		jetstream.PullMaxMessagesWithBytesLimit(batchCommands, int(p.bus.Conn.MaxPayload())+batchBytes),
		jetstream.PullExpiry(3*time.Second), jetstream.PullHeartbeat(1500*time.Millisecond),
		jetstream.PullPriorityGroup(pullGroup), jetstream.PullPrioritized(rand.N(10)))
}

// dropLeftovers erases the commands that are acked and yet in the stream. A server that
// crashes can leave such, for good, and no remove would reach their text.
func (p *partitionReader) dropLeftovers(ctx context.Context, acked uint64) error {
	if err := p.catchUp(ctx, acked+1); err != nil {
		return err
	}
	if p.through == 0 {
		return nil
	}
	if err := p.flush(); err != nil {
		return err
	}
	stream, err := p.bus.commandsOf(ctx, p.generation)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(p.subjects()), jetstream.WithPurgeSequence(p.through+1))
}

func (p *partitionReader) take(ctx context.Context, msg jetstream.Msg) error {
	at, err := msg.Metadata()
	if err != nil {
		return err
	}
	if p.bus.Conn.Stats().Reconnects != p.reconnects {
		// A server that crashed may give the same numbers to other deliveries.
		return errors.New("the connection to NATS was lost")
	}
	if at.Sequence.Consumer != p.latest+1 {
		p.unbroken = false
	}
	p.latest = at.Sequence.Consumer
	seq, first := at.Sequence.Stream, at.NumDelivered == 1
	if seq > p.through {
		if !p.unbroken || !first {
			p.catchUps++
			if err := p.catchUp(ctx, seq); err != nil {
				return err
			}
		}
		p.unbroken = first
		err = p.add(&jetstream.RawStreamMsg{Subject: msg.Subject(), Header: msg.Headers(), Data: msg.Data(), Sequence: seq, Time: at.Timestamp})
	}
	p.acks = append(p.acks, msg)
	return err
}

// catchUp adds the commands before seq that no worker has acked.
func (p *partitionReader) catchUp(ctx context.Context, seq uint64) error {
	stream, err := p.bus.commandsOf(ctx, p.generation)
	if err != nil {
		return err
	}
	for {
		earlier, err := stream.GetMsg(ctx, p.through+1, jetstream.WithGetMsgSubject(p.subjects()))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil || earlier.Sequence >= seq {
			return err
		}
		// It must not have come from a stream that was made since.
		if _, err := p.bus.commandsOf(ctx, p.generation); err != nil {
			return err
		}
		if err := p.add(earlier); err != nil {
			return err
		}
	}
}

func (p *partitionReader) add(msg *jetstream.RawStreamMsg) error {
	if c := p.bus.command(msg, p.generation, p.partition); c.Name != probeName {
		p.batch = append(p.batch, c)
	}
	p.through, p.bytes = msg.Sequence, p.bytes+len(msg.Data)
	if len(p.batch) < batchCommands && p.bytes < batchBytes {
		return nil
	}
	return p.flush()
}

func (p *partitionReader) flush() error {
	if len(p.batch) > 0 {
		if err := p.handle(p.batch); err != nil {
			return err
		}
	}
	for _, msg := range p.acks {
		_ = msg.Ack() // after a lost ack the command comes again, and is known
	}
	p.batch, p.bytes, p.acks = nil, 0, nil
	return nil
}
