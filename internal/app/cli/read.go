package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
)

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
