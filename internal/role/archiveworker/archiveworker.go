// Package archiveworker wires the program that keeps the window.
package archiveworker

import (
	"context"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/judge/extract"
	"github.com/echo/echo/internal/models/judgemodel"
	"github.com/echo/echo/internal/stage"
)

// Role runs the archive stage.
var Role = app.Role{
	Name:    "archive-worker",
	Purpose: "Archives long messages, evicts old ones, and keeps the summary.",
	Run:     run,
}

func run(ctx context.Context, n *app.Node, ready func()) error {
	model, err := judgemodel.New(ctx, n.Config)
	if err != nil {
		return err
	}
	w := n.Worker("archive-worker")
	_, archive, err := stage.New(n.Config.Judge, nil, extract.New(), model, w.Log)
	if err != nil {
		return err
	}
	return w.RunStage(ctx, archive, ready)
}
