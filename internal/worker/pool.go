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
	jobs  map[string]job
	queue []string
	busy  int
	// idle are goroutines that wait for a job, the latest last. A new one would spend a tenth of
	// a pass on growing its stack.
	idle    []chan job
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
		p.idleOne() <- j
	case len(p.queue) < longestQueue:
		j.commit = nil // a long queue must not hold events
		p.states[j.record], p.jobs[j.record], p.queue = waiting, j, append(p.queue, j.record)
	}
}

// idleOne takes an idle goroutine, or starts one.
func (p *pool) idleOne() chan<- job {
	if last := len(p.idle) - 1; last >= 0 {
		jobs := p.idle[last]
		p.idle = p.idle[:last]
		return jobs
	}
	jobs := make(chan job, 1)
	p.running.Go(func() {
		for j := range jobs {
			p.work(j)
			p.next(j.record, jobs)
		}
	})
	return jobs
}

// next ends the work on one record, and gives its goroutine the next job, or frees the slot.
func (p *pool) next(done string, jobs chan job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.states[done] == again {
		p.states[done], p.queue = waiting, append(p.queue, done)
	} else {
		delete(p.states, done)
	}
	if p.closed {
		close(jobs)
		return
	}
	if len(p.queue) == 0 {
		p.busy, p.idle = p.busy-1, append(p.idle, jobs)
		select {
		case p.dry <- struct{}{}:
		default:
		}
		return
	}
	j := p.jobs[p.queue[0]]
	p.states[j.record], p.queue = working, p.queue[1:]
	delete(p.jobs, j.record)
	jobs <- j
}

func (p *pool) free() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.size - p.busy
}

// close drops what waits, and returns when the work under way has ended.
func (p *pool) close() {
	p.mu.Lock()
	for _, jobs := range p.idle {
		close(jobs)
	}
	p.closed, p.idle = true, nil
	p.mu.Unlock()
	p.running.Wait()
}
