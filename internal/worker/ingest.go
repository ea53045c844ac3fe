package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/events"
)

const (
	// reconsumeAfter is the pause before a partition's consumer is made again.
	reconsumeAfter = 250 * time.Millisecond
	// batchRecords of one batch are worked on at once.
	batchRecords = 8
)

// RunIngest takes commands from every partition until ctx ends. New records get
// the defaults. It calls ready once commands have somewhere to go.
func (w *Worker) RunIngest(ctx context.Context, defaults events.Settings, ready func()) error {
	return w.run(ctx, func(s *activeWorker) error {
		partitions, err := s.openPartitions()
		if err != nil {
			return err
		}
		for partition := range partitions {
			s.running.Go(func() { s.consume(partition, defaults) })
		}
		s.running.Go(s.keepCheckpoint)
		s.running.Go(func() { s.rescueDeletes(defaults) })
		ready()
		return nil
	})
}

// openPartitions waits out an outage, but not an account that cannot have their consumers.
func (s *activeWorker) openPartitions() (partitions int, refusal error) {
	err := s.runner.Retry(s.stop, "read the command stream", func() (err error) {
		partitions, err = s.Bus.Partitions(s.stop)
		for partition := 0; partition < partitions && err == nil; partition++ {
			err = s.Bus.EnsurePartition(s.stop, partition)
		}
		if errors.Is(err, bus.ErrUnfit) {
			refusal, err = err, nil
		}
		return err
	})
	return partitions, cmp.Or(err, refusal)
}

func (s *activeWorker) consume(partition int, defaults events.Settings) {
	for s.stop.Err() == nil {
		err := s.Bus.Consume(s.stop, partition, func(batch []*bus.Command) error { return s.ingestBatch(batch, defaults) })
		if err == nil {
			continue
		}
		if delay.Sleep(s.stop, reconsumeAfter) != nil {
			return
		}
		if partition == 0 { // the others have the same to say
			s.Log.Warn("cannot read commands; trying again", zap.Error(err))
		}
		// While this waits, the process counts as stuck. It fails only at the stop.
		_ = s.runner.Retry(s.stop, "read commands", func() error { return s.Bus.EnsurePartition(s.stop, partition) })
	}
}

// ingestBatch returns nil once each command, or its rejection, is committed.
func (s *activeWorker) ingestBatch(batch []*bus.Command, defaults events.Settings) error {
	byRecord := map[string][]*bus.Command{}
	for _, c := range batch {
		byRecord[recordOf(c)] = append(byRecord[recordOf(c)], c)
	}
	records := make(chan []*bus.Command, len(byRecord))
	for _, commands := range byRecord {
		records <- commands
	}
	close(records)
	work := func() (err error) {
		for commands := range records {
			err = cmp.Or(err, s.ingestRecord(s.runner, commands, defaults))
		}
		return err
	}
	var helpers errgroup.Group
	for range min(len(byRecord), batchRecords) - 1 {
		helpers.Go(work)
	}
	return cmp.Or(work(), helpers.Wait())
}

// ingestRecord leaves the publishing to the outboxes' pool, since an erasure or a long
// outbox must not hold up the partition.
func (s *activeWorker) ingestRecord(runner *stage.Runner, commands []*bus.Command, defaults events.Settings) error {
	intakes, ends := make([]stage.Intake, len(commands)), make([]func(error), len(commands))
	contexts := make([]context.Context, len(commands))
	for i, c := range commands {
		intakes[i] = s.intake(c, defaults)
		cause := bus.Cause{Stored: c.Time, Traceparent: c.Traceparent()}
		contexts[i], ends[i] = telemetry.Start(withCause(s.work, cause), "ingest", telemetry.Record(intakes[i].Record))
		intakes[i].Trace = telemetry.Traceparent(contexts[i])
	}
	var err error
	for first, next := 0, 0; first < len(commands) && err == nil; first = next {
		done, taken := runner.IngestMessages(contexts[first], intakes[first:])
		if taken == 0 {
			done, err = s.ingestOne(contexts[first], runner, intakes[first])
		}
		next = first + max(taken, 1)
		for i := first; i < next && err == nil; i++ {
			err = s.shredSecret(commands[i], intakes[i])
		}
		if err == nil && runner.Wake(contexts[first], done) {
			s.outboxes.add(job{record: done.Record(), cause: causeOf(contexts[first]), commit: &done})
		}
		for i := first; i < next; i++ {
			ends[i](err)
			if err == nil {
				telemetry.Reached("accepted", commands[i].Time)
			}
		}
	}
	return err
}

// shredSecret overwrites a command in the stream if it has a secret, or was refused and may have one.
func (s *activeWorker) shredSecret(c *bus.Command, in stage.Intake) error {
	secret := holdsSecret(in.Command) || (in.Refusal != nil && mayHoldSecret(c.Data))
	if !secret {
		return nil
	}
	return s.runner.Retry(s.work, "erase a command with a secret", func() error { return c.Shred(s.work) })
}

func (s *activeWorker) ingestOne(ctx context.Context, runner *stage.Runner, in stage.Intake) (stage.Committed, error) {
	done, refusal, err := runner.Ingest(ctx, in)
	if err != nil && ctx.Err() == nil {
		// The record cannot be read. Its commands must not hold up the partition.
		s.Log.Error("a record cannot take commands", zap.String("record", in.Record), zap.Error(err))
		in.Refusal = events.Errorf(events.CodeInternal, "record %s cannot be read; the log of ingest has the cause", in.Record)
		in.Record, in.Origin = events.InvalidRecord, core.Origin{} // it is out of turn there
		done, refusal, err = runner.Ingest(ctx, in)
	}
	if refusal != nil {
		s.Log.Info("rejected a command", zap.String("record", in.Record), zap.String("code", refusal.Code))
	}
	return done, err
}

func recordOf(c *bus.Command) string {
	if events.CheckRecord(c.Name) != nil {
		return events.InvalidRecord
	}
	return c.Name
}

func (s *activeWorker) intake(c *bus.Command, defaults events.Settings) stage.Intake {
	record := recordOf(c)
	in := stage.Intake{Record: record, Delivery: commands.Delivery{
		Origin:   core.Origin{Stream: c.Generation, Partition: c.Partition, Seq: c.Seq, Time: c.Time},
		Defaults: defaults,
	}}
	if request := c.Header.Get(events.HeaderRequest); request != "" && events.CheckID("request", request) == nil {
		in.Request = request
	}
	in.Parse(c.Data)
	if record != c.Name {
		in.Refusal = events.Errorf(events.CodeBadSubject,
			"subject %.200q: want %s, where the record is 1 to 128 of A-Z, a-z, 0-9, _ and -", s.Bus.In(c.Name), s.Bus.In("<record>"))
	}
	in.Keep = func(ctx context.Context, cause *events.Error) error {
		return c.Keep(ctx, record, withoutSecrets(c.Data), cause)
	}
	return in
}

func holdsSecret(c events.Command) bool {
	return len(c.Value)+len(c.ToolContext) > 0 ||
		slices.ContainsFunc(c.Messages, func(m events.Message) bool { return len(m.ToolContext) > 0 })
}
