package worker

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/events"
)

// reconsumeAfter is the pause before a partition's consumer is made again.
const reconsumeAfter = 250 * time.Millisecond

// RunIngest takes commands from every partition until ctx ends. New records get
// the defaults. It calls ready once commands have somewhere to go.
func (w *Worker) RunIngest(ctx context.Context, defaults events.Settings, ready func()) error {
	return w.run(ctx, func(s *shift) error {
		partitions, err := w.Bus.Partitions(ctx)
		if err != nil {
			return err
		}
		for partition := range partitions {
			s.running.Go(func() { s.consume(partition, defaults) })
		}
		ready()
		return nil
	})
}

func (s *shift) consume(partition int, defaults events.Settings) {
	for {
		err := s.Bus.Consume(s.stop, partition, func(c *bus.Command) { s.ingest(c, defaults) })
		select {
		case <-s.stop.Done():
			return
		case <-time.After(reconsumeAfter):
		}
		if partition == 0 { // the others have the same to say
			s.Log.Warn("cannot read commands; trying again", zap.Error(err))
		}
	}
}

// ingest acks a command only once it, or its rejection, is committed.
func (s *shift) ingest(c *bus.Command, defaults events.Settings) {
	in := s.intake(c, defaults)
	ctx, end := telemetry.Start(withCause(s.work, bus.Cause{Stored: c.Time, Traceparent: c.Traceparent()}), "ingest", telemetry.Record(in.Record))
	in.Trace = telemetry.Traceparent(ctx)
	done, refusal, err := s.runner.Ingest(ctx, in)
	defer func() { end(err) }()
	if err != nil && s.work.Err() == nil {
		// The record cannot be read. Its commands must not hold up the partition.
		s.Log.Error("a record cannot take commands", zap.String("record", in.Record), zap.Error(err))
		in.Refusal = events.Errorf(events.CodeInternal, "record %s cannot be read; the log of ingest has the cause", in.Record)
		in.Record = events.InvalidRecord
		done, refusal, err = s.runner.Ingest(ctx, in)
	}
	if err == nil && (holdsSecret(in.Command) || (in.Refusal != nil && mayHoldSecret(c.Data))) {
		err = s.runner.Retry(s.work, "erase a command with a secret", func() error { return c.Shred(s.work) })
	}
	if err != nil {
		return
	}
	c.Ack()
	if refusal != nil {
		s.Log.Info("rejected a command", zap.String("record", in.Record), zap.String("code", refusal.Code))
	}
	if err = s.runner.Announce(ctx, done); err == nil { // else the work was abandoned, and the sweep announces
		telemetry.Reached("accepted", c.Time)
	}
}

func (s *shift) intake(c *bus.Command, defaults events.Settings) stage.Intake {
	in := stage.Intake{Record: c.Name, Delivery: core.Delivery{
		Origin:   core.Origin{Stream: c.Generation, Partition: c.Partition, Seq: c.Seq, Time: c.Time},
		Defaults: defaults,
	}}
	if request := c.Header.Get(events.HeaderRequest); request != "" && events.CheckID("request", request) == nil {
		in.Request = request
	}
	in.Parse(c.Data)
	if events.CheckID("record", c.Name) != nil {
		in.Record = events.InvalidRecord
		in.Refusal = events.Errorf(events.CodeBadSubject,
			"subject %.200q: want %s, where the record is 1 to 128 of A-Z, a-z, 0-9, _ and -", s.Bus.In(c.Name), s.Bus.In("<record>"))
	}
	record := in.Record
	in.Keep = func(ctx context.Context, cause *events.Error) error {
		return c.Keep(ctx, record, withoutSecrets(c.Data), cause)
	}
	return in
}

func holdsSecret(c events.Command) bool {
	return len(c.Value)+len(c.ToolContext) > 0 ||
		slices.ContainsFunc(c.Messages, func(m events.Message) bool { return len(m.ToolContext) > 0 })
}
