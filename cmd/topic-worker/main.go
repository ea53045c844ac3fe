// Command topic-worker finds each record's topic, and gives each message a verdict.
package main

import (
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/topicworker"
)

func main() { app.Main(topicworker.Role) }
