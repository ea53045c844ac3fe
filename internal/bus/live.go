package bus

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/pkg/events"
)

// Live is a plain subscription to a record's events and its replies' text.
type Live struct {
	bus      *Bus
	subs     []*nats.Subscription
	messages chan *nats.Msg
}

// liveBuffer holds all the events of the largest command.
const liveBuffer = 8192

// Listen subscribes to a record, or to "*".
func (b *Bus) Listen(record string) (*Live, error) {
	l := &Live{bus: b, messages: make(chan *nats.Msg, liveBuffer)}
	for _, subject := range []string{b.Events(record), b.Stream(record)} {
		sub, err := b.Conn.ChanSubscribe(subject, l.messages)
		if err != nil {
			l.Close()
			return nil, err
		}
		l.subs = append(l.subs, sub)
	}
	return l, nil
}

// Close unsubscribes.
func (l *Live) Close() {
	for _, sub := range l.subs {
		_ = sub.Unsubscribe() // fails only if the connection has closed it already
	}
}

// Next waits for an event or a delta.
func (l *Live) Next(ctx context.Context) (e *events.Event, delta *events.Delta, err error) {
	for e == nil && delta == nil {
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case m := <-l.messages:
			if dropped, _ := l.subs[0].Dropped(); dropped > 0 {
				return nil, nil, nats.ErrSlowConsumer
			}
			if strings.HasPrefix(m.Subject, l.bus.Stream("")) {
				err = json.Unmarshal(m.Data, &delta)
			} else {
				err = json.Unmarshal(m.Data, &e)
			}
			if err != nil {
				e, delta = nil, nil // not Echo's
			}
		}
	}
	return e, delta, nil
}

// OnErasure calls erased with each record that loses text, until ctx ends. It may miss some.
func (b *Bus) OnErasure(ctx context.Context, erased func(record string)) error {
	for _, kind := range []string{events.MessageRemoved, events.RecordDeleted} {
		sub, err := b.Conn.Subscribe(b.eventsOf("*", kind), func(m *nats.Msg) { erased(b.recordOfEvent(m.Subject)) })
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	}
	return nil
}

// Delta publishes a piece of a reply. It is not stored, and may be lost.
func (b *Bus) Delta(record string, delta events.Delta) {
	if data, err := events.Marshal(delta); err == nil {
		_ = b.Conn.Publish(b.Stream(record), data)
	}
}

// Watch signals after each of a record's events of a kind, from its return until ctx ends. It
// misses those that come while the connection is lost.
func (b *Bus) Watch(ctx context.Context, record, kind string) (<-chan struct{}, error) {
	if !b.Conn.IsConnected() {
		return nil, nats.ErrDisconnected
	}
	heard := make(chan struct{}, 1)
	sub, err := b.Conn.Subscribe(b.eventsOf(record, kind), func(*nats.Msg) {
		select {
		case heard <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	if err := b.Conn.FlushTimeout(watchPatience); err != nil {
		return nil, err
	}
	return heard, nil
}

// watchPatience is how long the server may take to confirm a subscription.
const watchPatience = 250 * time.Millisecond
