package agentworker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/pkg/tool"
)

// OpenAgent returns a configured agent with its tools and without a model, so it
// needs no key. List the tools with Offers, call one with its Invoke, and then
// Close the agent. Only recall and search use history.
func OpenAgent(c app.Config, name string, history agent.History, log *zap.Logger, own ...tool.Tool) (*agent.Agent, error) {
	agents := c.AllAgents()
	config, ok := agents[name]
	if !ok {
		return nil, fmt.Errorf("there is no agent %q: want one of %s", name, strings.Join(slices.Sorted(maps.Keys(agents)), ", "))
	}
	tools, err := chooseTools(config.Tools, agent.Builtins(history), own)
	if err != nil {
		return nil, fmt.Errorf("agents.%s.tools: %w", name, err)
	}
	a := newAgent(config)
	a.Tools = tools
	for _, serverName := range slices.Sorted(maps.Keys(config.MCP)) {
		server, err := mcp.New(serverName, config.MCP[serverName].Config(), log)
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

// newAgent returns the agent without its model and its tools.
func newAgent(config app.Agent) *agent.Agent {
	a := &agent.Agent{
		Persona:      agent.Persona(config.Persona),
		Task:         agent.Task(config.Task),
		Refuse:       config.OffTopic == "refuse",
		Refusal:      config.Refusal,
		QuestionLife: time.Duration(config.QuestionTimeout),
		Forgetful:    config.SearchContext != nil && !*config.SearchContext,
		SecretTools:  config.SecretTools,
	}
	if config.MaxSteps != nil {
		a.MaxSteps = *config.MaxSteps
	}
	return a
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
