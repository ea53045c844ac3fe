package gateway

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/pkg/events"
)

// output is where a weave writes.
type output interface {
	event(events.Event)
	delta(events.Delta)
	keepAlive()
	failure() error
}

// A weave merges a record's stored events with its replies' text, which comes
// live and so ahead of them. It keeps each delta between its run's start and end.
type weave struct {
	out    output
	deltas <-chan *nats.Msg
	// history is the latest event from before the stream opened. No delta is
	// written until seen has reached it.
	history, seen uint64
	running       string
	ended         map[string]bool
	// held waits for its run to start. The deltas behind it wait in the channel.
	held *events.Delta
}

func newWeave(out output, now events.Record, after uint64, deltas <-chan *nats.Msg) *weave {
	w := &weave{out: out, deltas: deltas, history: now.Seq, seen: after, ended: map[string]bool{}}
	if now.Run != nil {
		w.running = now.Run.Run
	}
	return w
}

func (w *weave) run(ctx context.Context, stored <-chan events.Event, keepAlive time.Duration) error {
	idle := time.NewTicker(keepAlive)
	defer idle.Stop()
	for w.out.failure() == nil {
		deltas := w.deltas
		if w.held != nil {
			deltas = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case e := <-stored:
			w.event(e)
			idle.Reset(keepAlive)
		case m := <-deltas:
			w.hold(m)
			w.release()
		case <-idle.C:
			w.held = nil // what it waits for is erased, or has aged out
			w.out.keepAlive()
		}
	}
	return w.out.failure()
}

func (w *weave) event(e events.Event) {
	// Deltas that were published before e came over the same connection, and so
	// are in the channel by now.
	for w.held == nil && len(w.deltas) > 0 {
		w.hold(<-w.deltas)
		w.release()
	}
	w.out.event(e)
	w.seen = max(w.seen, e.Seq)
	run, _ := events.DataOf[events.Run](e)
	switch e.Type {
	case events.RunStarted:
		if e.Seq > w.history {
			w.running = run.Run
		}
	case events.RunFinished, events.RunFailed:
		w.ended[run.Run] = true
	case events.RecordDeleted:
		if e.Seq > w.history {
			w.ended[w.running] = true
		}
	}
	w.release()
}

func (w *weave) hold(m *nats.Msg) {
	if json.Unmarshal(m.Data, &w.held) != nil {
		w.held = nil // not Echo's
	}
}

func (w *weave) release() {
	switch {
	case w.held == nil:
	case w.ended[w.held.Run]:
		w.held = nil
	case w.held.Run == w.running && w.seen >= w.history:
		w.out.delta(*w.held)
		w.held = nil
	}
}
