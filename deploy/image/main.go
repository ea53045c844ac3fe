// Command image is all of Echo's programs in one file, for the container image.
// It runs the one whose name it is called by. The programs share most of their
// code, which six files would repeat.
package main

import (
	"os"
	"path/filepath"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/app/cli"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/gateway"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
)

var roles = []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, agentworker.Role, gateway.Role}

func main() {
	for _, role := range roles {
		if role.Name == filepath.Base(os.Args[0]) {
			app.Main(role)
			return
		}
	}
	cli.Main()
}
