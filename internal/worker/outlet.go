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

func (o outlet) Publish(ctx context.Context, all []stage.Outgoing, after uint64) ([]uint64, error) {
	outgoing := make([]bus.Outgoing, len(all))
	for i, e := range all {
		outgoing[i] = bus.Outgoing{Kind: e.Type, ID: e.ID, Data: e.JSON}
	}
	stored, err := o.Emit(ctx, all[0].Record, outgoing, after)
	offsets := make([]uint64, len(stored))
	for i, s := range stored {
		offsets[i] = s.Offset
		if !s.Repeat {
			telemetry.Published(all[i].Type, all[i].JSON)
		}
	}
	switch {
	case errors.Is(err, bus.ErrOvertaken):
		err = stage.ErrOvertaken
	case errors.Is(err, bus.ErrTooLarge):
		err = stage.ErrTooLarge
	}
	return offsets, err
}

func (o outlet) Last(ctx context.Context, record string) (stage.Published, error) {
	e, err := o.Bus.Last(ctx, record)
	return stage.Published(e), err
}

func (o outlet) Next(ctx context.Context, record, kind string, offset uint64) (stage.Published, error) {
	e, err := o.Bus.Next(ctx, record, kind, offset)
	return stage.Published(e), err
}
