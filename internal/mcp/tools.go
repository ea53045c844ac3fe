package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"go.uber.org/zap"

	"github.com/echo/echo/pkg/tool"
)

// wrap leaves out a tool that is not selected or cannot be used.
func (s *Server) wrap(definitions []mcp.Tool) []Tool {
	var tools []Tool
	for _, d := range definitions {
		if !s.config.Selects(d.Name) || slices.ContainsFunc(tools, func(t Tool) bool { return t.Original == d.Name }) {
			continue
		}
		t := Tool{Server: s.name, Original: d.Name, Tool: tool.Tool{
			Name:        portable(d.Name),
			Description: cmp.Or(d.Description, d.Annotations.Title),
			ReadOnly:    d.Annotations.ReadOnlyHint != nil && *d.Annotations.ReadOnlyHint,
			Idempotent:  d.Annotations.IdempotentHint != nil && *d.Annotations.IdempotentHint,
			Timeout:     s.config.Timeout,
		}}
		t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			return s.call(ctx, d.Name, t.Repeatable(), call)
		}
		if d.InputSchema.Type == "" && d.InputSchema.Types == nil {
			d.InputSchema.Type = "object"
		}
		var err error
		t.Schema, err = json.Marshal(d.InputSchema)
		if err == nil {
			err = t.Validate()
		}
		if err != nil {
			s.log.Warn("left out an MCP tool", zap.String("tool", d.Name), zap.Error(err))
			continue
		}
		tools = append(tools, t)
	}
	return tools
}

var unportable = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// portable returns a name that every provider accepts.
func portable(name string) string {
	out := unportable.ReplaceAllString(name, "_")
	if out == "" || out[0] == '-' || out[0] >= '0' && out[0] <= '9' {
		out = "_" + out
	}
	if len(out) > 64 {
		return hashed(out, name)
	}
	return out
}

func hashed(name, identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%.55s_%x", name, sum[:4])
}

// Gather lists the tools of several servers at once, under names that differ
// from each other and from those taken: a name that is not unique gets its
// server's in front. It returns an error for each server that failed, beside
// the tools of the others.
func Gather(ctx context.Context, servers []*Server, toolContext map[string]any, taken []string) ([]Tool, []error) {
	lists, errs := make([][]Tool, len(servers)), make([]error, len(servers))
	var wg sync.WaitGroup
	for i, s := range servers {
		wg.Go(func() { lists[i], errs[i] = s.Tools(ctx, toolContext) })
	}
	wg.Wait()
	tools := slices.Concat(lists...)
	rename(tools, taken, func(t Tool) string { return portable(t.Server + "_" + t.Original) })
	rename(tools, taken, func(t Tool) string { return hashed(t.Name, t.Server+"\x00"+t.Original) })
	return tools, slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

func rename(tools []Tool, taken []string, name func(Tool) string) {
	uses := map[string]int{}
	for _, name := range taken {
		uses[name]++
	}
	for _, t := range tools {
		uses[t.Name]++
	}
	for i, t := range tools {
		if uses[t.Name] > 1 {
			tools[i].Name = name(t)
		}
	}
}
