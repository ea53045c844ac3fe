// Command archive-worker archives long messages, evicts old ones, and keeps the summary.
package main

import (
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/archiveworker"
)

func main() { app.Main(archiveworker.Role) }
