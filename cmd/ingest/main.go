// Command ingest puts each record's commands in order, and answers reads on NATS.
package main

import "github.com/echo/echo/internal/app"

func main() { app.Main(app.Ingest) }
