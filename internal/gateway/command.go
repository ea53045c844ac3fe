package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/pkg/events"
)

const (
	defaultWait, longestWait = 10 * time.Second, 5 * time.Minute
	// shortestWait leaves JetStream the time to store the command, without which
	// the answer could not be 202.
	shortestWait = 500 * time.Millisecond
)

// A receipt says that a command is stored.
type receipt struct {
	Settled bool `json:"settled"`
	// Request comes back on the command's events.
	Request string         `json:"request,omitempty"`
	Events  []events.Event `json:"events"`
}

func (g *gateway) command(c *call) error {
	wait, err := strconv.ParseBool(cmp.Or(c.params.Get("wait"), "false"))
	if err != nil {
		return events.Errorf(events.CodeInvalid, "wait %.40q: want true or false", c.params.Get("wait"))
	}
	timeout, err := parseDuration("timeout", c.params.Get("timeout"), defaultWait, longestWait)
	if err != nil {
		return err
	}
	payload, err := c.body(events.MaxCommandBytes)
	if err != nil {
		return err
	}
	command, err := events.ParseCommand(payload)
	if err == nil && c.guest != nil {
		payload, err = c.guest.admit(command)
	}
	if err == nil {
		err = g.confirm(c.r.Context(), c) // the body may have taken its time
	}
	if err != nil {
		return err
	}
	if !wait {
		sent := receipt{Request: rand.Text(), Events: []events.Event{}}
		if err := g.Bus.Send(c.r.Context(), c.record, sent.Request, payload); err != nil {
			return err
		}
		return g.answer(c, http.StatusAccepted, sent)
	}
	done, err := settle(c.r.Context(), g.Bus, c.record, payload, timeout)
	if err != nil {
		return err
	}
	done.Events = keep(done.Events, c.shown)
	if !done.Settled {
		return g.answer(c, http.StatusAccepted, done)
	}
	return g.answer(c, http.StatusOK, done)
}

// settle sends a command and waits. That time ran out is no error once the
// command is stored.
func settle(ctx context.Context, b *bus.Bus, record string, payload []byte, timeout time.Duration) (receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, max(timeout, shortestWait))
	defer cancel()
	seen, err := b.Do(ctx, record, payload)
	done := receipt{Settled: err == nil, Events: append([]events.Event{}, seen...)}
	if len(seen) > 0 {
		done.Request = seen[0].Request
	}
	if _, stored := errors.AsType[*bus.Unsettled](err); stored {
		return done, nil
	}
	return done, err
}
