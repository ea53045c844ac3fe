package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// Status waits statusQuiet after the last answer once every role has answered,
// and else statusWait in all. A role takes StatusBudget at most to find its answer.
const (
	StatusBudget = 2 * time.Second
	statusWait   = StatusBudget + 500*time.Millisecond
	statusQuiet  = 200 * time.Millisecond
)

// ServeStatus answers every request for the status.
func (b *Bus) ServeStatus(describe func(context.Context) events.Worker) (*nats.Subscription, error) {
	return b.Conn.Subscribe(b.join("status"), func(m *nats.Msg) {
		ctx, cancel := context.WithTimeout(context.Background(), StatusBudget)
		defer cancel()
		data, err := events.Marshal(describe(ctx))
		respond(m, data, err)
	})
}

// Waiting counts the commands that ingest has yet to take.
func (b *Bus) Waiting(ctx context.Context) (int, error) {
	stream, err := b.js.Stream(ctx, b.CommandStream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return 0, events.Errorf(events.CodeUnavailable, "there is no stream %s; start Echo, with this prefix", b.CommandStream())
	} else if err != nil {
		return 0, err
	}
	return int(stream.CachedInfo().State.Msgs), nil
}

// Status asks all roles that are running.
func (b *Bus) Status(ctx context.Context) (events.Status, error) {
	status := events.Status{Workers: []events.Worker{}, Missing: []string{"ingest", "topic-worker", "archive-worker", "agent-worker"}}
	var err error
	if status.Commands, err = b.Waiting(ctx); err != nil {
		return status, err
	}
	answers, err := b.Conn.SubscribeSync(b.Conn.NewInbox())
	if err != nil {
		return status, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := b.Conn.PublishRequest(b.join("status"), answers.Subject, nil); err != nil {
		return status, err
	}
	for deadline := time.Now().Add(statusWait); ; {
		waiting, cancel := context.WithDeadline(ctx, deadline)
		m, err := answers.NextMsgWithContext(waiting)
		cancel()
		if err != nil {
			break
		}
		var w events.Worker
		if json.Unmarshal(m.Data, &w) != nil {
			continue // not Echo's
		}
		status.Workers = append(status.Workers, w)
		if w.Backlog != nil {
			status.Backlog = w.Backlog
		}
		status.Missing = slices.DeleteFunc(status.Missing, func(role string) bool { return role == w.Role })
		if len(status.Missing) == 0 {
			deadline = time.Now().Add(statusQuiet)
		}
	}
	slices.SortFunc(status.Workers, func(a, b events.Worker) int { return cmp.Compare(a.Role, b.Role) })
	return status, ctx.Err()
}
