package worker

import (
	"sync"

	"github.com/echo/echo/internal/bus"
)

// longestQueue bounds the records that wait in one worker. Those past it are left
// to the sweep.
const longestQueue = 4096

// A pool works on at most size records at once, and never on one record twice at
// once. A record that is added while it runs is run again afterwards.
type pool struct {
	size int
	work func(record string, cause bus.Cause)
	// dry gets a signal when a slot is free and nothing waits.
	dry chan struct{}

	mu     sync.Mutex
	states map[string]poolState
	// causes has the first cause of each record's next turn.
	causes  map[string]bus.Cause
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

func newPool(size int, work func(record string, cause bus.Cause)) *pool {
	return &pool{size: size, work: work, dry: make(chan struct{}, 1), states: map[string]poolState{}, causes: map[string]bus.Cause{}}
}

func (p *pool) add(record string, cause bus.Cause) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch state := p.states[record]; {
	case state == working:
		p.states[record], p.causes[record] = again, cause
	case state != absent || p.closed:
	case p.busy < p.size:
		p.busy++
		p.states[record] = working
		p.running.Go(func() {
			for ok := true; ok; record, cause, ok = p.next(record) {
				p.work(record, cause)
			}
		})
	case len(p.queue) < longestQueue:
		p.states[record], p.causes[record], p.queue = waiting, cause, append(p.queue, record)
	}
}

// next ends the work on one record, and takes the next or gives up the slot.
func (p *pool) next(done string) (record string, cause bus.Cause, ok bool) {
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
		return "", cause, false
	}
	record, p.queue = p.queue[0], p.queue[1:]
	p.states[record], cause = working, p.causes[record]
	delete(p.causes, record)
	return record, cause, true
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
