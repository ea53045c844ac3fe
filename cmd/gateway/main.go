// Command gateway serves Echo over HTTP: reads, commands, events, MCP and the console.
package main

import "github.com/echo/echo/internal/app"

func main() { app.Main(app.Gateway) }
