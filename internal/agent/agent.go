// Package agent is the stage that answers a record's requests by
// asking a model and calling tools. The rules of a run are in core. Here each
// slow thing is done between two commits, so that any worker can go on from the
// last of them.
package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/tool"
)

// Defaults of an [Agent].
const (
	defaultMaxSteps     = 10
	defaultQuestionLife = 30 * time.Minute
	DefaultRefusal      = "Sorry, that is outside what I can help with here."
)

// Agent is one configured way to reply.
type Agent struct {
	// Model is nil if none is configured, and then every run fails.
	Model llm.Model
	Guard *llm.Guard
	// Persona and Task make the system prompt.
	Persona Persona
	Task    Task
	// MaxSteps replies may call tools. The one after them may not.
	MaxSteps int
	// Refuse answers an excluded message with Refusal, and calls no model.
	Refuse  bool
	Refusal string
	// QuestionLife is how long a question stays open.
	QuestionLife time.Duration
	// Forgetful leaves out of the context what search finds for the message.
	Forgetful bool

	// Tools come before those of Servers. See [Builtins].
	Tools   []tool.Tool
	Servers []*mcp.Server
	// SecretTools, if not empty, names the only tools to which the model may
	// pass a secret answer.
	SecretTools []string
}

// Persona says who the agent is.
type Persona struct{ Role, Goal, Backstory string }

// Task says what it does.
type Task struct{ Description, ExpectedOutput string }

// Validate names the first thing wrong with the agent's tools.
func (a *Agent) Validate() error {
	for i, t := range a.Tools {
		if err := t.Validate(); err != nil {
			return err
		}
		if err := provider.CheckTool(declare(t)); err != nil {
			return err
		}
		if slices.ContainsFunc(a.Tools[:i], func(other tool.Tool) bool { return other.Name == t.Name }) {
			return errors.New("two tools are named " + t.Name)
		}
	}
	return nil
}

func (a *Agent) maxSteps() int { return cmp.Or(a.MaxSteps, defaultMaxSteps) }

func (a *Agent) questionLife() time.Duration { return cmp.Or(a.QuestionLife, defaultQuestionLife) }

func (a *Agent) prompt() string {
	var lines []string
	for _, part := range [][2]string{
		{"Your role: ", a.Persona.Role}, {"Your goal: ", a.Persona.Goal}, {"Your background: ", a.Persona.Backstory},
		{"Your task: ", a.Task.Description}, {"What your reply should be: ", a.Task.ExpectedOutput},
	} {
		if text := strings.TrimSpace(part[1]); text != "" {
			lines = append(lines, part[0]+text)
		}
	}
	return strings.Join(lines, "\n")
}

// Offer is a tool as an agent has it.
type Offer struct {
	tool.Tool
	// Server is empty unless the tool is an MCP server's.
	Server string
	// source identifies the tool on every worker.
	source string
}

// Offers lists the agent's tools for the user of toolContext, and gives an error
// for each MCP server that failed.
func (a *Agent) Offers(ctx context.Context, toolContext map[string]any) ([]Offer, []error) {
	var offers []Offer
	var taken []string
	for _, t := range a.Tools {
		offers, taken = append(offers, Offer{Tool: t, source: t.Name}), append(taken, t.Name)
	}
	remote, errs := mcp.Gather(ctx, a.Servers, toolContext, taken)
	for _, t := range remote {
		offers = append(offers, Offer{Tool: t.Tool, Server: t.Server, source: t.Server + "/" + t.Original})
	}
	return offers, errs
}

func declare(t tool.Tool) llm.Tool {
	return llm.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema}
}

// Close ends the connections to the agent's MCP servers.
func (a *Agent) Close() {
	var closing sync.WaitGroup
	for _, server := range a.Servers {
		closing.Go(server.Close)
	}
	closing.Wait()
}
