package app

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/worker"
)

// A Node is what the roles in one process share.
type Node struct {
	Config Config
	Log    *zap.Logger
	Store  store.Store
	Bus    *bus.Bus
	// Table is nil if the judge and search go by words alone.
	Table  *embedding.Table
	Reader *reads.Reader

	observer *observer
	outages  stage.Outages
	checking singleflight.Group
}

// A Role is one program's work.
type Role struct {
	Name, Purpose string
	// NeedsTable says that the role judges or searches.
	NeedsTable bool
	// Check, if set, refuses a configuration before anything is started.
	Check func(Config) error
	// Run calls ready once, when it is at work, and returns after ctx has ended.
	Run func(ctx context.Context, n *Node, ready func()) error
}

// The roles of the pipeline.
var (
	Ingest = Role{
		Name: "ingest", Purpose: "Puts each record's commands in order, and answers reads on NATS.", NeedsTable: true,
		Run: func(ctx context.Context, n *Node, ready func()) error {
			stop, err := n.Bus.ServeReads(ctx, n.Reader.Read)
			if err != nil {
				return err
			}
			defer stop()
			return n.worker("ingest").RunIngest(ctx, n.Config.Settings(), ready)
		},
	}
	TopicWorker = Role{
		Name: "topic-worker", Purpose: "Finds each record's topic, and gives each message a verdict.", NeedsTable: true,
		Run: func(ctx context.Context, n *Node, ready func()) error {
			w := n.worker("topic-worker")
			topic, _, err := n.Config.Stages(ctx, n.Table, w.Log)
			if err != nil {
				return err
			}
			return w.RunStage(ctx, topic, ready)
		},
	}
	ArchiveWorker = Role{
		Name: "archive-worker", Purpose: "Archives long messages, evicts old ones, and keeps the summary.",
		Run: func(ctx context.Context, n *Node, ready func()) error {
			w := n.worker("archive-worker")
			_, archive, err := n.Config.Stages(ctx, nil, w.Log)
			if err != nil {
				return err
			}
			return w.RunStage(ctx, archive, ready)
		},
	}
)

func (n *Node) worker(role string) *worker.Worker {
	return &worker.Worker{
		Store: n.Store, Bus: n.Bus, Log: n.Log.Named(role), Outages: &n.outages,
		Concurrency: n.Config.Concurrency, Grace: time.Duration(n.Config.Grace), ClaimTTL: time.Duration(n.Config.ClaimTTL),
	}
}

// Run runs roles until ctx ends or one fails. It calls ready when all are at work
// and NATS has their subscriptions.
func (n *Node) Run(ctx context.Context, roles []Role, ready func()) error {
	stop, err := n.observe(ctx, "echo")
	if err != nil {
		return err
	}
	defer stop()
	if err := n.prepareStore(ctx); err != nil {
		return err
	}
	n.Reader = n.Config.Reader(n.Store, n.Table)
	group, ctx := errgroup.WithContext(ctx)
	started := make(chan struct{}, len(roles))
	for _, role := range roles {
		group.Go(func() error {
			if err := n.serveStatus(ctx, role.Name); err != nil {
				return err
			}
			if err := role.Run(ctx, n, sync.OnceFunc(func() { started <- struct{}{} })); err != nil {
				return fmt.Errorf("%s: %w", role.Name, err)
			}
			return nil
		})
	}
	for range roles {
		select {
		case <-started:
		case <-ctx.Done():
			return group.Wait()
		}
	}
	_ = n.Bus.Conn.FlushTimeout(5 * time.Second) // after a reconnect they are sent again
	n.observer.watch(ctx, n)
	ready()
	err = group.Wait()
	_ = n.Bus.Conn.FlushTimeout(time.Second) // the last acks; without them commands come again, and are known
	return err
}
