package mcp

import (
	"context"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"go.uber.org/zap"
)

// mostIdlePages is how many pages in a row may bring no new tool. A server that filters
// its list may send a few such, and one that ignores the cursor sends them for ever.
const mostIdlePages = 20

func (c *conn) list(ctx context.Context) ([]mcp.Tool, error) {
	ctx, cancel := c.within(ctx, connectTimeout)
	defer cancel()
	c.changed.Store(false)
	tools, ended, err := c.listPages(ctx)
	if err != nil {
		c.changed.Store(true)
		return nil, fmt.Errorf("list tools: %w", err)
	}
	if !ended && !c.listed.Load() {
		c.server.log.Warn("the MCP server's list of tools has no last page; using the tools that it gave", zap.Int("tools", len(tools)))
	}
	c.listed.Store(true)
	return tools, nil
}

// listPages follows the cursors until there is none, which ended reports, or until they
// lead to nothing new. A cursor that comes again is followed again, since a server may
// keep the position itself.
func (c *conn) listPages(ctx context.Context) (tools []mcp.Tool, ended bool, err error) {
	var request mcp.ListToolsRequest
	names, cursors := map[string]bool{}, map[mcp.Cursor]bool{}
	idlePages, repeated := 0, false
	for idlePages < mostIdlePages {
		page, err := c.client.ListToolsByPage(ctx, request)
		refused := err != nil && !isBroken(err)
		if repeated && refused {
			break
		}
		if err != nil {
			return nil, false, err
		}
		known := len(names)
		for _, t := range page.Tools {
			names[t.Name] = true
		}
		if len(names) > known {
			tools = append(tools, page.Tools...)
			idlePages = 0
		} else {
			idlePages++
		}
		if page.NextCursor == "" {
			return tools, true, nil
		}
		repeated = cursors[page.NextCursor]
		if repeated && idlePages > 0 {
			break
		}
		cursors[page.NextCursor] = true
		request.Params.Cursor = page.NextCursor
	}
	return tools, false, nil
}
