// Package batch lets callers share a trip to a server, or a flush to a disk.
package batch

import (
	"context"
	"sync"
)

// A Queue runs one batch at a time, and makes the next of all that has come meanwhile. It
// never waits for company: an item that finds it idle is run at once, in its caller's goroutine.
type Queue[T any] struct {
	// Run does the work, and leaves the results in the items. The context is the caller's
	// if the item has found the Queue idle, and otherwise never ends.
	Run func(context.Context, []T)
	// Most bounds a batch.
	Most int

	mu      sync.Mutex
	running bool
	waiting []*group[T]
}

// A group is a batch that has yet to run.
type group[T any] struct {
	items []T
	done  chan struct{}
}

// Do returns when the item has been run. If ctx ends while it waits, Do returns that error. The
// item is then still run, so its caller must not touch it again.
func (q *Queue[T]) Do(ctx context.Context, item T) error {
	done := q.join(item)
	if done == nil {
		defer q.handOver()
		q.Run(ctx, []T{item})
		return nil
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// join returns nil if the Queue was idle, and the item is its caller's to run.
func (q *Queue[T]) join(item T) (done <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.running {
		q.running = true
		return nil
	}
	if len(q.waiting) == 0 || len(q.waiting[len(q.waiting)-1].items) == q.Most {
		q.waiting = append(q.waiting, &group[T]{done: make(chan struct{})})
	}
	last := q.waiting[len(q.waiting)-1]
	last.items = append(last.items, item)
	return last.done
}

// handOver leaves what waits to a goroutine, so that no caller works for others.
func (q *Queue[T]) handOver() {
	first := q.next()
	if first == nil {
		return
	}
	go func() {
		for g := first; g != nil; g = q.next() {
			q.Run(context.Background(), g.items)
			close(g.done)
		}
	}()
}

// next takes the oldest group, or makes the Queue idle.
func (q *Queue[T]) next() *group[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.running = false
		return nil
	}
	g := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	return g
}
