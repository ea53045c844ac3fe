package bus

import (
	"cmp"
	"context"
	"crypto/rand"

	fastjson "github.com/goccy/go-json"
	"github.com/nats-io/nats.go"

	"github.com/echo/echo/pkg/events"
)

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
	return b.do(ctx, record, payload, (*waiter).hasSettled)
}

// Deliver is Do, but waits only until ingest has committed the command. Every read has it then.
func (b *Bus) Deliver(ctx context.Context, record string, payload []byte) ([]events.Event, error) {
	return b.do(ctx, record, payload, (*waiter).isTaken)
}

func (b *Bus) do(ctx context.Context, record string, payload []byte, done func(*waiter) bool) ([]events.Event, error) {
	// A synchronous subscription would take half a megabyte for its queue.
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	arrived := make(chan []byte, 16)
	sub, err := b.Conn.Subscribe(b.Events(record), func(m *nats.Msg) {
		select {
		case arrived <- m.Data:
		case <-waiting.Done():
		}
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	sub.SetClosedHandler(func(string) { stop(nats.ErrConnectionClosed) })
	w := waiter{request: rand.Text()}
	if err := b.Send(ctx, record, w.request, payload); err != nil {
		return nil, err
	}
	for !done(&w) {
		select {
		case <-waiting.Done():
			return w.events, &Unsettled{cmp.Or(ctx.Err(), context.Cause(waiting))}
		case data := <-arrived:
			var e events.Event
			if fastjson.Unmarshal(data, &e) == nil {
				w.see(e)
			}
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

func (w *waiter) isTaken() bool    { return w.taken }
func (w *waiter) hasSettled() bool { return w.taken && w.settled >= w.position }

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
