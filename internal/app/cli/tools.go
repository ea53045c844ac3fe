package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

func toolsCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools [show NAME | call NAME [ARGUMENTS]]",
		Short: "List, show and call an agent's tools",
		Long: "List the tools that the configuration gives an agent, show one with its schema, or call one.\n" +
			"ARGUMENTS is a JSON object (- is standard input). A call is real, and runs in this process with no model.\n" +
			"recall and search read a record of a running Echo, which --record names.",
		Example: "  echoctl tools --config echo.yaml\n  echoctl tools show search\n  echoctl tools call search '{\"query\":\"flour\"}' --record demo",
		Args: func(cmd *cobra.Command, args []string) error {
			if n := len(args); n == 0 || args[0] == "list" && n == 1 || args[0] == "show" && n == 2 || args[0] == "call" && (n == 2 || n == 3) {
				return nil
			}
			return errors.New("usage: " + cmd.UseLine())
		},
	}
	name := cmd.Flags().String("agent", "", "`name` of the agent (default that of new records)")
	record := cmd.Flags().String("record", "", "`record` that the call is for")
	toolContext := toolContextFlag(cmd.Flags())
	load := app.Flags(cmd.Flags(), "nats", "prefix")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		config, err := load()
		if err != nil {
			return err
		}
		hidden, err := toolContext()
		if err != nil {
			return err
		}
		agent, err := agentworker.OpenAgent(config, cmp.Or(*name, config.Settings().Agent), history{c, config}, c.warnings())
		if err != nil {
			return err
		}
		defer agent.Close()
		offers, failures := agent.Offers(ctx, hidden)
		if len(args) < 2 {
			return errors.Join(append(failures, c.listTools(offers))...)
		}
		offer, err := findTool(offers, args[1])
		switch {
		case err != nil:
			return errors.Join(append(failures, err)...)
		case args[0] == "show":
			return c.showTool(offer)
		}
		arguments, err := c.textOf(ctx, append(args, "{}")[2])
		if err != nil {
			return err
		}
		if !json.Valid([]byte(arguments)) {
			return fmt.Errorf(`the arguments are not JSON; want an object such as '{"name":"value"}', as echoctl tools show %s describes`, offer.Name)
		}
		return c.callTool(ctx, offer, tool.Call{Record: *record, Key: rand.Text(), Arguments: json.RawMessage(arguments), Context: hidden})
	}
	return cmd
}

func findTool(offers []agent.Offer, name string) (agent.Offer, error) {
	var names []string
	for _, offer := range offers {
		if offer.Name == name {
			return offer, nil
		}
		names = append(names, offer.Name)
	}
	return agent.Offer{}, fmt.Errorf("the agent has no tool %q; it has %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

func (c *console) listTools(offers []agent.Offer) error {
	nameWidth, serverWidth := 0, len("built in")
	for _, offer := range offers {
		nameWidth, serverWidth = max(nameWidth, len(offer.Name)), max(serverWidth, len(offer.Server))
	}
	for _, offer := range offers {
		if c.json {
			if err := c.showTool(offer); err != nil {
				return err
			}
			continue
		}
		about := fmt.Sprintf("%s  %-10s", pad(cmp.Or(offer.Server, "built in"), serverWidth), effectOf(offer))
		c.printf("%s  %s  %s\n", c.paint(bold, pad(offer.Name, nameWidth)), c.paint(faint, about), oneLine(offer.Description, max(40, c.width-nameWidth-len(about)-4)))
	}
	return nil
}

func effectOf(offer agent.Offer) string {
	switch {
	case offer.ReadOnly:
		return "read-only"
	case offer.Idempotent:
		return "idempotent"
	}
	return "writes"
}

func (c *console) showTool(offer agent.Offer) error {
	schema := json.RawMessage(cmp.Or(string(offer.Schema), "{}"))
	if c.json {
		return c.printJSON(map[string]any{
			"name": offer.Name, "server": offer.Server, "description": offer.Description,
			"read_only": offer.ReadOnly, "idempotent": offer.Idempotent, "schema": schema,
		})
	}
	c.printf("%s  %s\n\n%s\n\n", c.paint(bold, offer.Name), c.paint(faint, cmp.Or(offer.Server, "built in")+" · "+effectOf(offer)), c.wrapped(offer.Description, 0))
	return c.printIndented(schema)
}

func (c *console) callTool(ctx context.Context, offer agent.Offer, call tool.Call) error {
	for {
		result, err := offer.Invoke(ctx, call)
		if err != nil {
			return fmt.Errorf("%s: %w", offer.Name, err)
		}
		if result.Release != nil {
			defer result.Release()
		}
		if len(result.Questions) == 0 && c.json {
			return c.printJSON(map[string]string{"name": offer.Name, "result": result.Text})
		} else if len(result.Questions) == 0 {
			c.printf("%s\n", safe(strings.TrimSuffix(result.Text, "\n")))
			return nil
		}
		call.Answers, call.State = nil, result.State
		for _, q := range result.Questions {
			answer, err := c.ask(ctx, q)
			if errors.Is(err, io.EOF) {
				return fmt.Errorf("%s asked a question, and standard input has ended; give each answer on a line", offer.Name)
			} else if err != nil {
				return err
			}
			if q.Secret && answer.Accepted() {
				answer.Reference = "[hidden]" // or a built-in tool would print the value
			}
			call.Answers = append(call.Answers, answer)
		}
	}
}

// history connects only when a tool reads a record.
type history struct {
	console *console
	config  app.Config
}

func (h history) read(ctx context.Context, record string, read func(*remote) error) error {
	if record == "" {
		return errors.New("this tool reads a record; name one with --record")
	}
	r, err := h.console.connect(ctx, h.config)
	if err != nil {
		return err
	}
	defer r.conn.Close()
	return advise(read(r))
}

func (h history) Recall(ctx context.Context, record, id string) (m events.Stored, err error) {
	err = h.read(ctx, record, func(r *remote) error {
		m, err = r.Recall(ctx, record, id)
		return err
	})
	return m, err
}

func (h history) Search(ctx context.Context, record string, q events.Query) (found events.Messages, err error) {
	err = h.read(ctx, record, func(r *remote) error {
		found.Messages, err = r.Search(ctx, record, q.Q, q.K)
		return err
	})
	return found, err
}
