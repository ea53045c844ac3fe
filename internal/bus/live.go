package bus

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"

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
		sub, err := b.Conn.Subscribe(b.eventsOf("*", kind), func(m *nats.Msg) {
			record, _, _ := strings.Cut(strings.TrimPrefix(m.Subject, b.join("events", "")), ".")
			erased(record)
		})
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

// Unsettled is the error of a command that JetStream stored, but that had not
// settled when the wait for it ended.
type Unsettled struct{ Cause error }

func (u *Unsettled) Error() string {
	return "the command is stored, but has not settled; are ingest, topic-worker and archive-worker running? " + u.Cause.Error()
}

func (u *Unsettled) Unwrap() error { return u.Cause }

// Do sends a command and returns the record's events from the command's first,
// until it has settled. The error of a rejected command is an *events.Error.
func (b *Bus) Do(ctx context.Context, record string, payload []byte) ([]events.Event, error) {
	sub, err := b.Conn.SubscribeSync(b.Events(record))
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	w := waiter{request: rand.Text()}
	if err := b.Send(ctx, record, w.request, payload); err != nil {
		return nil, err
	}
	for !w.done() {
		m, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			return w.events, &Unsettled{err}
		}
		var e events.Event
		if json.Unmarshal(m.Data, &e) == nil {
			w.see(e)
		}
	}
	return w.events, w.refusal
}

// waiter follows one request through a record's events.
type waiter struct {
	request string
	events  []events.Event
	// taken says that the request's own events are all in, and position is what
	// must then be settled.
	taken             bool
	position, settled int
	refusal           error
}

func (w *waiter) done() bool { return w.taken && w.settled >= w.position }

func (w *waiter) see(e events.Event) {
	ours := e.Request == w.request
	if ours || len(w.events) > 0 {
		w.events = append(w.events, e)
	}
	if ours {
		w.taken, w.position = e.Last, e.Position
	}
	switch {
	case e.Type == events.RecordSettled:
		settled, _ := events.DataOf[events.Settled](e)
		w.settled = max(w.settled, settled.Position)
	case e.Type == events.RecordDeleted:
		w.position = 0 // it never will settle
	case e.Type == events.RecordReset && w.taken:
		if lost, _ := events.DataOf[events.Reset](e); w.events[0].Seq >= lost.From {
			w.position, w.refusal = 0, events.Errorf(events.CodeUnavailable, "the store has gone back in time, and has lost the command; send it again")
		}
	case e.Type == events.CommandRejected && ours:
		rejected, _ := events.DataOf[events.Rejected](e)
		w.refusal = &events.Error{Code: rejected.Code, Message: rejected.Error}
	}
}
