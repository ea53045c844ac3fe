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

// Follow passes the stored events of a record, or of "*", to handle, from the one
// numbered after+1, and then the new ones as they come. It ends with ctx, or with
// an error from handle.
func (b *Bus) Follow(ctx context.Context, record string, after uint64, handle func(events.Event) error) (err error) {
	start := uint64(1)
	if after > 0 && record != "*" {
		if start, err = b.Seek(ctx, record, after+1); err != nil {
			return err
		}
	}
	deliveries, err := b.deliveries(ctx, record, start, false)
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

func (b *Bus) deliveries(ctx context.Context, record string, start uint64, headersOnly bool) (jetstream.MessagesContext, error) {
	consumer, err := b.js.OrderedConsumer(ctx, b.EventStream(), jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{b.Events(record)}, InactiveThreshold: 30 * time.Second, HeadersOnly: headersOnly,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: start,
	})
	if err != nil {
		return nil, err
	}
	return consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(256, 2*int(b.Conn.MaxPayload())))
}

// RecordsAfter returns the records that have events after an offset.
func (b *Bus) RecordsAfter(ctx context.Context, after uint64) (map[string]bool, error) {
	records := map[string]bool{}
	last, err := b.Last(ctx, "*")
	if err != nil || last.Offset <= after {
		return records, err
	}
	deliveries, err := b.deliveries(ctx, "*", after+1, true)
	if err != nil {
		return nil, err
	}
	defer deliveries.Stop()
	const silence = 5 * time.Second // the last event may be erased meanwhile, and never come
	for {
		waiting, cancel := context.WithTimeoutCause(ctx, silence, nats.ErrTimeout)
		msg, err := deliveries.Next(jetstream.NextContext(waiting))
		cancel()
		if err != nil {
			return nil, errors.Join(err, context.Cause(ctx))
		}
		records[b.recordOfEvent(msg.Subject())] = true
		at, err := msg.Metadata()
		if err != nil {
			return records, err
		}
		caughtUp := at.Sequence.Stream >= last.Offset || at.NumPending == 0
		if caughtUp {
			return records, nil
		}
	}
}
