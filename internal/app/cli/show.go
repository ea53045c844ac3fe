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
	case err != nil || listed > 0:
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
	c.field("Messages", fmt.Sprintf("%d, of which %d settled", record.Messages, record.Settled))
	c.field("Tokens", describeSaving(record.Tokens.History, record.Tokens.Window))
	c.field("Model", describeUsage(record.Usage))
	if record.Usage.Proxy != nil {
		c.printProxyUsage(*record.Usage.Proxy)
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

func contextCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "context RECORD",
		Short:   "Print what a model would be sent",
		Example: "  echoctl context demo\n  echoctl context demo --format anthropic --max-tokens 2000 -q \"booking code\"",
		Args:    arguments(1, 1),
	}
	var q events.Query
	cmd.Flags().StringVar(&q.Format, "format", "", "print JSON in this `format`: echo, openai, responses, anthropic or gemini")
	cmd.Flags().BoolVar(&q.Alternate, "alternate", false, "with a provider's format: have roles alternate, for a strict chat template")
	cmd.Flags().BoolVar(&q.Tools, "tools", false, "add the definitions of echo_recall and echo_search, whose calls lookup answers")
	cmd.Flags().IntVar(&q.MaxTokens, "max-tokens", 0, "the budget, in place of the record's")
	cmd.Flags().StringVarP(&q.Q, "query", "q", "", "add what a search for this `text` finds")
	cmd.Flags().StringVar(&q.Through, "through", "", "first wait for the message of this `id`")
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		q.Format = strings.ToLower(q.Format)
		if c.json || q.Format != "" {
			data, err := r.ContextAs(ctx, args[0], q)
			if err != nil {
				return err
			}
			return c.printIndented(data)
		}
		window, err := r.Context(ctx, args[0], q)
		if err != nil {
			return err
		}
		for _, m := range window.Messages {
			c.printContextMessage(m, true, "")
		}
		for _, tool := range window.Tools {
			c.printf("%s\n", c.row(0, " ", "offers", c.wrapped(tool.Name+": "+tool.Description, textColumn)))
		}
		c.printf("\n%s\n", c.paint(faint, count(len(window.Messages), "message")+", "+count(window.Tokens, "token")))
		return nil
	})
}

func searchCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "search RECORD TEXT...",
		Short:   "Search all of a record's messages, best first",
		Example: "  echoctl search demo exchange rate",
		Args:    arguments(2, unlimited),
	}
	k := cmd.Flags().IntP("limit", "k", 10, "the most results, up to 100")
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		found, err := r.Search(ctx, args[0], strings.Join(args[1:], " "), *k)
		switch {
		case err != nil:
			return err
		case c.json:
			return c.printJSON(events.Messages{Messages: found})
		case len(found) == 0:
			c.note("nothing found")
		}
		for _, m := range found {
			c.printStored(m)
		}
		return nil
	})
}

func recallCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "recall RECORD MESSAGE",
		Short:   "Print a message's original text",
		Long:    "Print the original text of a message, given its archive id, its id or its position.\nInto a file or a pipe it goes byte for byte.",
		Example: "  echoctl recall demo 4",
		Args:    arguments(2, 2),
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		m, err := r.message(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return c.printOriginal(m)
	})
}

// printOriginal writes a message's text byte for byte, unless to a terminal.
func (c *console) printOriginal(m events.Stored) error {
	switch {
	case c.json:
		return c.printJSON(m)
	case c.out.terminal:
		c.printf("%s\n", safe(contentOf(m.Message)))
	default:
		c.printf("%s", m.Text)
	}
	return nil
}
