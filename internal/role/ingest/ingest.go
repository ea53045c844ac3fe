// Package ingest wires the program that puts commands in order.
package ingest

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/tenancy"
)

// Role needs the embedding table only to answer searches, so it starts without it.
var Role = app.Role{
	Name:      "ingest",
	Purpose:   "Puts each record's commands in order, erases users and tenants, and answers reads on NATS.",
	Table:     app.TableOnDemand,
	NewFinder: newFinder,
	Run:       run,
}

func newFinder(n *app.Node) reads.Searcher {
	return search.NewOnDemand(n.TableOnDemand, n.Config.SearchBytes())
}

func run(ctx context.Context, n *app.Node, ready func()) error {
	stop, err := n.Bus.ServeReads(ctx, n.Reader.Read)
	if err != nil {
		return err
	}
	defer stop()
	admin := &tenancy.Admin{Store: n.Store, Bus: n.Bus}
	stopAdmin, err := n.Bus.ServeAdmin(ctx, admin.Do)
	if err != nil {
		return err
	}
	defer stopAdmin()
	w := n.Worker("ingest")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return admin.RunEraser(ctx, w.Log) })
	group.Go(func() error { return w.RunIngest(ctx, n.Config.Settings(), ready) })
	return group.Wait()
}
