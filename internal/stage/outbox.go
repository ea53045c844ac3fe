package stage

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

const (
	// flushBatch is how many events are read from the outbox at once.
	flushBatch = 64
	// trustFor is how long events in hand are taken to be still unpublished. A worker
	// that was held up for longer asks again, or it might bring back an event that
	// another has published, and has since erased.
	trustFor = 2 * time.Second
)

// An Outlet is where a commit's effects leave the store.
type Outlet interface {
	// Publish returns once the event is durable. It may get an event twice.
	Publish(ctx context.Context, e Outgoing) error
	// Wake tells a stage that a record has work. It may be lost.
	Wake(ctx context.Context, record string, p core.Part)
}

// Outgoing is a numbered event.
type Outgoing struct {
	Record string
	Seq    uint64
	Type   string
	// ID is the same each time that this event is published, and differs from
	// that of an event of the same number in a store that was since restored.
	ID   string
	JSON []byte
}

// payloads writes events as "<commit> <type> <JSON with seq 0>".
func payloads(commit string, all []events.Event) ([][]byte, error) {
	out := make([][]byte, len(all))
	for i, e := range all {
		data, err := events.Marshal(e)
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", e.Type, err)
		}
		out[i] = append([]byte(commit+" "+e.Type+" "), data...)
	}
	return out, nil
}

func outgoing(record string, seq uint64, payload []byte) Outgoing {
	commit, rest, _ := bytes.Cut(payload, []byte(" "))
	kind, data, _ := bytes.Cut(rest, []byte(" "))
	number := strconv.FormatUint(seq, 10)
	return Outgoing{
		Record: record, Seq: seq, Type: string(kind), ID: record + ":" + number + ":" + string(commit),
		JSON: bytes.Replace(data, []byte(`"seq":0`), []byte(`"seq":`+number), 1),
	}
}

// Committed is a commit whose events and wake-ups have yet to go out.
type Committed struct {
	record   string
	receipt  Receipt
	payloads [][]byte
	wake     []core.Part
	sent     time.Time
	// awaited says that what the stage does next must come after the events.
	awaited bool
}

// Announce wakes the stages, and publishes a commit's events after any that are
// before them. If it is never called, the sweep does both.
func (r *Runner) Announce(ctx context.Context, c Committed) error {
	for _, p := range c.wake {
		r.Outlet.Wake(ctx, c.record, p)
	}
	switch waiting := c.receipt.Seq - c.receipt.Published; {
	case waiting == 0:
		return nil
	case !c.receipt.Repeat && waiting == uint64(len(c.payloads)):
		return r.publish(ctx, c.record, inHand{c.receipt.Published + 1, c.payloads, c.sent})
	case r.Swept && !c.awaited:
		return nil // whoever found the outbox empty goes on until it is empty again
	}
	return r.Flush(ctx, c.record)
}

// Flush publishes what is in a record's outbox.
func (r *Runner) Flush(ctx context.Context, record string) error {
	return r.publish(ctx, record, inHand{first: 1})
}

// inHand are the first events of an outbox, as it was no earlier than at.
type inHand struct {
	first    uint64
	payloads [][]byte
	at       time.Time
}

func (h inHand) trusted() bool { return len(h.payloads) > 0 && time.Since(h.at) < trustFor }

// publish waits for each event before it sends the next. If several were in
// flight, one could be lost in a reconnect and be overtaken.
func (r *Runner) publish(ctx context.Context, record string, h inHand) error {
	for {
		err := r.Retry(ctx, "publish an event", func() error {
			for ; h.trusted(); h.first, h.payloads = h.first+1, h.payloads[1:] {
				if err := r.Outlet.Publish(ctx, outgoing(record, h.first, h.payloads[0])); err != nil {
					return err
				}
			}
			return nil
		})
		if published := h.first - 1; err == nil {
			err = r.Retry(ctx, "read the outbox", func() (err error) {
				h.at = time.Now()
				h.first, h.payloads, err = r.Store.Outbox(ctx, record, published, flushBatch)
				return err
			})
		}
		if err != nil || len(h.payloads) == 0 {
			return err
		}
	}
}
