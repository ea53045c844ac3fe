// Package mcp offers the tools of MCP servers as Echo's own.
package mcp

import "github.com/echo/echo/internal/mcp/mcpconfig"

// Config describes one server.
type Config = mcpconfig.Config

// Transports of a server.
const (
	StreamableHTTP = mcpconfig.StreamableHTTP
	SSE            = mcpconfig.SSE
	Stdio          = mcpconfig.Stdio
)
