// Package proxy stands between a client and its model's provider. The client sends its whole
// history. The proxy finds that conversation's record, applies the record's compactions to the
// request's own bytes, and forwards them. What is new goes to echo.in beside the call.
//
// It keeps nothing that another replica would need, and no failure of Echo's fails a request.
//
//	conversation.go  a request's messages, and their links
//	route.go         which record they belong to, by the leads of leads.go
//	settle.go        reading that record, and when to wait for its stages
//	plan.go          what goes upstream
//	memory.go        what is added to that from the user's other records
//	turn.go          the call, with its rounds of recall.go
//	sender.go        what goes to echo.in, and usage.go what it says was used
package proxy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/events"
)

const (
	// storeTimeout is how long the store may take over one step. It is generous, since a request
	// that goes whole for no good reason costs the provider's cache.
	storeTimeout = time.Second
	probeEvery   = 100 * time.Millisecond
)

// Config is what a proxy works with.
type Config struct {
	Leads   Leads
	Records Records
	Bus     Bus
	// Defaults are the options that ingest gives every new record.
	Defaults events.Options
	Log      *zap.Logger
}

// Leads is the part of a [store.Store] that the proxy writes.
type Leads interface {
	Leads(ctx context.Context, keys []string) ([][]byte, error)
	SwapLeads(ctx context.Context, swaps []store.LeadSwap, ttl time.Duration) ([]store.LeadResult, error)
}

// Records is the part of a [reads.Reader] that the proxy uses.
type Records interface {
	Remember(ctx context.Context, record string, settings events.Settings, text string, unasked bool) ([]lookup.Memory, error)
	Recollect(ctx context.Context, record string, settings events.Settings, sources []events.Source) ([]lookup.Memory, error)
	Thread(ctx context.Context, record string, links []string) (threads.View, error)
}

// Bus publishes a command, and returns once it is stored.
type Bus interface {
	Send(ctx context.Context, record, request string, payload []byte) error
}

// A Proxy serves calls until it is closed.
type Proxy struct {
	Config
	gists  memo[gist]
	setups memo[setup]
	sender *sender
	// storeDown spares requests the wait for a store that has just failed, until a probe reaches it.
	storeDown atomic.Bool
	// stalledAt is when the stages last let a request wait in vain, in Unix nanoseconds.
	stalledAt atomic.Int64

	// life ends the work that outlasts a request.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// New returns a proxy. The values of ctx reach its background work, and its end does not.
func New(ctx context.Context, config Config) *Proxy {
	p := &Proxy{Config: config}
	p.life, p.end = context.WithCancel(context.WithoutCancel(ctx))
	p.sender = newSender(config.Bus, config.Log)
	return p
}

// Close waits up to grace for what has yet to be published. Call it when no call is served any more.
func (p *Proxy) Close(grace time.Duration) {
	defer time.AfterFunc(grace, p.end).Stop()
	p.sender.wait()
	p.end()
	p.background.Wait()
}

// Serve answers one call.
func (p *Proxy) Serve(call *upstream.Call) {
	began := time.Now()
	c, err := p.read(call)
	if err != nil {
		p.Log.Debug("a request goes upstream unread", zap.Error(err))
		telemetry.ProxySent(call.Upstream.Name, telemetry.SentUnread, time.Since(began))
		call.Pass()
		return
	}
	t := &turn{Proxy: p, call: call, conversation: c, began: began}
	t.serve(call.Request.Context())
}

// withStore runs a step that needs the store, and says whether it succeeded.
func (p *Proxy) withStore(ctx context.Context, step func(context.Context) error) bool {
	if p.storeDown.Load() {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	err := step(limited)
	if err == nil || ctx.Err() != nil {
		return err == nil
	}
	if !isOutage(err) {
		p.Log.Error("a record cannot be read, so its request goes upstream whole", zap.Error(err))
		return false
	}
	if p.storeDown.CompareAndSwap(false, true) {
		p.Log.Warn("the store does not answer, so requests go upstream whole", zap.Error(err))
		p.background.Go(p.probe)
	}
	return false
}

func (p *Proxy) probe() {
	for {
		ctx, cancel := context.WithTimeout(p.life, storeTimeout)
		_, err := p.Leads.Leads(ctx, []string{hashed("probe")})
		cancel()
		if err == nil {
			p.storeDown.Store(false)
			p.Log.Info("the store answers again")
			return
		}
		if delay.Sleep(p.life, probeEvery) != nil {
			return
		}
	}
}

// isOutage is false of a fault in one record, which must not affect the others.
func isOutage(err error) bool {
	known, ok := errors.AsType[*events.Error](err)
	return !ok || known.Code == events.CodeUnavailable
}
