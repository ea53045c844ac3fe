package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/pkg/events"
)

// deltaBuffer pieces of a reply wait for a slow reader. Further ones are dropped.
const deltaBuffer = 2048

// stream answers with server-sent events. Each reader has its own JetStream
// consumer, which pulls only as fast as the reader reads.
func (g *gateway) stream(c *call) error {
	after, err := parseCount("after or Last-Event-ID", cmp.Or(c.r.Header.Get("Last-Event-ID"), c.params.Get("after")))
	if err != nil {
		return err
	}
	leave, err := g.quotas.open(c, 1)
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := context.WithCancel(c.r.Context())
	defer cancel()
	defer context.AfterFunc(g.stopping, cancel)()
	if c.guest != nil {
		defer time.AfterFunc(time.Until(c.guest.Expires), cancel).Stop()
	}

	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no")
	// A failure from here on ends the stream with no error: after an error status
	// EventSource would never come back.
	out := &frames{g: g, c: c, after: uint64(after)}
	// Subscribed before the headers leave, so that a caller who then asks for a
	// reply gets all of its text.
	deltas := make(chan *nats.Msg, deltaBuffer)
	if sub, err := g.Bus.Conn.ChanSubscribe(g.Bus.Stream(c.record), deltas); err == nil { // else Follow fails too
		defer func() { _ = sub.Unsubscribe() }()
	}
	reading, done := context.WithTimeout(ctx, g.limits.request)
	now, _ := g.Reader.Record(reading, c.record) // without it, only deltas of a run under way are lost
	done()
	out.write("retry: 1000\n\n")

	stored := make(chan events.Event)
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, out.interrupt)()
	group.Go(func() error {
		err := g.Bus.Follow(ctx, c.record, uint64(after), func(e events.Event) error {
			select {
			case stored <- e:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if ctx.Err() == nil {
			g.Log.Warn("a stream of events broke off", zap.String("record", c.record), zap.Error(err))
		}
		return err
	})
	group.Go(func() error { return newWeave(out, now, uint64(after), deltas).run(ctx, stored, g.limits.keepAlive) })
	if c.Tenant != "" {
		group.Go(func() error { return g.whileValid(ctx, c) })
	}
	_ = group.Wait()
	return nil
}

// frames writes server-sent events. After a failure it writes nothing.
type frames struct {
	g     *gateway
	c     *call
	after uint64
	err   error

	mu      sync.Mutex
	writing bool
}

func (f *frames) event(e events.Event) {
	e, shown := f.c.shown(e)
	if !shown || e.Seq <= f.after {
		return
	}
	if data, err := events.Marshal(e); err == nil {
		f.write("id: %d\nevent: %s\ndata: %s\n\n", e.Seq, e.Type, data)
	}
}

func (f *frames) delta(d events.Delta) {
	if data, err := events.Marshal(d); err == nil {
		f.write("event: delta\ndata: %s\n\n", data)
	}
}

func (f *frames) keepAlive() { f.write(": keep-alive\n\n") }

func (f *frames) failure() error { return f.err }

func (f *frames) write(format string, args ...any) {
	if f.err != nil {
		return
	}
	f.g.limitWrite(f.c.w)
	f.setWriting(true)
	defer f.setWriting(false)
	_, f.err = fmt.Fprintf(f.c.w, format, args...)
	if f.err == nil {
		f.err = http.NewResponseController(f.c.w).Flush()
	}
}

func (f *frames) setWriting(writing bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writing = writing
}

// interrupt ends a write that waits for a stalled reader.
func (f *frames) interrupt() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.writing {
		_ = http.NewResponseController(f.c.w).SetWriteDeadline(time.Now())
	}
}
