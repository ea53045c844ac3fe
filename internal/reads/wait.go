package reads

import (
	"context"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

const (
	longestThrough = 10 * time.Second
	// A read that waits also looks unasked: seldom if it hears of events, of which it may miss
	// one, and often if it cannot.
	seldom, often = time.Second, 10 * time.Millisecond
)

// A Watcher signals after each of a record's events of a kind, from its return until ctx ends.
type Watcher func(ctx context.Context, record, kind string) (<-chan struct{}, error)

// waitUntil calls reached until that is true or fails, or for as long as limit. It looks again
// after each event of a kind.
func (r *Reader) waitUntil(ctx context.Context, record, kind string, limit time.Duration, reached func() (bool, error)) (bool, error) {
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var heard <-chan struct{}
	pause := often
	if r.Watch != nil {
		heard, _ = r.Watch(waiting, record, kind) // without NATS the store can still be asked
	}
	if heard != nil {
		pause = seldom
	}
	for {
		if done, err := reached(); done || err != nil {
			return done, err
		}
		select {
		case <-waiting.Done():
			return false, nil
		case <-heard:
		case <-time.After(pause):
		}
	}
}

// awaitMessage waits until a message has been accepted.
func (r *Reader) awaitMessage(ctx context.Context, record, id string) error {
	if err := events.CheckID("through", id); err != nil {
		return err
	}
	has := func() (bool, error) {
		return view(ctx, r, record, func(s *core.State) (bool, error) { return s.Has(id), nil })
	}
	found, err := has()
	if !found && err == nil {
		found, err = r.waitUntil(ctx, record, events.MessageAccepted, longestThrough, has)
	}
	if !found && err == nil {
		return events.Errorf(events.CodeTimeout, "message %q has not reached record %s; it may have been rejected, or ingest may be down", id, record)
	}
	return err
}

// awaitSettling gives the archive stage a moment to catch up.
func (r *Reader) awaitSettling(ctx context.Context, record string) error {
	_, err := r.waitUntil(ctx, record, events.RecordSettled, core.LongestSettling, func() (bool, error) {
		return snapshot(ctx, r, record, func(s *core.Snapshot) (bool, error) { return !s.Unsettled(), nil })
	})
	return err
}
