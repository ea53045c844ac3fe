package bus

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// Emit stores an event, unless one of this id was stored a moment ago.
func (b *Bus) Emit(ctx context.Context, record, kind, id string, data []byte) (first bool, err error) {
	m := &nats.Msg{Subject: b.emit(record, kind), Data: data, Header: traced(ctx, nats.Header{})}
	ack, err := b.js.PublishMsg(ctx, m, jetstream.WithMsgID(id))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		return false, errors.Join(err, b.Ensure(ctx))
	}
	return err == nil && !ack.Duplicate, err
}

// Follow passes the stored events of a record, or of "*", to handle, from the one
// numbered after+1, and then the new ones as they come. It ends with ctx, or with
// an error from handle.
func (b *Bus) Follow(ctx context.Context, record string, after uint64, handle func(events.Event) error) error {
	start, err := b.resumeAt(ctx, record, after)
	if err != nil {
		return err
	}
	consumer, err := b.js.OrderedConsumer(ctx, b.EventStream(), jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{b.Events(record)}, InactiveThreshold: 30 * time.Second,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: start,
	})
	if err != nil {
		return err
	}
	deliveries, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(256, 2*int(b.Conn.MaxPayload())))
	if err != nil {
		return err
	}
	defer deliveries.Stop()
	for {
		msg, err := deliveries.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		var e events.Event
		if json.Unmarshal(msg.Data(), &e) != nil || e.Seq <= after {
			continue // not Echo's, or not wanted
		}
		if err := handle(e); err != nil {
			return err
		}
	}
}

// resumeAt returns a place in the stream before which a record has no event that
// is numbered above after. It bisects, so a long record costs no more to resume.
func (b *Bus) resumeAt(ctx context.Context, record string, after uint64) (uint64, error) {
	if after == 0 || record == "*" {
		return 1, nil
	}
	stream, err := b.js.Stream(ctx, b.EventStream())
	if err != nil {
		return 0, err
	}
	last, err := stream.GetLastMsgForSubject(ctx, b.Events(record))
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return 1, nil
	case err != nil:
		return 0, err
	case eventOf(last).Seq <= after:
		return last.Sequence + 1, nil
	}
	low, high := max(1, stream.CachedInfo().State.FirstSeq), last.Sequence
	for low < high {
		middle := low + (high-low)/2
		switch next, err := stream.GetMsg(ctx, middle, jetstream.WithGetMsgSubject(b.Events(record))); {
		case err == nil && eventOf(next).Seq <= after:
			low = next.Sequence + 1
		case err == nil || errors.Is(err, jetstream.ErrMsgNotFound):
			high = middle
		default:
			return 0, err
		}
	}
	return low, nil
}

// scan passes a stream's messages on a subject to handle, oldest first, until it
// says false or none is left.
func scan(ctx context.Context, stream jetstream.Stream, subject string, handle func(*jetstream.RawStreamMsg) bool) error {
	for seq := uint64(1); ; {
		msg, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil || !handle(msg) {
			return err
		}
		seq = msg.Sequence + 1
	}
}

// A Sieve sees a record's events in order, and then says which of them to erase.
type Sieve interface {
	See(events.Event)
	Tainted() []int
}

// Erase erases a record's rejected payloads, and those of its events that sieve
// picks, or all if it is nil. It is called just before event seq is published. If
// that is in the stream already, another worker has done the work, and whatever
// is there now came later and must stay.
func (b *Bus) Erase(ctx context.Context, record string, seq uint64, sieve Sieve) error {
	stream, err := b.js.Stream(ctx, b.EventStream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return errors.Join(err, b.Ensure(ctx))
	} else if err != nil {
		return err
	}
	rejected, err := b.js.Stream(ctx, b.RejectedStream())
	if err != nil {
		return errors.Join(err, b.Ensure(ctx))
	}
	last, err := stream.GetLastMsgForSubject(ctx, b.Events(record))
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return err
	}
	if last != nil && eventOf(last).Seq >= seq {
		return nil
	}
	err = rejected.Purge(ctx, jetstream.WithPurgeSubject(b.rejected(record)), jetstream.WithPurgeSequence(rejected.CachedInfo().State.LastSeq+1))
	if err != nil || last == nil {
		return err
	}
	if sieve == nil {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(b.Events(record)), jetstream.WithPurgeSequence(last.Sequence+1))
	}

	var seen []uint64
	err = scan(ctx, stream, b.Events(record), func(msg *jetstream.RawStreamMsg) bool {
		if msg.Sequence <= last.Sequence {
			sieve.See(eventOf(msg))
			seen = append(seen, msg.Sequence)
		}
		return msg.Sequence < last.Sequence
	})
	for _, i := range sieve.Tainted() {
		if err == nil {
			err = shred(ctx, stream, seen[i])
		}
	}
	return err
}

func eventOf(msg *jetstream.RawStreamMsg) (e events.Event) {
	_ = json.Unmarshal(msg.Data, &e) // what is not Echo's reads as an event of no type
	return e
}
