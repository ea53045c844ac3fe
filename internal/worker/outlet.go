package worker

import (
	"context"
	"errors"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/telemetry"
)

// storedKey is the context's key of bus.Cause.Stored.
type storedKey struct{}

func withCause(ctx context.Context, cause bus.Cause) context.Context {
	return context.WithValue(telemetry.WithTraceparent(ctx, cause.Traceparent), storedKey{}, cause.Stored)
}

func causeOf(ctx context.Context) bus.Cause {
	stored, _ := ctx.Value(storedKey{}).(time.Time)
	return bus.Cause{Stored: stored, Traceparent: telemetry.Traceparent(ctx)}
}

// outlet is the bus as a stage.Outlet and a stage.Stream.
type outlet struct{ *bus.Bus }

func (o outlet) Wake(ctx context.Context, record string, p core.Part) {
	o.Bus.Wake(string(p), record, causeOf(ctx))
}

func (o outlet) Publish(ctx context.Context, e stage.Outgoing, after uint64) (uint64, error) {
	offset, repeat, err := o.Emit(ctx, e.Record, e.Type, e.ID, e.JSON, after)
	switch {
	case errors.Is(err, bus.ErrOvertaken):
		return 0, stage.ErrOvertaken
	case errors.Is(err, bus.ErrTooLarge):
		return 0, stage.ErrTooLarge
	case err == nil && !repeat:
		telemetry.Published(e.Type, e.Event)
	}
	return offset, err
}

func (o outlet) Last(ctx context.Context, record string) (stage.Published, error) {
	e, err := o.Bus.Last(ctx, record)
	return stage.Published(e), err
}

func (o outlet) Next(ctx context.Context, record, kind string, offset uint64) (stage.Published, error) {
	e, err := o.Bus.Next(ctx, record, kind, offset)
	return stage.Published(e), err
}
