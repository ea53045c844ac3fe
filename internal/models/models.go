// Package models and the two below it turn a configured provider into a client:
// judgemodel for the judge and the summariser, and agentmodel for an agent. Only the
// roles that call a model import them. They are two, so that the agent-worker does not
// link the judge's Gemini SDK.
//
// A new provider needs nothing here: [app.Provider] finds its API by name.
package models

import (
	"time"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/llm"
)

// Limits says how hard a provider may be called.
func Limits(p app.Provider) llm.Limits {
	return llm.Limits{Timeout: time.Duration(p.Timeout), Concurrency: p.Concurrency, Rate: p.Rate}
}
