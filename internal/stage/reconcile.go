package stage

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/erase"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// reconcile makes the store agree with the stream, and returns the offset of the
// record's latest event. The stream may
//
//   - lack its latest events, which have expired or were erased;
//   - have events of the outbox, whose publisher has yet to trim it or has died;
//   - have events that the store never heard of, because it has gone back in time.
func (p *publisher) reconcile(ctx context.Context) (latest uint64, err error) {
	for ctx.Err() == nil {
		// The stream is read first, so that a sound store knows of all that it shows.
		last, err := p.stream.last(ctx)
		if err == nil {
			err = p.refresh(ctx)
		}
		if err != nil {
			return 0, err
		}
		if last.Seq <= p.front.Published.Seq {
			p.inDoubt = false
			return last.Offset, nil
		}
		fresh := time.Since(last.Stored).Abs() < busyFor // a wrong clock only brings back the race
		if p.givesWay && fresh && frontHas(p.front, p.record, last.Seq, last.ID) {
			return 0, errBusy
		}
		foreign, err := p.match(ctx, last)
		if err == nil && p.trim.Count == 0 && foreign.Offset != 0 {
			err = p.reset(ctx, foreign, last)
		}
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return 0, err
		}
	}
	return 0, context.Cause(ctx)
}

// match adds to the trim those of the front's events that have been published. It
// returns the first event, up to last, that is not one of them.
func (p *publisher) match(ctx context.Context, last Published) (foreign Published, err error) {
	published := p.front.Published
	start, err := p.stream.seek(ctx, core.Place{Seq: published.Seq + 1, Offset: published.Offset + 1})
	if err != nil {
		return foreign, err
	}
	front, err := eventsOf(p.front, p.record)
	if err != nil {
		return foreign, err
	}
	err = p.stream.each(ctx, "", start, func(found Published) (more bool, err error) {
		if found.Offset > last.Offset || found.Seq <= published.Seq {
			return found.Offset < last.Offset, nil
		}
		at := found.Seq - published.Seq - 1
		ours := at < uint64(len(front)) && front[at].ID == found.ID
		// An earlier event that is not there has been erased or has expired, unless it
		// was committed afterwards, by a store that had gone back. Only the workers' clocks
		// tell which, and no erasure is left to them.
		for _, e := range front[p.trim.Count:] {
			mayBeNew := !ours && (e.note.Erasure != nil || e.Event().Time.After(found.Time))
			if e.Seq >= found.Seq || mayBeNew {
				break
			}
			extendTrim(&p.trim, e, 0)
		}
		if !ours {
			foreign = found
			return false, nil
		}
		extendTrim(&p.trim, front[at], found.Offset)
		return p.trim.Count < len(front), nil
	})
	return foreign, err
}

// reset goes on after the events from first to last, whose commits the store has
// lost. It erases again what they erased, and then makes the trim that numbers the
// outbox from last on, behind a record.reset. After a crash it is done again.
func (p *publisher) reset(ctx context.Context, first, last Published) error {
	published := p.front.Published
	s := p.Load(ctx, p.record, core.AllParts, store.OffsetKey)
	if store.Offset(s) != published.Offset {
		return errors.Join(s.Err(), store.ErrConflict) // another publisher has been quicker
	}
	loss, err := p.loss(ctx, first, last)
	if err != nil {
		return err
	}
	err = p.guard(ctx, s, func() error {
		erase.Recover(s.BeginErase(), loss)
		return nil
	})
	if err != nil {
		return err
	}
	s.Expect(store.OffsetKey)
	done, err := p.commit(ctx, s, store.Commit{}, false)
	if err != nil {
		return err
	}
	p.Wake(ctx, done)

	lost := events.Reset{From: published.Seq + 1, Through: last.Seq}
	p.Log.Warn("the store has gone back in time, and has lost commits of a record",
		zap.String("record", p.record), zap.Uint64("from", lost.From), zap.Uint64("through", lost.Through))
	notice := payloads(rand.Text()[:12], []core.Event{core.NewEvent(p.record, events.RecordReset, time.Now(), lost)})
	p.trim = store.Trim{From: published.Seq, To: last.place(), First: notice[0], Trails: core.LostTrails(first.place(), last.place())}
	return nil
}

// loss reads the erasures among the lost events.
func (p *publisher) loss(ctx context.Context, first, last Published) (erase.Loss, error) {
	loss := erase.Loss{Through: last.Seq}
	var deleted, erased time.Time
	for _, kind := range []string{events.RecordDeleted, events.MessageRemoved} {
		err := p.stream.each(ctx, kind, first.Offset, func(e Published) (more bool, err error) {
			if e.Offset > last.Offset {
				return false, nil
			}
			erased = e.Time
			if kind == events.RecordDeleted {
				loss.Deleted, deleted = true, e.Time
				return true, nil
			}
			removed, _ := events.DataOf[events.Ref](e.Event) // Echo wrote it
			loss.Removed = append(loss.Removed, removed.ID)
			return true, nil
		})
		if err != nil {
			return loss, err
		}
	}
	if erased.IsZero() {
		return loss, nil
	}

	// All that the store has taken since it went back is still in the outbox.
	waiting, err := p.unpublished(ctx)
	for _, one := range waiting {
		e := one.Event()
		switch {
		case e.Type == events.RecordDeleted && e.Time.After(erased):
			return erase.Loss{Through: last.Seq}, nil // that has erased it all again
		case e.Type == events.RecordConfigured && e.Time.After(deleted):
			loss.Resumed = true
		case e.Type == events.MessageAccepted && e.Time.After(deleted) && loss.Newer == 0:
			accepted, _ := events.DataOf[events.Accepted](e) // Echo wrote it
			loss.Resumed, loss.Newer = true, accepted.N
		}
	}
	return loss, err
}

// unpublished returns all the events in the outbox.
func (p *publisher) unpublished(ctx context.Context) ([]Outgoing, error) {
	whole, err := p.outbox(ctx, p.record, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return eventsOf(whole, p.record)
}

func (r *Runner) outbox(ctx context.Context, record string, limit int) (store.Front, error) {
	return retried(ctx, r, "read the outbox", func() (store.Front, error) { return r.Store.Outbox(ctx, record, store.Trim{}, limit) })
}

// storeIsBehind says whether the stream's latest event of a record is one that the store
// has not made, which no publisher may have noticed yet.
func (r *Runner) storeIsBehind(ctx context.Context, record string) (bool, error) {
	if r.Stream == nil {
		return false, nil
	}
	last, err := recordStream{r, record}.last(ctx)
	if err != nil {
		return false, err
	}
	// No publisher gets further ahead of its trim than this.
	front, err := r.outbox(ctx, record, flushBatch)
	if err != nil || last.Seq <= front.Published.Seq {
		return false, err
	}
	return !frontHas(front, record, last.Seq, last.ID), nil
}
