// Command gateway serves Echo over HTTP: the proxy, reads, commands, events, MCP and the console.
package main

import (
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/gateway"
)

func main() { app.Main(gateway.Role) }
