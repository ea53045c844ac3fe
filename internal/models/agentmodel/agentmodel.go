// Package agentmodel makes the model that writes an agent's replies.
package agentmodel

import (
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/llm"
)

// New returns the client of a model that has a provider.
func New(m app.AgentModel) (llm.Model, error) {
	key, err := m.Key()
	if err != nil {
		return nil, err
	}
	return llm.NewClient(m.API(), llm.Config{
		APIKey: key, Model: m.Model, BaseURL: m.BaseURL, ReasoningEffort: m.ReasoningEffort, Extra: m.ExtraBody,
	})
}
