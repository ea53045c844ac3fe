package search

import (
	"context"
	"fmt"
	"sync"
)

const (
	// pageSize is how many of a record's messages are loaded at once.
	pageSize = 256
	// maxLoads is how many records are loaded at once.
	maxLoads = 8
)

// A loader returns up to limit of a record's messages after a position, in order.
type loader func(ctx context.Context, record string, after, limit int) ([]message, error)

// A loading adds messages to an index from several goroutines.
type loading struct {
	load loader
	mu   sync.Mutex // guards x
	x    *index
}

// catchUp loads the messages that are shown and not yet in the index. Those that
// came before a failure stay.
func catchUp(ctx context.Context, x *index, load loader) error {
	var behind []int32
	for place := range x.records {
		if r := &x.records[place]; r.loaded < r.shown {
			behind = append(behind, int32(place))
		}
	}
	l := &loading{load: load, x: x}
	switch len(behind) {
	case 0:
		return nil
	case 1:
		return l.record(ctx, behind[0])
	}
	return l.records(ctx, behind)
}

// records loads several records, and stops at the first failure.
func (l *loading) records(ctx context.Context, places []int32) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	queue := make(chan int32, len(places))
	for _, place := range places {
		queue <- place
	}
	close(queue)
	var group sync.WaitGroup
	for range min(len(places), maxLoads) {
		group.Go(func() {
			for place := range queue {
				if err := l.record(ctx, place); err != nil {
					fail(err)
					return
				}
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

// record loads one record. No other goroutine may load the same.
func (l *loading) record(ctx context.Context, place int32) error {
	r := &l.x.records[place]
	for r.loaded < r.shown {
		if err := ctx.Err(); err != nil {
			return err
		}
		after := r.loaded
		messages, err := l.load(ctx, r.name, after, min(pageSize, r.shown-after))
		if err != nil {
			return fmt.Errorf("load the messages of %s after %d: %w", r.name, after, err)
		}
		l.add(place, messages)
		if r.loaded == after {
			break // the record was deleted meanwhile
		}
	}
	return nil
}

func (l *loading) add(place int32, messages []message) {
	readings := make([]reading, len(messages))
	for i, m := range messages {
		readings[i] = l.x.lexicon.read(m)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &l.x.records[place]
	for _, d := range readings {
		if d.N > r.loaded && d.N <= r.shown {
			l.x.add(place, d)
		}
	}
}
