// Package cli has the commands of echoctl.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/app"
)

// groups lists the commands in the order of the help.
var groups = []struct {
	title    string
	commands []func(*console) *cobra.Command
}{
	{"With nothing else running:", []func(*console) *cobra.Command{
		replayCommand,
		upCommand,
	}},
}

// Exit statuses.
const (
	exitFailed      = 1
	exitInterrupted = 130
)

// Main is the main function of echoctl.
func Main() {
	ctx, stop := app.UntilSignal(context.Background())
	status := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	c := newConsole(ctx, in, out, errOut)
	root := rootCommand(c)
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	c.progress.clear()
	switch {
	case err != nil && ctx.Err() != nil:
		return exitInterrupted
	case err == nil && c.out.err == nil:
		return 0
	case err == nil:
		err = c.out.err
	}
	c.note("%s", strings.TrimSpace(err.Error()))
	return exitFailed
}

func rootCommand(c *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "echoctl",
		Short: "Echo keeps LLM conversations small, on topic and complete.",
		Long: "Echo keeps LLM conversations small, on topic and complete.\n\n" +
			"To see it at work: echoctl replay FILE\n" +
			"ECHO_CONFIG, ECHO_NATS, ECHO_PREFIX and the like stand for the flags of those names.",
		Version: app.Version(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetOut(c.out)
	root.SetErr(c.errOut)
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print JSON, one value a line")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, build := range group.commands {
			cmd := build(c)
			cmd.GroupID, cmd.Flags().SortFlags = group.title, false
			root.AddCommand(cmd)
		}
	}
	return root
}

func init() { cobra.EnableCommandSorting = false }

// unlimited is a number of arguments.
const unlimited = 1 << 30

// arguments checks their number, and shows the command's form if it is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New("usage: " + cmd.UseLine())
		}
		return nil
	}
}
