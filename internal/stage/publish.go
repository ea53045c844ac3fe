package stage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

const (
	// flushBatch events at most are published before the outbox is trimmed.
	flushBatch = 256
	// trustFor is how long a publisher believes that the stream has never had the event
	// in its hand, if the stream has none of the record's. They may all have expired.
	trustFor = 2 * time.Second
	// busyFor is how long after its latest event a publisher counts as still at work. It is
	// less than a sweep's wait, so that the first sweep takes over from one that has died.
	busyFor = 400 * time.Millisecond
)

var errBusy = errors.New("another publisher is at work")

// Committed is a commit whose events and wake-ups have yet to go out.
type Committed struct {
	record   string
	receipt  store.Receipt
	set      map[string][]byte
	payloads [][]byte
	wake     []core.Part
	sent     time.Time
	// awaited says that what the stage does next must come after the events.
	awaited bool
}

// Record returns the record of the commit.
func (c Committed) Record() string { return c.record }

// first says that the commit found the outbox empty. Whoever did so publishes until it
// is empty again.
func (c Committed) first() bool {
	return !c.receipt.Repeat && c.receipt.Seq-c.receipt.Published.Seq == uint64(len(c.payloads))
}

// Announce wakes the stages, and publishes a commit's events after any that are
// before them. If it is never called, the sweep does both.
func (r *Runner) Announce(ctx context.Context, c Committed) error {
	if !r.Wake(ctx, c) {
		return nil
	}
	return r.Publish(ctx, c)
}

// Wake is the quick half of Announce. It says whether Publish must follow.
func (r *Runner) Wake(ctx context.Context, c Committed) (publish bool) {
	for _, p := range c.wake {
		r.Outlet.Wake(ctx, c.record, p)
	}
	if c.receipt.Seq == c.receipt.Published.Seq {
		return false
	}
	return c.first() || c.awaited || !r.Swept
}

// Publish is the other half, which takes as long as the outbox's erasures do.
func (r *Runner) Publish(ctx context.Context, c Committed) error {
	p := r.publisher(c.record)
	p.givesWay = r.Swept && !c.awaited
	if c.first() {
		p.front, p.read = store.Front{Published: c.receipt.Published, Payloads: c.payloads[:min(len(c.payloads), flushBatch)]}, c.sent
	}
	return p.run(ctx)
}

// Flush publishes what is in a record's outbox. If the Runner is Swept, it may leave that
// to another publisher who is at it.
func (r *Runner) Flush(ctx context.Context, record string) error {
	p := r.publisher(record)
	p.givesWay = r.Swept
	return p.run(ctx)
}

// Audit is Flush, and finds out even with an empty outbox whether the store has lost
// commits of the record.
func (r *Runner) Audit(ctx context.Context, record string) error {
	p := r.publisher(record)
	p.inDoubt = true
	return p.run(ctx)
}

// A publisher empties one record's outbox. Any number may work on a record at once,
// since the stream takes an event only directly after the one that the publisher
// knows as the latest. So no event is stored twice, out of turn or after its erasure,
// and a store that has gone back in time is found out by its next event.
type publisher struct {
	*Runner
	record string
	stream recordStream

	// front is the outbox as it was no earlier than read, and trim what has been
	// published of it.
	front store.Front
	read  time.Time
	trim  store.Trim
	// inDoubt says that the stream may have events which the store does not know of.
	inDoubt bool
	// givesWay lets it stop when another is at work. A race is safe, but its loser must read
	// back the winner's events, and under a backlog the sweeps start many races.
	givesWay bool
}

func (r *Runner) publisher(record string) *publisher {
	return &publisher{Runner: r, record: record, stream: recordStream{r, record}}
}

func (p *publisher) run(ctx context.Context) error {
	if len(p.front.Payloads) == 0 && !p.inDoubt {
		if err := p.refresh(ctx); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		after, err := p.latest(ctx)
		if errors.Is(err, errBusy) {
			return nil
		}
		if err != nil || len(p.front.Payloads) == 0 {
			return err
		}
		err = p.send(ctx, after)
		p.inDoubt = errors.Is(err, ErrOvertaken)
		if p.inDoubt {
			err = nil
		}
		if err := errors.Join(err, p.refresh(ctx)); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// refresh trims the outbox, and reads on.
func (p *publisher) refresh(ctx context.Context) error {
	return p.Retry(ctx, "read the outbox", func() (err error) {
		p.read = time.Now()
		if p.front, err = p.Store.Outbox(ctx, p.record, p.trim, flushBatch); err != nil {
			return err
		}
		if p.front.Published.Seq < p.trim.To.Seq {
			p.inDoubt = true
		}
		p.trim = store.Trim{}
		return nil
	})
}

// latest returns the offset of the record's latest event.
func (p *publisher) latest(ctx context.Context) (offset uint64, err error) {
	if p.inDoubt && p.Stream != nil {
		return p.reconcile(ctx)
	}
	return p.front.Published.Offset, nil
}

// send publishes the front. It stops before an erasure that is not the first, whose
// trails the next trim completes.
func (p *publisher) send(ctx context.Context, after uint64) error {
	all := make([]Outgoing, 0, len(p.front.Payloads))
	for i := range p.front.Payloads {
		e, err := eventAt(p.front, p.record, i)
		if err != nil && i == 0 {
			return err
		}
		erases := e.note.Erasure != nil && p.Stream != nil
		if err != nil || (erases && i > 0) {
			break
		}
		if erases {
			if after, err = p.erase(ctx, *e.note.Erasure); err != nil {
				return err
			}
		}
		all = append(all, e)
	}
	return p.publish(ctx, all, after)
}

// publish adds to the trim what it has stored. It cuts an event that the stream will never
// take as it is.
func (p *publisher) publish(ctx context.Context, all []Outgoing, after uint64) error {
	for {
		err := p.Retry(ctx, "publish an event", func() error {
			if after == 0 && time.Since(p.read) >= trustFor {
				if err := p.confirm(ctx, all[0]); err != nil {
					return err
				}
			}
			offsets, err := p.Outlet.Publish(ctx, all, after)
			for _, offset := range offsets {
				extendTrim(&p.trim, all[0], offset)
				all, after = all[1:], offset
			}
			return err
		})
		if !errors.Is(err, ErrTooLarge) {
			return err
		}
		p.Log.Warn("cutting an event that is too large for NATS; max_payload and the stream's max_msg_size must allow 1 MiB",
			zap.String("record", p.record), zap.Uint64("seq", all[0].Seq))
		var cut bool
		if all[0], cut = all[0].halved(); !cut {
			return fmt.Errorf("publish event %d of %s: %w", all[0].Seq, p.record, err)
		}
	}
}

// confirm returns ErrOvertaken unless an event is still the first in the outbox.
func (p *publisher) confirm(ctx context.Context, e Outgoing) error {
	asked := time.Now()
	front, err := p.Store.Outbox(ctx, p.record, store.Trim{}, 1)
	if err != nil {
		return err
	}
	if !frontHas(front, p.record, e.Seq, e.ID) || time.Since(asked) >= trustFor {
		return ErrOvertaken
	}
	p.read = asked
	return nil
}
