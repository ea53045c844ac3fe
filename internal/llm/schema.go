package llm

import "github.com/echo/echo/internal/provider"

// Tool is a function that a model may call.
type Tool = provider.Tool

// CheckTool says why a tool cannot be offered to a model, or returns nil.
func CheckTool(t Tool) error { return provider.CheckTool(t) }
