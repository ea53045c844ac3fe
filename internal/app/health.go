package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/stage"
)

// stuckAfter is how long a process may wait out an outage and yet count as at work.
const stuckAfter = 3 * time.Second

// health is whether a process can do its work.
type health struct {
	warnings []string
	problem  error
}

// health asks both services whether they take writes, and the process's own work
// whether it is stuck. Callers at the same time share one answer.
func (n *Node) health() health {
	shared, _, _ := n.checking.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), bus.StatusBudget)
		defer cancel()
		warnings, err := n.checkStore(ctx)
		if err != nil {
			return health{warnings, fmt.Errorf("the store: %w", err)}, nil
		}
		if err := n.Bus.Check(ctx); err != nil {
			return health{warnings, fmt.Errorf("NATS: %w", err)}, nil
		}
		if stuck := n.outages.Lasting(stuckAfter); len(stuck) > 0 {
			return health{warnings, stuck[0]}, nil
		}
		return health{warnings: warnings}, nil
	})
	return shared.(health)
}

// checkReads asks less than health. A gateway that passes it still serves reads, and
// the deletes that free a full store.
func (n *Node) checkReads(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bus.StatusBudget)
	defer cancel()
	if !n.Bus.Conn.IsConnected() {
		return errors.New("not connected to NATS")
	}
	if _, err := n.Store.Records(ctx, "", 1); err != nil {
		return fmt.Errorf("the store: %w", err)
	}
	return nil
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
