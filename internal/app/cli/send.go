package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/echo/echo/pkg/events"
)

func sendCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send RECORD [TEXT...]",
		Short: "Send a message or another command, and show what came of it",
		Long: "Send a message (- is standard input) or another command, and show its events once it has settled.\n" +
			"Options such as --topic configure the record first. A MESSAGE is an id, an archive id or a position.",
		Example: "  echoctl send demo The sky is blue.\n  echoctl send demo --reply Why is that?\n" +
			"  echoctl send demo --capacity 10\n  echoctl send demo --restore 5\n  echoctl send demo --delete",
		Args: arguments(1, unlimited),
	}
	o := &order{}
	o.addFlags(cmd.Flags())
	toolContext := toolContextFlag(cmd.Flags())
	wait := cmd.Flags().Bool("wait", true, "wait until it has settled; --wait=false returns once NATS has stored it")
	patience := durationFlag(cmd.Flags(), "timeout", defaultPatience, "how long to wait for that")
	given := agentOptionFlags(cmd.Flags())
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		record := args[0]
		options, err := given()
		if err != nil {
			return err
		}
		hidden, err := toolContext()
		if err != nil {
			return err
		}
		commands, err := o.commands(ctx, c, r, record, args[1:], options)
		if err != nil {
			return err
		}
		for _, command := range commands {
			if (command.Reply || command.Type == events.CommandRetry) && hidden != nil {
				command.ToolContext = hidden
			}
			switch {
			case !*wait:
				err = r.Send(ctx, record, command)
			case command.Reply:
				err = c.oneTurn(ctx, r, record, command.Message)
			default:
				err = c.printOutcome(r.do(ctx, *patience, record, command))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// printOutcome shows a command's events. For a person, the error of a refused one says it all.
func (c *console) printOutcome(all []events.Event, err error) error {
	if refused(err) && !c.json {
		return err
	}
	for _, e := range all {
		err = errors.Join(err, c.printEvent(e))
	}
	return err
}

// An order is what the flags of send ask for.
type order struct {
	set            *pflag.FlagSet
	message        events.Message
	metadata, json string
}

// controls are the commands that have a flag of their name.
var controls = []struct {
	kind, usage string
	targeted    bool
}{
	{events.CommandPin, "keep this `MESSAGE` in every context", true},
	{events.CommandUnpin, "undo --pin or --restore of this `MESSAGE`", true},
	{events.CommandRestore, "put this `MESSAGE` back in the window, whole", true},
	{events.CommandRewind, "take this `MESSAGE` and all later ones out of the conversation", true},
	{events.CommandRemove, "erase this `MESSAGE` for good", true},
	{events.CommandRetry, "have the agent answer this `MESSAGE` again, after its run has failed or was stopped", true},
	{events.CommandCancel, "end the agent's run", false},
	{events.CommandDelete, "erase the record for good", false},
}

func (o *order) addFlags(set *pflag.FlagSet) {
	o.set = set
	set.StringVar(&o.message.Role, "role", "", "user, assistant, system or tool (default user)")
	set.StringVar(&o.message.Author, "author", "", "`name` of who wrote it")
	set.StringVar(&o.message.ID, "id", "", "`id` that makes sending twice harmless")
	set.StringVar(&o.metadata, "metadata", "", "a `JSON` object to store with the message")
	set.BoolVar(&o.message.Pinned, "pinned", false, "keep the message in every context")
	set.BoolVar(&o.message.Reply, "reply", false, "have the agent answer, and show its reply")
	for _, control := range controls {
		if control.targeted {
			set.String(control.kind, "", control.usage)
		} else {
			set.Bool(control.kind, false, control.usage)
		}
	}
	set.StringVar(&o.json, "command", "", "any command, as `JSON`; - is standard input")
}

// commands returns a configure if there are options, and at most one other.
func (o *order) commands(ctx context.Context, c *console, r *remote, record string, words []string, options events.Options) ([]events.Command, error) {
	var all []events.Command
	for _, control := range controls {
		flag := o.set.Lookup(control.kind)
		if !flag.Changed || !control.targeted && flag.Value.String() == "false" {
			continue
		}
		command := events.Command{Type: control.kind, Message: events.Message{ID: o.message.ID}}
		var err error
		if control.targeted {
			var m events.Stored
			m, err = r.message(ctx, record, flag.Value.String())
			command.Target = m.ID
		} else {
			_, err = r.Record(ctx, record) // a mistyped name must not pass for success
		}
		if err != nil {
			return nil, err
		}
		all = append(all, command)
	}
	if o.json != "" {
		text, err := c.textOf(ctx, o.json)
		if err != nil {
			return nil, err
		}
		command, err := events.ParseCommand([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("--command: %w", err)
		}
		all = append(all, command)
	}
	if len(words) > 0 {
		m := o.message
		m.Role, m.Metadata = strings.ToLower(m.Role), json.RawMessage(o.metadata)
		var err error
		if m.Text, err = c.textOf(ctx, strings.Join(words, " ")); err != nil {
			return nil, err
		}
		all = append(all, events.Command{Message: m})
	}
	switch {
	case len(all) > 1:
		return nil, errors.New("send takes one of a text, --pin, --unpin, --restore, --rewind, --remove, --retry, --cancel, --delete and --command")
	case options != events.Options{}:
		all = append([]events.Command{{Type: events.CommandConfigure, Options: &options}}, all...)
	case len(all) == 0:
		return nil, errors.New("nothing to send: give a text, - for standard input, or a flag such as --pin; see echoctl send --help")
	}
	return all, all[len(all)-1].Validate()
}

// textOf returns an argument, or for "-" standard input without its last line break.
func (c *console) textOf(ctx context.Context, argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(c.in.until(ctx), unicode.BOMOverride(transform.Nop)), events.MaxCommandBytes+1))
	if len(data) > events.MaxCommandBytes {
		return "", errors.New("standard input has more than 1 MiB, which is the limit of a command")
	}
	return strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r"), err
}
