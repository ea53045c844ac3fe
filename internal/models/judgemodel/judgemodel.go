// Package judgemodel makes the model of the judge and the summariser.
package judgemodel

import (
	"context"
	"fmt"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/judge/advisor"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/models"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/synapse/gemini"
)

// New returns nil if no model is to be asked.
func New(ctx context.Context, c app.Config) (stage.Advisor, error) {
	if c.Synapse.Name == "" || c.Judge == "local" {
		return nil, nil
	}
	client, err := newClient(ctx, c.Synapse.Provider)
	if err != nil {
		return nil, fmt.Errorf("synapse: %w", err)
	}
	config := advisor.Config{Limits: models.Limits(c.Synapse.Provider), MaxInputTokens: c.Synapse.MaxInputTokens}
	return metered{advisor.New(client, config)}, nil
}

func newClient(ctx context.Context, p app.Provider) (llm.Synapse, error) {
	key, err := p.Key()
	if err != nil {
		return nil, err
	}
	if p.Name == "gemini" { // the one Synapse that calls through an SDK
		return gemini.New(ctx, gemini.Config{APIKey: key, Model: p.Model, BaseURL: p.BaseURL})
	}
	return llm.NewClient(p.API(), llm.Config{APIKey: key, Model: p.Model, BaseURL: p.BaseURL})
}
