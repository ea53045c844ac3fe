package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/gemini"
	"github.com/echo/echo/internal/llm/openai"
	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/pkg/tool"
)

// AgentWorker is the role that replies, with no Go tools but Echo's own.
var AgentWorker = AgentWorkerWith()

// AgentWorkerWith returns the role that replies, with a program's own tools.
func AgentWorkerWith(own ...tool.Tool) Role {
	run := func(ctx context.Context, n *Node, ready func()) error {
		w := n.worker("agent-worker")
		agents := map[string]*agent.Agent{}
		for name := range n.Config.agents() {
			a, err := n.Config.OpenAgent(name, n.Reader, w.Log, own...)
			if err != nil {
				return err
			}
			defer a.Close()
			if err := n.Config.giveModel(ctx, name, a, w.Log); err != nil {
				return fmt.Errorf("agents.%s.model: %w", name, err)
			}
			agents[name] = a
		}
		stage := agent.New(agent.Config{Store: n.Store, Log: w.Log, Finder: n.Reader.Finder, Agents: agents, Stream: n.Bus.Delta})
		defer stage.Close()
		w.Store = stage.Sweeping()
		return w.RunStage(ctx, stage, ready)
	}
	return Role{Name: "agent-worker", Purpose: "Answers messages that ask for a reply, with a model and tools.", NeedsTable: true, Run: run}
}

// OpenAgent returns a configured agent with its tools and without a model, so it
// needs no key. List the tools with Offers, call one with its Invoke, and then
// Close the agent. Only recall and search use history.
func (c Config) OpenAgent(name string, history agent.History, log *zap.Logger, own ...tool.Tool) (*agent.Agent, error) {
	agents := c.agents()
	config, ok := agents[name]
	if !ok {
		return nil, fmt.Errorf("there is no agent %q: want one of %s", name, strings.Join(slices.Sorted(maps.Keys(agents)), ", "))
	}
	a := config.settings()
	var err error
	if a.Tools, err = chooseTools(config.Tools, agent.Builtins(history), own); err != nil {
		return nil, fmt.Errorf("agents.%s.tools: %w", name, err)
	}
	for _, serverName := range slices.Sorted(maps.Keys(config.MCP)) {
		server, err := mcp.New(serverName, config.MCP[serverName].config(), log)
		if err != nil {
			return nil, fmt.Errorf("agents.%s: %w", name, err)
		}
		a.Servers = append(a.Servers, server)
	}
	if err := a.Validate(); err != nil {
		return nil, fmt.Errorf("agents.%s: %w", name, err)
	}
	return a, nil
}

func chooseTools(wanted []string, builtins, own []tool.Tool) (chosen []tool.Tool, err error) {
	all := slices.Concat(builtins, own)
	var names []string
	for _, t := range all {
		if slices.Contains(names, t.Name) {
			return nil, fmt.Errorf("two tools are named %s", t.Name)
		}
		names = append(names, t.Name)
	}
	if wanted == nil {
		wanted = append([]string{agent.Recall, agent.Search}, names[len(builtins):]...)
	}
	for _, name := range wanted {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, fmt.Errorf("this program has no tool %q: want %s; an MCP server's tools are chosen by its include", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}

// giveModel leaves the agent without one if none is configured.
func (c Config) giveModel(ctx context.Context, name string, a *agent.Agent, log *zap.Logger) (err error) {
	m := c.Agents[name].Model
	m.Provider = cmp.Or(m.Provider, c.Synapse.Provider)
	switch {
	case m.Name == "":
		return nil
	case m.Name == "gemini" && m.key() == "":
		return errors.New("gemini needs a key: set GEMINI_API_KEY")
	case m.Name == "gemini":
		a.Model, err = gemini.New(ctx, gemini.Config{APIKey: m.key(), Model: m.Model, BaseURL: m.BaseURL, Extra: m.ExtraBody})
	case m.BaseURL == "" && m.key() == "":
		return errors.New("openai needs a key or another server: set OPENAI_API_KEY, or base_url")
	default:
		a.Model, err = openai.New(openai.Config{APIKey: m.key(), Model: m.Model, BaseURL: m.BaseURL, ReasoningEffort: m.ReasoningEffort, Extra: m.ExtraBody})
	}
	limits := m.limits()
	limits.OnFailure = func(f *llm.Failure) {
		log.Warn("a call to the agent's model failed", zap.String("agent", name), zap.String("kind", string(f.Kind)), zap.Error(f))
	}
	a.Guard = llm.NewGuard(limits)
	return err
}
