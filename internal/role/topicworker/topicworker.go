// Package topicworker wires the program that judges messages.
package topicworker

import (
	"context"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/judge"
	"github.com/echo/echo/internal/models/judgemodel"
	"github.com/echo/echo/internal/stage"
)

// Role runs the topic stage.
var Role = app.Role{
	Name:    "topic-worker",
	Purpose: "Finds each record's topic, and gives each message a verdict.",
	Table:   app.TableToJudge,
	Run:     run,
}

func run(ctx context.Context, n *app.Node, ready func()) error {
	model, err := judgemodel.New(ctx, n.Config)
	if err != nil {
		return err
	}
	w := n.Worker("topic-worker")
	topic, _, err := stage.New(n.Config.Judge, judge.NewLocal(n.Tables.Judge), nil, model, w.Log)
	if err != nil {
		return err
	}
	return w.RunStage(ctx, topic, ready)
}
