// Package worker joins the stages to the bus: it takes commands and wake-ups,
// sweeps the due index, and sends events out.
package worker

import (
	"cmp"
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/telemetry"
)

// Defaults of a Worker.
const (
	DefaultGrace       = 20 * time.Second
	defaultConcurrency = 256
)

// sweepEvery is how often the due index is read, and how long work may wait for its
// wake-up before any worker takes it.
const sweepEvery = 500 * time.Millisecond

// rememberFor is how long a worker remembers a record's last commit, at least, and half of how long at most.
const rememberFor = time.Minute

// A Worker runs one role. Zero fields have their defaults.
type Worker struct {
	Store store.Store
	Bus   *bus.Bus
	Log   *zap.Logger
	// Outages learns of those that the work waits out. It must be set.
	Outages *stage.Outages
	// Concurrency is how many records a stage works on at once.
	Concurrency int
	// Grace is how long work under way may go on after the stop.
	Grace    time.Duration
	ClaimTTL time.Duration
}

// activeWorker is one run of a Worker, in two phases: when stop ends it takes no new
// work, and when work ends it abandons what is under way.
type activeWorker struct {
	*Worker
	runner     *stage.Runner
	stop, work context.Context
	running    sync.WaitGroup
	// outboxes publishes, apart from the role's own loops.
	outboxes *pool
}

// run has start launch a role's loops, beside the sweep of the outbox that every
// role does, and returns when all have ended.
func (w *Worker) run(ctx context.Context, start func(*activeWorker) error) error {
	stop, stopNow := context.WithCancel(ctx)
	defer stopNow()
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	s := &activeWorker{Worker: w, stop: stop, work: work, runner: &stage.Runner{
		Store: w.Store, Outlet: outlet{w.Bus}, Stream: outlet{w.Bus}, Log: w.Log, Outages: w.Outages,
		ClaimTTL: w.ClaimTTL, Memory: &stage.Memory{}, Swept: true, Stopping: stop.Done(),
	}}
	s.outboxes = s.serve(store.Outbox, s.publish, nil)
	s.running.Go(s.ageMemory)
	err := cmp.Or(w.Bus.OnErasure(stop, s.runner.Memory.Forget), start(s))
	if err != nil {
		stopNow()
	}
	<-stop.Done()
	defer time.AfterFunc(cmp.Or(w.Grace, DefaultGrace), abandon).Stop()
	s.running.Wait()
	s.outboxes.close() // last, since ingest hands it commits until the end
	return err
}

// RunStage runs a stage until ctx ends. It calls ready once it takes wake-ups.
func (w *Worker) RunStage(ctx context.Context, st stage.Stage, ready func()) error {
	return w.run(ctx, func(s *activeWorker) error {
		keeper, _ := st.(stage.Keeper)
		records := s.serve(st.Part(), func(ctx context.Context, j job) error { return s.runner.Drain(ctx, j.record, st) }, keeper)
		s.running.Go(func() {
			<-s.stop.Done()
			records.close()
		})
		sub, err := w.Bus.OnWake(string(st.Part()), func(record string, cause bus.Cause) { records.add(job{record: record, cause: cause}) })
		if err != nil {
			return err
		}
		context.AfterFunc(s.stop, func() { _ = sub.Unsubscribe() })
		ready()
		return nil
	})
}

// StageName is what users call the stage that works on a part.
func StageName(part core.Part) string {
	if part == core.PartWindow {
		return "archive"
	}
	return string(part)
}

// milestones name how far a command has got when a stage has caught up with it.
var milestones = map[core.Part]string{core.PartTopic: "verdict", core.PartWindow: "settled"}

// serve starts a pool that does a part's work, and the sweep that feeds it. The caller
// closes the pool. The keeper may be nil.
func (s *activeWorker) serve(part core.Part, do func(context.Context, job) error, keeper stage.Keeper) *pool {
	records := newPool(cmp.Or(s.Concurrency, defaultConcurrency), func(j job) {
		name := StageName(part)
		ctx, end := telemetry.Start(withCause(s.work, j.cause), name, telemetry.Record(j.record))
		err := do(ctx, j)
		end(err)
		s.report(name, j.record, err)
		if err == nil && !j.cause.Stored.IsZero() && milestones[part] != "" {
			telemetry.Reached(milestones[part], j.cause.Stored)
		}
	})
	s.running.Go(func() { s.sweep(part, keeper, records) })
	return records
}

// report logs and counts a failure, unless it comes of the stop.
func (s *activeWorker) report(stage, record string, err error) {
	if err != nil && s.work.Err() == nil {
		telemetry.StepFailed(stage)
		s.Log.Error("a step failed; it will be tried again", zap.String("stage", stage), zap.String("record", record), zap.Error(err))
	}
}

func (s *activeWorker) publish(ctx context.Context, j job) error {
	if j.commit != nil {
		return s.runner.Publish(ctx, *j.commit)
	}
	return s.runner.Flush(ctx, j.record)
}

func (s *activeWorker) ageMemory() {
	for delay.Sleep(s.stop, rememberFor) == nil {
		s.runner.Memory.Age()
	}
}

// every repeats a chore until the stop. Of a series of failures it logs the first.
func (s *activeWorker) every(interval time.Duration, what string, chore func(context.Context) error) {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for failing := false; s.stop.Err() == nil; {
		err := chore(s.stop)
		if err != nil && !failing && s.stop.Err() == nil {
			s.Log.Warn("cannot "+what+"; trying again", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-s.stop.Done():
		case <-tick.C:
		}
	}
}

// sweep takes overdue work into free slots. While it finds some, it looks again
// as soon as the pool runs dry, so that workers share a backlog.
func (s *activeWorker) sweep(part core.Part, keeper stage.Keeper, records *pool) {
	age := sweepEvery
	if part == store.Outbox {
		age *= 4 // its publisher may only be slow, and the loser of a race must read back the winner's events
	}
	tick := time.NewTicker(sweepEvery)
	defer tick.Stop()
	var dry <-chan struct{}
	for failing := false; ; {
		select {
		case <-s.stop.Done():
			return
		case <-tick.C:
		case <-dry:
		}
		free := records.free()
		if free == 0 {
			continue
		}
		due, err := s.Store.Due(s.stop, part, age, 4*sweepEvery, free)
		if err != nil && !failing && s.stop.Err() == nil {
			s.Log.Warn("cannot read the due index; trying again", zap.Error(err))
		}
		failing, dry = err != nil, nil
		if keeper != nil && !failing {
			due = append(due, keeper.DueHere(s.stop)...)
		}
		for _, record := range due {
			records.add(job{record: record})
			dry = records.dry
		}
	}
}
