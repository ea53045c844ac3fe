// Package agent makes an agent-worker that has your own Go tools.
package agent

import (
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/pkg/tool"
)

// Serve is the whole main function of an agent-worker. It reads the same flags,
// environment and configuration as the stock one, returns after SIGINT or
// SIGTERM, and exits with status 1 if it cannot start.
//
// An agent gets the tools that its configuration names, or all of these if it
// names none. Any worker may take any step of a run, so run this program in
// place of the stock agent-worker, not beside it.
func Serve(tools ...tool.Tool) { app.Main(agentworker.With(tools...)) }
