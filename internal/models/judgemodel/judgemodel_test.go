package judgemodel_test

import (
	"testing"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/judge/advisor"
	"github.com/echo/echo/pkg/synapse/openai"
)

// Package app repeats these values, so that ingest need not link their packages.
func TestTheConfigurationAgreesWithTheClients(t *testing.T) {
	if app.OpenAIBaseURL != openai.DefaultBaseURL {
		t.Errorf("OpenAI's key goes to %s, and its client to %s", app.OpenAIBaseURL, openai.DefaultBaseURL)
	}
	if app.MinInputTokens != advisor.MinInputTokens {
		t.Errorf("the configuration allows %d tokens, and the judge needs %d", app.MinInputTokens, advisor.MinInputTokens)
	}
}
