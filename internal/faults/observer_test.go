//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// An observer takes down a pipeline's events, from the stream and as a plain
// subscriber.
type observer struct {
	mu      sync.Mutex
	inboxes map[string]*inbox
}

type inbox struct {
	followed []events.Event
	heard    []uint64
	// news has a signal when followed has grown.
	news chan struct{}
}

func observe(p *pipeline) *observer {
	o := &observer{inboxes: map[string]*inbox{}}
	plain, err := p.js.Conn().Subscribe(p.prefix+".events.>", func(m *nats.Msg) {
		o.note(m.Data, func(in *inbox, e events.Event) { in.heard = append(in.heard, e.Seq) })
	})
	must(p.t, err)
	must(p.t, plain.SetPendingLimits(-1, -1))
	done := make(chan struct{})
	p.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for next := uint64(1); p.ctx.Err() == nil; linger(p.ctx, 50*time.Millisecond) {
			next = p.readEvents(next, func(data []byte) {
				o.note(data, func(in *inbox, e events.Event) {
					in.followed = append(in.followed, e)
					select {
					case in.news <- struct{}{}:
					default:
					}
				})
			})
		}
	}()
	return o
}

// readEvents passes on the stream's messages from a sequence, until none has come
// for a moment. It returns where to go on. A new consumer each time is what gets it
// through a restart of NATS quickly.
func (p *pipeline) readEvents(next uint64, handle func([]byte)) uint64 {
	ctx, cancel := context.WithTimeout(p.ctx, 2*time.Second)
	defer cancel()
	consumer, err := p.js.CreateConsumer(ctx, p.stream("EVENTS"), jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: next, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return next
	}
	deliveries, err := consumer.Messages(jetstream.PullMaxBytes(4 << 20))
	if err != nil {
		return next
	}
	defer deliveries.Stop()
	for delivered := uint64(1); p.ctx.Err() == nil; delivered++ {
		m, err := deliveries.Next(jetstream.NextMaxWait(time.Second))
		if err != nil {
			break
		}
		at, err := m.Metadata()
		if err != nil || at.Sequence.Consumer != delivered {
			break // a delivery was lost on its way
		}
		handle(m.Data())
		next = at.Sequence.Stream + 1
	}
	return next
}

func (o *observer) note(data []byte, add func(*inbox, events.Event)) {
	var e events.Event
	_ = json.Unmarshal(data, &e) // an event that cannot be read is missed, which the checker sees
	in := o.inbox(e.Record)
	o.mu.Lock()
	defer o.mu.Unlock()
	add(in, e)
}

func (o *observer) inbox(record string) *inbox {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.inboxes[record] == nil {
		o.inboxes[record] = &inbox{news: make(chan struct{}, 1)}
	}
	return o.inboxes[record]
}

// seen returns what has come for a record so far.
func (o *observer) seen(record string) (followed []events.Event, heard []uint64) {
	in := o.inbox(record)
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clip(in.followed), slices.Clip(in.heard)
}

// await passes a record's events to done, from the first, until it says true. It
// returns false if the record falls silent for too long.
func (p *pipeline) await(ctx context.Context, record string, done func(events.Event) bool) bool {
	for at := 0; ; {
		followed, _ := p.seen(record)
		if slices.ContainsFunc(followed[at:], done) {
			return true
		}
		at = len(followed)
		select {
		case <-p.inbox(record).news:
		case <-time.After(p.patience):
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// linger is for how long a fault lasts, never for waiting on a result.
func linger(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
