package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
)

func showCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show [RECORD]",
		Short:   "List the records, or describe one and its latest messages",
		Example: "  echoctl show\n  echoctl show --user ann --order recent -q refund\n  echoctl show demo\n  echoctl show demo --messages --json",
		Args:    arguments(0, 1),
	}
	messages := cmd.Flags().Bool("messages", false, "list all of the record's messages instead")
	after := cmd.Flags().Int("after", 0, "list the messages after this `position`")
	var q events.Query
	cmd.Flags().StringVarP(&q.Q, "query", "q", "", "list the records that have this `text` in their id, title or topic")
	cmd.Flags().StringVar(&q.User, "user", "", "list the records of this `user`")
	cmd.Flags().StringVar(&q.Tenant, "tenant", "", "list the records of the tenant of this `name`")
	cmd.Flags().StringVar(&q.Order, "order", "", "list the records in this `order`: id, or recent")
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		listing := *messages || cmd.Flags().Changed("after")
		switch {
		case len(args) == 0 && listing:
			return errors.New("--messages and --after need a record: echoctl show RECORD --messages")
		case len(args) == 0:
			return c.listRecords(ctx, r, q)
		case q != events.Query{}:
			return errors.New("--query, --user, --tenant and --order choose among records, so name none")
		case listing:
			return c.listMessages(ctx, r, args[0], *after)
		}
		return c.showRecord(ctx, r, args[0])
	})
}

func (c *console) listRecords(ctx context.Context, r *remote, q events.Query) error {
	const layout, nameWidth = "%s %8v %9v %8v  %-19s  %s", 36 // a UUID
	listed := 0
	err := r.eachRecord(ctx, q, func(record events.Record) error {
		listed++
		if c.json {
			return c.printJSON(record)
		} else if listed == 1 {
			c.printf("%s\n", c.paint(faint, fmt.Sprintf(layout, pad("RECORD", nameWidth), "MESSAGES", "TOKENS", "WINDOW", "UPDATED", "TOPIC")))
		}
		c.printf(layout+"\n", pad(safe(record.Record), nameWidth), record.Messages, record.Tokens.History, record.Tokens.Window,
			describeTime(record.UpdatedAt), oneLine(cmp.Or(record.Title, describeTopic(events.Record{Topic: record.Topic})), max(26, c.width-nameWidth-51)))
		return c.out.err
	})
	switch {
	case err != nil || listed > 0 && c.json:
	case listed > 0:
		q.Limit = 1
		page, err := r.Records(ctx, q)
		if page.Proxy != nil {
			c.printf("\n")
			c.printProxyUsage(*page.Proxy)
		}
		return err
	case q == events.Query{Order: q.Order}:
		c.note("there are no records yet; echoctl send and echoctl import make them")
	default:
		c.note("no record is like that")
	}
	return err
}

func (c *console) listMessages(ctx context.Context, r *remote, record string, after int) error {
	return r.eachMessage(ctx, record, after, func(m events.Stored) error {
		if c.json {
			return c.printJSON(m)
		}
		c.printStored(m)
		return c.out.err
	})
}

func (c *console) showRecord(ctx context.Context, r *remote, name string) error {
	const latest = 20
	record, err := r.Record(ctx, name)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(record)
	}
	c.printf("%s  %s\n\n", c.paint(bold, name), c.paint(faint, safe(describeSettings(record.Options))))
	if record.Title != "" {
		c.field("Title", record.Title)
	}
	if record.User != "" {
		c.field("User", record.User)
	}
	c.field("Topic", describeTopic(record))
	messages := fmt.Sprintf("%d, of which %d settled", record.Messages, record.Settled)
	if record.Removed > 0 {
		messages += fmt.Sprintf(" and %d removed", record.Removed)
	}
	c.field("Messages", messages)
	c.field("Tokens", describeSaving(record.Tokens.History, record.Tokens.Window))
	c.field("Model", describeUsage(record.Usage))
	if record.Usage.Proxy != nil {
		c.printProxyUsage(*record.Usage.Proxy)
	}
	if err := c.printOutline(ctx, r, record); err != nil {
		return err
	}
	c.field("Updated", describeTime(record.UpdatedAt))
	if record.Options.System != "" {
		c.field("System", record.Options.System)
	}
	if record.Summary != "" {
		c.field("Summary", record.Summary)
	}
	if record.Run != nil {
		c.field("Run", record.Run.Run+" answers "+record.Run.Message)
	}
	for _, q := range record.Elicitations {
		c.field("Question", fmt.Sprintf("%s %s: %s", q.ID, q.Component, q.Input))
	}
	c.printf("\n")
	earlier := max(0, record.Messages-latest)
	if earlier > 0 {
		c.printf("%s\n", c.paint(faint, fmt.Sprintf("     … %d earlier, which --messages lists", earlier)))
	}
	return c.listMessages(ctx, r, name, earlier)
}

// printOutline shows the latest changes of topic, and the latest compactions.
func (c *console) printOutline(ctx context.Context, r *remote, record events.Record) error {
	const latest = 5
	outline, err := r.Outline(ctx, record.Record, events.Query{After: record.Messages})
	if topics := outline.Topics; len(topics) > 1 {
		var starts []string
		for _, start := range topics[max(0, len(topics)-latest):] {
			starts = append(starts, fmt.Sprintf("#%d %s", start.N, cmp.Or(start.Topic, "none")))
		}
		c.field("Topics", strings.Join(starts, " · "))
	}
	for _, compaction := range outline.Compactions[max(0, len(outline.Compactions)-latest):] {
		c.field("Compacted", describeCompaction(compaction))
	}
	return err
}
