// Command agent-worker answers messages that ask for a reply, with a model and
// tools.
package main

import "github.com/echo/echo/internal/app"

func main() { app.Main(app.AgentWorker) }
