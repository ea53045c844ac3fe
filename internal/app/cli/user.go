package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
)

func userCommand(c *console) *cobra.Command {
	cmd := family("user", "Search, export or erase all of one user's records")
	tenant := cmd.PersistentFlags().String("tenant", "", "`name` of the user's tenant (default the operator's own user)")
	cmd.AddCommand(searchUserCommand(c, tenant), exportUserCommand(c, tenant), eraseUserCommand(c, tenant))
	return cmd
}

// family returns a command that only has others under it.
func family(name, short string) *cobra.Command {
	return &cobra.Command{
		Use: name + " COMMAND", Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unknown command %.40q; see %s --help", args[0], cmd.CommandPath())
			}
			return cmd.Help()
		},
	}
}

func searchUserCommand(c *console, tenant *string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "search USER TEXT...", Short: "Search all of a user's records, best first",
		Example: "  echoctl user search ann allergy", Args: arguments(2, unlimited),
	}
	k := cmd.Flags().IntP("limit", "k", 10, "the most results, up to 100")
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		found, err := r.SearchUser(ctx, *tenant, args[0], strings.Join(args[1:], " "), *k)
		switch {
		case err != nil:
			return err
		case c.json:
			return c.printJSON(events.Finds{Messages: found})
		case len(found) == 0:
			c.note("nothing found")
		}
		for _, m := range found {
			c.printf("%s\n", c.paint(faint, oneLine(strings.TrimSpace(m.Record+"  "+describeTime(m.Time)+"  "+m.Title), c.width)))
			c.printf("%s\n", c.row(m.N, " ", cmp.Or(m.Author, m.Role), oneLine(m.Text, c.width-textColumn)))
		}
		return nil
	})
}

func exportUserCommand(c *console, tenant *string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "export USER", Short: "Write a user's records as a transcript that import reads",
		Example: "  echoctl user export ann > ann.jsonl", Args: arguments(1, 1),
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		w, written := c.transcriptWriter(), 0
		err := r.ExportUser(ctx, *tenant, args[0], func(record events.Record, m events.Stored) error {
			written++
			return w.Write(record, m)
		})
		if err == nil && written == 0 {
			c.note("that user has no messages")
		}
		return err
	})
}

func eraseUserCommand(c *console, tenant *string) *cobra.Command {
	cmd := &cobra.Command{Use: "erase USER", Short: "Delete all of a user's records, for good", Args: arguments(1, 1)}
	return c.withErasure(cmd, func(ctx context.Context, r *remote, user string) (events.Erasure, error) {
		return r.EraseUser(ctx, *tenant, user)
	})
}

// withErasure has cmd ask for an erasure, and fail unless it sees that end.
func (c *console) withErasure(cmd *cobra.Command, erase func(context.Context, *remote, string) (events.Erasure, error)) *cobra.Command {
	patience := durationFlag(cmd.Flags(), "timeout", 10*time.Minute, "stop waiting after so long; the erasure goes on")
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		found := 0
		for deadline := time.Now().Add(*patience); ; {
			waiting, cancel := context.WithTimeout(ctx, 2*time.Until(deadline)+time.Second) // the client waits for half
			erasure, err := erase(waiting, r, args[0])
			cancel()
			found = max(found, erasure.Records) // it may have ended between two calls
			switch {
			case err != nil:
				return err
			case erasure.Erased && c.json:
				return c.printJSON(events.Erasure{Erased: true, Records: found})
			case erasure.Erased:
				c.printf("erased %s\n", count(found, "record"))
				return nil
			case time.Now().After(deadline):
				return fmt.Errorf("the erasure goes on by itself, and has not ended after %v; run this again to see it end, or echoctl status", *patience)
			}
		}
	})
}
