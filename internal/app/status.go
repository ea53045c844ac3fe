package app

import (
	"context"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/worker"
	"github.com/echo/echo/pkg/events"
)

// underWay is how far ahead a record may be due and yet count as backlog. It takes
// in the work that a worker holds, and leaves out questions that wait for a user.
const underWay = 10 * time.Second

// backlog counts the records that wait for each stage.
func (n *Node) backlog(ctx context.Context) (map[string]int, error) {
	// A record that a worker holds is due again when its claim ends.
	within := max(underWay, 2*time.Duration(n.Config.ClaimTTL))
	counts := map[string]int{}
	for _, part := range []core.Part{core.PartTopic, core.PartWindow, core.PartAgent, store.Outbox} {
		count, err := n.Store.Backlog(ctx, part, within)
		if err != nil {
			return nil, err
		}
		counts[worker.StageName(part)] = count
	}
	return counts, nil
}

// serveStatus answers for a role until ctx ends.
func (n *Node) serveStatus(ctx context.Context, role Role) error {
	sub, err := n.Bus.ServeStatus(func(ctx context.Context) events.Worker {
		checked := make(chan health, 1)
		go func() { checked <- n.health() }()
		backlog, err := n.backlog(ctx)
		h := <-checked
		answer := events.Worker{Role: role.Name, Version: Version(), Format: core.Format, Backlog: backlog, Warnings: h.warnings}
		if role.Agents != nil {
			answer.Agents = role.Agents(n.Config)
		}
		if err != nil {
			answer.Error = "cannot read the store: " + err.Error()
		} else if h.problem != nil {
			answer.Error = h.problem.Error()
		}
		return answer
	})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	}
	return err
}
