// Command ingest puts each record's commands in order, erases users and tenants, and
// answers reads on NATS.
package main

import (
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/ingest"
)

func main() { app.Main(ingest.Role) }
