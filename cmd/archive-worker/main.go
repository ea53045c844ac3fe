// Command archive-worker archives long messages, evicts old ones, and keeps the summary.
package main

import "github.com/echo/echo/internal/app"

func main() { app.Main(app.ArchiveWorker) }
