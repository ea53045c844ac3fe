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
	// Tables are nil if the judge and search go by words alone, or until they ask
	// for one with [Node.TableOnDemand].
	Tables embedding.Tables
	// Reader is set by Run if a role searches.
	Reader *reads.Reader

	lateTable *lateTable
	observer  *observer
	outages   stage.Outages
	checking  singleflight.Group
}

// A Role is one program's work.
type Role struct {
	Name, Purpose string
	// Table says when the role's own program gets the embedding table.
	Table TableUse
	// NewFinder is set if the role answers reads or searches. The roles of one process
	// share the first one's, so that search_mb bounds them together.
	NewFinder func(*Node) reads.Searcher
	// Check, if set, refuses a configuration before anything is started.
	Check func(Config) error
	// Agents, if set, names those for which the role has a model.
	Agents func(Config) []string
	// Early, if set, starts what the role's own program can do before it has its table, the
	// store and NATS. The program then calls run in place of Run, and at its end stop.
	Early func(ctx context.Context, n *Node) (run RunFunc, stop func(), err error)
	Run   RunFunc
}

// A RunFunc calls ready once, when it is at work, and returns after ctx has ended.
type RunFunc func(ctx context.Context, n *Node, ready func()) error

// Worker returns the loop of the role that has this name.
func (n *Node) Worker(role string) *worker.Worker {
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
	if err := n.openReader(ctx, roles); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	started := make(chan struct{}, len(roles))
	for _, role := range roles {
		group.Go(func() error {
			if err := n.serveStatus(ctx, role); err != nil {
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

// openReader has the indexes follow erasures until ctx ends. No search would find erased text
// without that, but its words would stay in memory.
func (n *Node) openReader(ctx context.Context, roles []Role) error {
	for _, role := range roles {
		if role.NewFinder != nil {
			searcher := role.NewFinder(n)
			n.Reader = &reads.Reader{Store: n.Store, Finder: searcher, Users: searcher, Watch: n.Bus.Watch}
			return n.Bus.OnErasure(ctx, searcher.Forget)
		}
	}
	return nil
}
