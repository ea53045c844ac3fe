package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/reads"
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
	q, err := c.contextQuery()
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
	switch {
	case q != nil && command.Type == events.CommandDelete:
		return events.Errorf(events.CodeInvalid, "a delete leaves no context; send it without the parameter context")
	case q != nil:
		return g.turn(c, payload, *q, wait, timeout)
	case !wait:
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

// contextQuery returns the context that a command is to be answered with, or nil for none.
func (c *call) contextQuery() (*events.Query, error) {
	if !c.params.Has("context") {
		for name := range strings.FieldsSeq(contextParams) {
			if c.params.Has(name) {
				return nil, events.Errorf(events.CodeUnknownField, "the parameter %s needs context, such as context=openai", name)
			}
		}
		return nil, nil
	}
	q, err := c.query()
	q.Format = c.params.Get("context")
	if refusal := reads.CheckContext(q); refusal != nil {
		return nil, events.Errorf(events.CodeInvalid, "context: %s", failureOf(refusal).Message)
	}
	return &q, err
}

// turn sends a command, and answers with the context that has it. If the command is to settle
// first and does not in time, the context is as valid as any.
func (g *gateway) turn(c *call, payload []byte, q events.Query, settles bool, timeout time.Duration) error {
	waiting, cancel := context.WithTimeout(c.r.Context(), max(timeout, shortestWait))
	defer cancel()
	send := g.Bus.Deliver
	if settles {
		send = g.Bus.Do
	}
	seen, err := send(waiting, c.record, payload)
	_, late := errors.AsType[*bus.Unsettled](err)
	switch {
	case late && len(seen) == 0:
		return events.Errorf(events.CodeTimeout, "the command is stored, but ingest has not taken it in time; send it again under the same id")
	case err != nil && !late:
		return err
	}
	answer, err := g.readFor(c, events.ReadContext, q)
	if err != nil {
		failure := failureOf(err)
		return events.Errorf(failure.Code, "the command has been taken, but there is no context: %s", failure.Message)
	}
	return g.answer(c, http.StatusOK, answer)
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
