// Package agentworker wires the program that replies.
package agentworker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/models"
	"github.com/echo/echo/internal/models/agentmodel"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/pkg/tool"
)

// Role has no Go tools but Echo's own.
var Role = With()

// With returns the role with a program's own tools.
func With(own ...tool.Tool) app.Role {
	return app.Role{
		Name:      "agent-worker",
		Purpose:   "Answers messages that ask for a reply, with a model and tools.",
		Table:     app.TableAtStart,
		NewFinder: newFinder,
		Agents:    withModels,
		Run:       func(ctx context.Context, n *app.Node, ready func()) error { return run(ctx, n, own, ready) },
	}
}

func newFinder(n *app.Node) reads.Searcher {
	return search.New(n.Tables.Search, n.Config.SearchBytes())
}

func run(ctx context.Context, n *app.Node, own []tool.Tool, ready func()) error {
	w := n.Worker("agent-worker")
	agents := map[string]*agent.Agent{}
	for name := range n.Config.AllAgents() {
		a, err := OpenAgent(n.Config, name, n.Reader, w.Log, own...)
		if err != nil {
			return err
		}
		defer a.Close()
		if err := giveModel(n.Config, name, a, w.Log); err != nil {
			return fmt.Errorf("agents.%s.model: %w", name, err)
		}
		agents[name] = a
	}
	stage := agent.New(agent.Config{Store: n.Store, Log: w.Log, Finder: n.Reader.Finder, Users: n.Reader.Users, Agents: agents, Stream: n.Bus.Delta})
	defer stage.Close()
	return w.RunStage(ctx, stage, ready)
}

// modelOf returns an agent's model, which is by default the Synapse's.
func modelOf(c app.Config, name string) app.AgentModel {
	m := c.Agents[name].Model
	m.Provider = cmp.Or(m.Provider, c.Synapse.Provider)
	return m
}

func withModels(c app.Config) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.AllAgents())), func(name string) bool { return modelOf(c, name).Name == "" })
}

// giveModel leaves the agent without one if none is configured.
func giveModel(c app.Config, name string, a *agent.Agent, log *zap.Logger) error {
	m := modelOf(c, name)
	if m.Name == "" {
		return nil
	}
	model, err := agentmodel.New(m)
	if err != nil {
		return err
	}
	limits := models.Limits(m.Provider)
	limits.OnFailure = func(f *llm.Failure) {
		log.Warn("a call to the agent's model failed", zap.String("agent", name), zap.String("kind", string(f.Kind)), zap.Error(f))
	}
	a.Model = model
	a.Guard = llm.NewGuard(limits)
	return nil
}
