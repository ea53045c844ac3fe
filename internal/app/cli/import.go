package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
)

func importCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Send transcripts, and wait until they have settled",
		Long: "Send transcripts to a running Echo, and wait until they have settled.\n" + filesHelp + "\n" +
			"Importing a file again adds only what is new, so an import that was cut short can be repeated.\n" +
			"Options such as --topic configure each record before its messages.\n" +
			"--user and --title win over those of the file.",
		Example: "  echoctl import examples/conversation.jsonl --record demo\n  echoctl import chatgpt-export.zip --topic none\n  echoctl import ~/.claude/projects ~/.codex/sessions",
		Args:    arguments(1, unlimited),
	}
	how := sourceFlags(cmd.Flags())
	patience := durationFlag(cmd.Flags(), "timeout", time.Minute, "give up when nothing has settled for so long")
	tenant := cmd.Flags().String("tenant", "", "put the records into the tenant of this `name`")
	given := optionFlags(cmd.Flags())
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		options, err := given()
		if err == nil && *tenant != "" {
			err = events.CheckTenant(*tenant)
		}
		if err != nil {
			return err
		}
		s, err := c.openTranscripts(ctx, args, *how)
		if err != nil {
			return err
		}
		defer s.close()
		s.namer.tenant = *tenant
		im := &importer{remote: r, source: s, options: options, patience: *patience}
		err = im.run(ctx)
		if im.added+im.present > 0 {
			err = errors.Join(err, c.printImported(im))
		}
		return errors.Join(err, s.failures())
	})
}

func (c *console) printImported(im *importer) error {
	var names []string
	for _, t := range im.targets {
		names = append(names, t.record)
	}
	if c.json {
		return c.printJSON(map[string]any{
			"records": names, "messages": im.source.messages, "added": im.added, "present": im.present, "rejected": im.source.rejected.Load(),
		})
	}
	where := count(len(names), "record")
	if len(names) == 1 {
		where = "record " + names[0]
	}
	c.printf("added %s to %s", count(im.added, "message"), where)
	if im.present > 0 {
		c.printf("; %d there already", im.present)
	}
	c.printf("\n")
	return nil
}
