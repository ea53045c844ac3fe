package judgemodel_test

import (
	"testing"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/judge/advisor"
)

// Package app repeats this value, so that ingest need not link its package.
func TestTheConfigurationAgreesWithTheClients(t *testing.T) {
	if app.MinInputTokens != advisor.MinInputTokens {
		t.Errorf("the configuration allows %d tokens, and the judge needs %d", app.MinInputTokens, advisor.MinInputTokens)
	}
}
