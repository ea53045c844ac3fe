package worker

import (
	"sync"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/stage"
)

// longestQueue bounds the records that wait in one worker. Those past it are left
// to the sweep.
const longestQueue = 4096

// A job is a turn of work on a record.
type job struct {
	record string
	cause  bus.Cause
	// commit, if set, has the events to publish, which saves reading them.
	commit *stage.Committed
}

// A pool works on at most size records at once, and never on one record twice at
// once. A record that is added while it runs is run again afterwards.
type pool struct {
	size int
	work func(job)
	// dry gets a signal when a slot is free and nothing waits.
	dry chan struct{}

	mu     sync.Mutex
	states map[string]poolState
	// jobs has each record's next turn.
	jobs    map[string]job
	queue   []string
	busy    int
	closed  bool
	running sync.WaitGroup
}

type poolState int

const (
	absent poolState = iota
	waiting
	working
	again
)

func newPool(size int, work func(job)) *pool {
	return &pool{size: size, work: work, dry: make(chan struct{}, 1), states: map[string]poolState{}, jobs: map[string]job{}}
}

func (p *pool) add(j job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch state := p.states[j.record]; {
	case state == working:
		p.states[j.record], p.jobs[j.record] = again, j
	case state != absent || p.closed:
	case p.busy < p.size:
		p.busy++
		p.states[j.record] = working
		p.running.Go(func() {
			for ok := true; ok; j, ok = p.next(j.record) {
				p.work(j)
			}
		})
	case len(p.queue) < longestQueue:
		j.commit = nil // a long queue must not hold events
		p.states[j.record], p.jobs[j.record], p.queue = waiting, j, append(p.queue, j.record)
	}
}

// next ends the work on one record, and takes the next job or gives up the slot.
func (p *pool) next(done string) (j job, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.states[done] == again {
		p.states[done], p.queue = waiting, append(p.queue, done)
	} else {
		delete(p.states, done)
	}
	if len(p.queue) == 0 || p.closed {
		p.busy--
		select {
		case p.dry <- struct{}{}:
		default:
		}
		return job{}, false
	}
	j, p.queue = p.jobs[p.queue[0]], p.queue[1:]
	p.states[j.record] = working
	delete(p.jobs, j.record)
	return j, true
}

func (p *pool) free() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.size - p.busy
}

// close drops what waits, and returns when the work under way has ended.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.running.Wait()
}
