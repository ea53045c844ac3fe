// Package agentmodel makes the model that writes an agent's replies.
package agentmodel

import (
	"context"
	"fmt"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/gemini"
	"github.com/echo/echo/internal/llm/openai"
)

// New returns the client of a model that has a provider.
func New(ctx context.Context, m app.AgentModel) (llm.Model, error) {
	key, err := m.Key()
	if err != nil {
		return nil, err
	}
	switch m.Name {
	case "gemini":
		return gemini.New(ctx, gemini.Config{APIKey: key, Model: m.Model, BaseURL: m.BaseURL, Extra: m.ExtraBody})
	case "openai":
		return openai.New(openai.Config{APIKey: key, Model: m.Model, BaseURL: m.BaseURL, ReasoningEffort: m.ReasoningEffort, Extra: m.ExtraBody})
	}
	return nil, fmt.Errorf("there is no provider %q", m.Name)
}
