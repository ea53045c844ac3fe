package cli

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

// checkAfter is the silence after which a feed looks for events that it missed.
const checkAfter = 3 * time.Second

// A feed gives a record's new events in order and once, with its replies' text
// between them. What the subscription misses it fetches from the stream.
type feed struct {
	remote *remote
	record string
	live   *client.Subscription
	// seq is that of the latest event that was queued.
	seq    uint64
	queued []events.Event
}

// openFeed returns the record as it was before the feed's first event.
func openFeed(ctx context.Context, r *remote, record string) (*feed, events.Record, error) {
	live, err := r.Subscribe(record)
	if err != nil {
		return nil, events.Record{}, err
	}
	state, err := r.Record(ctx, record)
	if err != nil && !hasCode(err, events.CodeNotFound) {
		live.Close()
		return nil, state, err
	}
	return &feed{remote: r, record: record, live: live, seq: state.Seq}, state, nil
}

func (f *feed) close() { f.live.Close() }

// next returns an empty update now and then.
func (f *feed) next(ctx context.Context) (client.Update, error) {
	if len(f.queued) > 0 {
		e := f.queued[0]
		f.queued = f.queued[1:]
		return client.Update{Event: &e}, nil
	}
	waiting, cancel := context.WithTimeout(ctx, checkAfter)
	defer cancel()
	update, err := f.live.Next(waiting)
	e := update.Event
	switch {
	case ctx.Err() != nil && err != nil:
		return update, ctx.Err()
	case errors.Is(err, nats.ErrSlowConsumer):
		again, err := f.remote.Subscribe(f.record)
		if err == nil {
			f.live.Close()
			f.live = again
		}
		return client.Update{}, err
	case err != nil:
		if state, _ := f.remote.Record(ctx, f.record); state.Seq > f.seq { // after a failure the next silence tries again
			f.catchUp(ctx, state.Seq)
		}
	case e == nil:
		return update, nil
	default:
		if f.seq > 0 && e.Seq > f.seq+1 {
			f.catchUp(ctx, e.Seq)
		}
		f.queue(*e)
	}
	return client.Update{}, nil
}

func (f *feed) queue(e events.Event) {
	if e.Seq > f.seq {
		f.seq, f.queued = e.Seq, append(f.queued, e)
	}
}

// catchUp gives up after a while, since the event may be erased or unpublished.
func (f *feed) catchUp(ctx context.Context, through uint64) {
	ctx, cancel := context.WithTimeout(ctx, checkAfter)
	defer cancel()
	_ = f.remote.Follow(ctx, f.record, f.seq, func(e events.Event) error {
		f.queue(e)
		if e.Seq >= through {
			return errEnough
		}
		return nil
	})
}
