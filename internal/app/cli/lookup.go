package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func lookupCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lookup RECORD CALL",
		Short: "Answer a model's call of echo_recall or echo_search",
		Long: "Answer a model's call of a tool that context --tools offers. CALL is its JSON in any provider's format,\n" +
			"and - is standard input. With --json, print the whole message, which send --command takes.",
		Example: `  echoctl lookup demo '{"name":"echo_search","arguments":{"query":"exchange rate"}}'`,
		Args:    arguments(2, 2),
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		call, err := c.textOf(ctx, args[1])
		if err != nil {
			return err
		}
		result, err := r.Lookup(ctx, args[0], call)
		if err != nil {
			return err
		}
		if c.json {
			return c.printJSON(result)
		}
		c.printf("%s\n", safe(result.Text))
		return nil
	})
}
