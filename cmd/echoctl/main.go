// Command echoctl replays conversations, runs Echo in one process, and talks to
// a running Echo.
package main

import "github.com/echo/echo/internal/app/cli"

func main() { cli.Main() }
