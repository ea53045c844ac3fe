package stage

import (
	"context"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// Inline runs ingest and the stages in the caller's goroutine, with no bus.
type Inline struct {
	Store    store.Store
	Stages   []Stage
	Defaults events.Settings
	Log      *zap.Logger
}

// Do applies a command, settles the record, and returns the events since the
// last call. The error of a rejected command is an *events.Error. Calls for one
// record must not overlap.
func (in *Inline) Do(ctx context.Context, record string, c events.Command) ([]events.Event, error) {
	intake := Intake{Record: record, Delivery: commands.Delivery{Defaults: in.Defaults}}
	// The command goes through its JSON, so that it meets the limits of the wire.
	if err := c.Validate(); err != nil {
		intake.Refusal = asError(err)
	} else if data, err := events.Marshal(c); err != nil {
		intake.Refusal = asError(err)
	} else {
		intake.Parse(data)
	}

	var out collector
	runner := Runner{Store: in.Store, Outlet: &out, Log: in.Log}
	done, refusal, err := runner.Ingest(ctx, intake)
	if err == nil {
		err = runner.Announce(ctx, done)
	}
	for _, stage := range in.Stages {
		if err == nil {
			err = runner.Drain(ctx, record, stage)
		}
	}
	if err == nil && refusal != nil {
		err = refusal
	}
	return out, err
}

type collector []events.Event

func (c *collector) Wake(context.Context, string, core.Part) {}

func (c *collector) Publish(_ context.Context, all []Outgoing, _ uint64) ([]uint64, error) {
	for _, e := range all {
		*c = append(*c, e.Event())
	}
	return make([]uint64, len(all)), nil
}
