package worker

import (
	"context"
	"encoding/json"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/events"
)

// storedKey is the context's key of bus.Cause.Stored.
type storedKey struct{}

func withCause(ctx context.Context, cause bus.Cause) context.Context {
	return context.WithValue(telemetry.WithTraceparent(ctx, cause.Traceparent), storedKey{}, cause.Stored)
}

// outlet sends a commit's effects to the bus.
type outlet struct{ bus *bus.Bus }

func (o outlet) Wake(ctx context.Context, record string, p core.Part) {
	stored, _ := ctx.Value(storedKey{}).(time.Time)
	o.bus.Wake(string(p), record, bus.Cause{Stored: stored, Traceparent: telemetry.Traceparent(ctx)})
}

// Publish erases before it announces an erasure. The event is thus the note that
// the work is still to do, and whoever sees it knows that it is done.
func (o outlet) Publish(ctx context.Context, e stage.Outgoing) error {
	decoded := func() (event events.Event) {
		_ = json.Unmarshal(e.JSON, &event) // Echo wrote it
		return event
	}
	var err error
	switch e.Type {
	case events.RecordDeleted:
		err = o.bus.Erase(ctx, e.Record, e.Seq, nil)
	case events.MessageRemoved, events.MessageRedacted:
		var removed events.Ref
		if removed, err = events.DataOf[events.Ref](decoded()); err == nil {
			err = o.bus.Erase(ctx, e.Record, e.Seq, core.NewEraser(removed.ID))
		}
	}
	if err != nil {
		return err
	}
	first, err := o.bus.Emit(ctx, e.Record, e.Type, e.ID, e.JSON)
	if first {
		telemetry.Published(e.Type, decoded)
	}
	return err
}
