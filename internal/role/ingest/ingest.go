// Package ingest wires the program that puts commands in order.
package ingest

import (
	"context"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
)

// Role needs the embedding table only to answer searches, so it starts without it.
var Role = app.Role{
	Name:      "ingest",
	Purpose:   "Puts each record's commands in order, and answers reads on NATS.",
	Table:     app.TableOnDemand,
	NewFinder: newFinder,
	Run:       run,
}

func newFinder(n *app.Node) reads.Finder {
	return search.NewOnDemand(n.TableOnDemand, n.Config.SearchBytes())
}

func run(ctx context.Context, n *app.Node, ready func()) error {
	stop, err := n.Bus.ServeReads(ctx, n.Reader.Read)
	if err != nil {
		return err
	}
	defer stop()
	return n.Worker("ingest").RunIngest(ctx, n.Config.Settings(), ready)
}
