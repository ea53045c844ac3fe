package stage

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// flushBatch is how many events are read from the outbox at once.
const flushBatch = 256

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
}

// Announce publishes a commit's events, after any that are before them, and then
// wakes the stages. If it is never called, the sweep does both.
func (r *Runner) Announce(ctx context.Context, c Committed) error {
	var err error
	switch first := c.receipt.Published + 1; {
	case c.receipt.Published == c.receipt.Seq:
	case !c.receipt.Repeat && c.receipt.Seq-c.receipt.Published == uint64(len(c.payloads)):
		err = r.publish(ctx, c.record, first, c.payloads)
	default:
		err = r.Flush(ctx, c.record)
	}
	for _, p := range c.wake {
		r.Outlet.Wake(ctx, c.record, p)
	}
	return err
}

// Flush publishes what is in a record's outbox.
func (r *Runner) Flush(ctx context.Context, record string) error {
	for {
		var first uint64
		var batch [][]byte
		err := r.Retry(ctx, "read the outbox", func() (err error) {
			first, batch, err = r.Store.Unpublished(ctx, record, flushBatch)
			return err
		})
		if err == nil {
			err = r.publish(ctx, record, first, batch)
		}
		if err != nil || len(batch) < flushBatch {
			return err
		}
	}
}

// publish waits for each event before it sends the next. If several were in
// flight, one could be lost in a reconnect and be overtaken.
func (r *Runner) publish(ctx context.Context, record string, first uint64, batch [][]byte) error {
	for i, payload := range batch {
		e := outgoing(record, first+uint64(i), payload)
		if err := r.Retry(ctx, "publish an event", func() error { return r.Outlet.Publish(ctx, e) }); err != nil {
			return err
		}
	}
	return r.Retry(ctx, "mark events published", func() error {
		return r.Store.Published(ctx, record, first+uint64(len(batch))-1)
	})
}
