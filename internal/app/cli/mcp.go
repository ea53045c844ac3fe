package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/gateway"
)

func mcpCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve Echo as an MCP client's memory, over standard input and output",
		Long: "Serve a running Echo to an MCP client, over standard input and output.\n" +
			"The tools add a message, get the context, search, recall, list and label the records,\n" +
			"and search, export or erase a user.",
		Args: arguments(0, 0),
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, _ []string) error {
		b, err := bus.New(r.conn, r.prefix, bus.Limits{})
		if err != nil {
			return err
		}
		return gateway.ServeStdio(ctx, b, app.Version(), c.in.until(ctx), c.out)
	})
}
