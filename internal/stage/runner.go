package stage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"runtime/debug"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
)

// DefaultClaimTTL is how long a dead worker's record waits for another worker.
const DefaultClaimTTL = 5 * time.Second

// A Runner does, once for all stages, the loading, claiming, retrying,
// committing and publishing. It is safe for concurrent use.
type Runner struct {
	Store  Store
	Outlet Outlet
	Log    *zap.Logger
	// ClaimTTL is DefaultClaimTTL if 0.
	ClaimTTL time.Duration
	// Swept says that a sweep publishes what a failed worker leaves in an outbox, so
	// that a commit may leave its events to a worker that is publishing already.
	Swept bool
	// Stopping, once closed, makes Drain return after the step that it is in.
	Stopping <-chan struct{}
}

// Retry calls op until it succeeds, the store refuses it, or ctx ends. An outage
// is waited out in place, so that nothing that was paid for is thrown away.
func (r *Runner) Retry(ctx context.Context, what string, op func() error) error {
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := op()
		if err == nil || errors.Is(err, ErrConflict) || errors.Is(err, ErrClaimLost) {
			return err
		}
		if ctx.Err() == nil {
			r.Log.Warn("cannot "+what+"; trying again", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", what, errors.Join(context.Cause(ctx), err))
		case <-time.After(wait/2 + mathrand.N(wait)):
		}
	}
}

// Load returns a view of a record that waits out outages.
func (r *Runner) Load(ctx context.Context, record string, parts []core.Part, also ...string) *core.State {
	return core.NewState(record, time.Now(), func(keys []string) (values [][]byte, err error) {
		err = r.Retry(ctx, "read the store", func() error {
			values, err = r.Store.Fields(ctx, record, keys)
			return err
		})
		return values, err
	}, parts, also...)
}

// commit applies what a rule changed in s, with the claim and the rest in c.
func (r *Runner) commit(ctx context.Context, s *core.State, c Commit, remember bool) (Committed, error) {
	id := rand.Text()[:12]
	var err error
	if c.Change, err = s.Change(id); err != nil || (c.Empty() && c.Rest == nil) {
		return Committed{}, err
	}
	if c.Payloads, err = payloads(id, c.Events); err != nil {
		return Committed{}, err
	}
	if remember {
		c.ID = id
	}
	done := Committed{record: s.Record, payloads: c.Payloads, wake: c.Wake, sent: time.Now(), awaited: remember || c.Claim.Token != ""}
	err = r.Retry(ctx, "commit to the store", func() error {
		done.receipt, err = r.Store.Commit(ctx, s.Record, c)
		return err
	})
	return done, err
}

// guard runs a rule and returns its failure, a panic included. A failure that
// comes of the record being erased meanwhile is a conflict.
func (r *Runner) guard(ctx context.Context, s *core.State, rule func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
		if s.Err() == nil {
			return
		}
		if err = s.Err(); ctx.Err() == nil && r.Load(ctx, s.Record, nil).Epoch() != s.Epoch() {
			err = ErrConflict
		}
	}()
	return rule()
}
