package app

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/mcp/mcpconfig"
	"github.com/echo/echo/pkg/events"
)

const (
	mostSteps = 1000
	// longestQuestion keeps a question from outliving the secrets of its run.
	longestQuestion = core.SecretLife / 2
)

// Agent is one entry of agents in the configuration.
type Agent struct {
	// Model is by default the synapse's.
	Model   AgentModel `json:"model"`
	Persona struct {
		Role      string `json:"role"`
		Goal      string `json:"goal"`
		Backstory string `json:"backstory"`
	} `json:"persona"`
	Task struct {
		Description    string `json:"description"`
		ExpectedOutput string `json:"expected_output"`
	} `json:"task"`
	MaxSteps *int `json:"max_steps"`
	// OffTopic is "answer" or "refuse", which replies with Refusal.
	OffTopic string `json:"off_topic"`
	Refusal  string `json:"refusal"`
	// SearchContext, true by default, adds to the context what search finds for
	// the message to answer.
	SearchContext   *bool    `json:"search_context"`
	QuestionTimeout Duration `json:"question_timeout"`
	// Tools names built-in tools and the program's own. Without it the agent has
	// recall, search and all of the program's.
	Tools       []string             `json:"tools"`
	SecretTools []string             `json:"secret_tools"`
	MCP         map[string]MCPServer `json:"mcp"`
}

// AgentModel is the model that writes an agent's replies.
type AgentModel struct {
	Provider
	ReasoningEffort string `json:"reasoning_effort"`
	// ExtraBody has further fields for each request, in the provider's own names.
	ExtraBody map[string]any `json:"extra_body"`
}

// MCPServer has the fields of [mcpconfig.Config].
type MCPServer struct {
	Transport     string            `json:"transport"`
	URL           string            `json:"url"`
	Headers       map[string]string `json:"headers"`
	Command       string            `json:"command"`
	Args          []string          `json:"args"`
	Env           map[string]string `json:"env"`
	Include       []string          `json:"include"`
	Exclude       []string          `json:"exclude"`
	Timeout       Duration          `json:"timeout"`
	HandshakeOnly bool              `json:"handshake_only"`
}

// Config returns the settings as the MCP client takes them.
func (s MCPServer) Config() mcpconfig.Config {
	return mcpconfig.Config{
		Transport: s.Transport, URL: s.URL, Headers: s.Headers, Command: s.Command, Args: s.Args, Env: s.Env,
		Include: s.Include, Exclude: s.Exclude, Timeout: time.Duration(s.Timeout), HandshakeOnly: s.HandshakeOnly,
	}
}

// AllAgents returns those configured. There is always one named default.
func (c Config) AllAgents() map[string]Agent {
	agents := map[string]Agent{"default": {}}
	maps.Copy(agents, c.Agents)
	return agents
}

func (c Config) validateAgents() error {
	agents := c.AllAgents()
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		if err := events.CheckID("agent", name); err != nil {
			return err
		}
		if err := agents[name].validate(); err != nil {
			return fmt.Errorf("agents.%s: %w", name, err)
		}
	}
	return nil
}

func (a Agent) validate() error {
	if err := a.Model.validate(); err != nil {
		return fmt.Errorf("model: %w", err)
	}
	switch {
	case a.Model.ReasoningEffort != "" && a.Model.Name != "openai" && a.Model.Name != "openai-responses":
		return errors.New("model: reasoning_effort belongs to the provider openai, or openai-responses")
	case len(a.Model.ExtraBody) > 0 && a.Model.Name == "":
		return errors.New("model: extra_body needs a provider beside it")
	case !slices.Contains([]string{"", "answer", "refuse"}, a.OffTopic):
		return fmt.Errorf("off_topic %q: want answer or refuse", a.OffTopic)
	case a.MaxSteps != nil && *a.MaxSteps == 0:
		return errors.New("max_steps 0: want 1 to 1000; for no tools, set tools: []")
	case a.MaxSteps != nil && (*a.MaxSteps < 0 || *a.MaxSteps > mostSteps):
		return fmt.Errorf("max_steps %d: want 1 to %d", *a.MaxSteps, mostSteps)
	case time.Duration(a.QuestionTimeout) > longestQuestion:
		return fmt.Errorf("question_timeout %v: want at most %v", time.Duration(a.QuestionTimeout), longestQuestion)
	}
	for _, name := range slices.Sorted(maps.Keys(a.MCP)) {
		if err := errors.Join(events.CheckID("server", name), a.MCP[name].Config().Validate()); err != nil {
			return fmt.Errorf("mcp.%.140s: %w", name, err)
		}
	}
	return nil
}
