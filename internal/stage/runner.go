package stage

import (
	"context"
	"crypto/rand"
	"fmt"
	"runtime/debug"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// DefaultClaimTTL is how long a dead worker's record waits for another worker.
const DefaultClaimTTL = 5 * time.Second

// A Runner does, once for all stages, the loading, claiming, retrying,
// committing and publishing. It is safe for concurrent use.
type Runner struct {
	Store  store.Store
	Outlet Outlet
	// Stream is nil if the Outlet keeps no events.
	Stream Stream
	Log    *zap.Logger
	// Memory, if set, serves one stage, or ingest.
	Memory *Memory
	// Outages, if set, learns of those that are being waited out.
	Outages *Outages
	// ClaimTTL is DefaultClaimTTL if 0.
	ClaimTTL time.Duration
	// Swept says that a sweep publishes what a failed worker leaves in an outbox, so
	// that a commit may leave its events to a worker that is publishing already.
	Swept bool
	// Overdraw has a full store take every commit.
	Overdraw bool
	// Stopping, once closed, makes Drain return after the pass that it is in.
	Stopping <-chan struct{}
}

// Load returns a record's State, whose reads wait out outages.
func (r *Runner) Load(ctx context.Context, record string, parts []core.Part, also ...string) *core.State {
	s := core.NewState(record, r.source(ctx, record), parts, also...)
	s.Now = time.Now().UTC() // after any outage, so later than all that the heads show
	return s
}

func (r *Runner) source(ctx context.Context, record string) core.Fetch {
	return func(keys []string) ([][]byte, error) {
		return retried(ctx, r, "read the store", func() ([][]byte, error) { return r.Store.Load(ctx, record, keys) })
	}
}

// commit applies what a rule changed in s, with the claim and the rest in c. The store
// remembers it if asked to, so that a repeat has no effect and is no conflict.
func (r *Runner) commit(ctx context.Context, s *core.State, c store.Commit, remember bool) (Committed, error) {
	id := rand.Text()[:12]
	err := r.guard(ctx, s, func() (err error) {
		c.Change, err = s.Change(id)
		return err
	})
	if err != nil || (c.Empty() && c.Rest == nil) {
		return Committed{}, err
	}
	c.Payloads = payloads(id, c.Events)
	c.Overdraw = c.Overdraw || r.Overdraw
	if remember {
		c.ID = id
	}
	done := Committed{record: s.Record, set: c.Set, payloads: c.Payloads, wake: c.Wake, sent: time.Now(), awaited: remember || c.Claim.Token != ""}
	done.receipt, err = retried(ctx, r, "commit to the store", func() (store.Receipt, error) { return r.Store.Commit(ctx, s.Record, c) })
	return done, err
}

// guard runs a rule and returns its failure, a panic included. A failure that
// may come of a change to the record meanwhile, as by an erasure or a failover, is a
// conflict.
func (r *Runner) guard(ctx context.Context, s *core.State, rule func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
		if s.Err() == nil {
			return
		}
		err = s.Err()
		if ctx.Err() == nil && s.Outdated(r.Load(ctx, s.Record, core.AllParts)) {
			err = store.ErrConflict
		}
	}()
	return rule()
}
