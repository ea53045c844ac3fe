package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
)

func rewindCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rewind RECORD MESSAGE",
		Short: "Take a message and all later ones out of the conversation",
		Long: "Take a message and all later ones out of the context, the topic and the summary, as before an edit\n" +
			"or a second try. They stay readable. A MESSAGE is an id, an archive id or a position.",
		Example: "  echoctl rewind demo 7",
		Args:    arguments(2, 2),
	}
	patience := durationFlag(cmd.Flags(), "timeout", defaultPatience, "how long to wait until it has settled")
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		m, err := r.message(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return c.printOutcome(r.do(ctx, *patience, args[0], events.Command{Type: events.CommandRewind, Target: m.ID}))
	})
}
