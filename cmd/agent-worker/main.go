// Command agent-worker answers messages that ask for a reply, with a model and
// tools.
package main

import (
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/agentworker"
)

func main() { app.Main(agentworker.Role) }
