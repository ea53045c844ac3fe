package stage

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/store"
)

// refusals are the errors that trying again does not mend. Any other is an outage.
var refusals = []error{store.ErrConflict, store.ErrClaimLost, ErrOvertaken, ErrTooLarge}

// Retry calls op until it succeeds, is refused, or ctx ends. An outage is waited out
// in place, so that nothing that was paid for is thrown away.
func (r *Runner) Retry(ctx context.Context, what string, op func() error) error {
	var waiting *outage
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := op()
		if err == nil || slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
			return err
		}
		if waiting == nil {
			waiting = &outage{since: time.Now()}
			defer r.Outages.end(waiting)
		}
		if ctx.Err() == nil {
			r.Outages.note(waiting, fmt.Errorf("cannot %s: %w", what, err))
			r.Log.Warn("cannot "+what+"; trying again", zap.Error(err))
		}
		if ended := delay.Sleep(ctx, wait/2+rand.N(wait)); ended != nil {
			return fmt.Errorf("%s: %w", what, errors.Join(ended, err))
		}
	}
}

// retried is Retry for an op with a result.
func retried[T any](ctx context.Context, r *Runner, what string, op func() (T, error)) (result T, err error) {
	err = r.Retry(ctx, what, func() (err error) {
		result, err = op()
		return err
	})
	return result, err
}

// Outages are those that a process is waiting out. The zero value is ready to use,
// and a nil one keeps nothing.
type Outages struct {
	mu  sync.Mutex
	all map[*outage]error
}

type outage struct{ since time.Time }

func (o *Outages) note(one *outage, err error) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.all == nil {
		o.all = map[*outage]error{}
	}
	o.all[one] = err
}

func (o *Outages) end(one *outage) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.all, one)
}

// Lasting returns the latest errors of the outages that have lasted so long, the
// oldest first.
func (o *Outages) Lasting(least time.Duration) []error {
	o.mu.Lock()
	defer o.mu.Unlock()
	var lasting []*outage
	for one := range o.all {
		if time.Since(one.since) >= least {
			lasting = append(lasting, one)
		}
	}
	slices.SortFunc(lasting, func(a, b *outage) int { return a.since.Compare(b.since) })
	causes := make([]error, len(lasting))
	for i, one := range lasting {
		causes[i] = o.all[one]
	}
	return causes
}
