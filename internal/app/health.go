package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/echo/echo/internal/stage"
)

// stuckAfter is how long a process may wait out an outage and yet count as at work.
const stuckAfter = 3 * time.Second

// health is whether a process can do its work.
type health struct {
	warnings []string
	// problem is a failure that was reported. silence is that of a service which did
	// not answer in time, and may only be busy.
	problem, silence error
}

// health asks both services whether they take writes, and the process's own work
// whether it is stuck. Callers at the same time share one answer.
func (n *Node) health(ctx context.Context) health {
	shared, _, _ := n.checking.Do("", func() (any, error) {
		var h health
		note := func(service string, err error) {
			switch {
			case err == nil:
			case errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil:
				h.silence = errors.Join(h.silence, fmt.Errorf("%s does not answer", service))
			default:
				h.problem = errors.Join(h.problem, fmt.Errorf("%s: %w", service, err))
			}
		}
		var err error
		h.warnings, err = n.checkStore(ctx)
		note("the store", err)
		note("NATS", n.Bus.Check(ctx))
		if stuck := n.outages.Lasting(stuckAfter); h.problem == nil && len(stuck) > 0 {
			h.problem = stuck[0]
		}
		return h, nil
	})
	return shared.(health)
}

// checkStore looks at the format again, since the store may have been restored, or
// upgraded by a later release.
func (n *Node) checkStore(ctx context.Context) (warnings []string, err error) {
	if warnings, err = n.Store.Check(ctx); err != nil {
		return warnings, err
	}
	old, err := stage.NeedsUpgrade(ctx, n.Store)
	if old {
		err = errors.New("it has gone back to an older format; start Echo's programs again, which upgrade it")
	}
	return warnings, err
}
