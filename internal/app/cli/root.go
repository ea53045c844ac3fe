// Package cli has the commands of echoctl.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/app"
)

// groups lists the commands in the order of the help.
var groups = []struct {
	title    string
	commands []func(*console) *cobra.Command
}{
	{"With nothing else running:", []func(*console) *cobra.Command{replayCommand, estimateCommand, evalCommand, upCommand, toolsCommand, versionCommand}},
	{"To write to a running Echo:", []func(*console) *cobra.Command{importCommand, sendCommand, rewindCommand, chatCommand, mcpCommand}},
	{"To read from it:", []func(*console) *cobra.Command{watchCommand, showCommand, contextCommand, searchCommand, recallCommand, lookupCommand, exportCommand}},
	{"To look after it:", []func(*console) *cobra.Command{statusCommand, rejectedCommand, pruneCommand, userCommand, tenantCommand}},
}

// Exit statuses.
const (
	exitFailed      = 1
	exitInterrupted = 130
)

// Main is the main function of echoctl.
func Main() {
	c := newConsole(os.Stdin, os.Stdout, os.Stderr)
	os.Exit(c.run(c.interrupts.listen(context.Background()), os.Args[1:]))
}

// run returns the exit status.
func (c *console) run(ctx context.Context, args []string) int {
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
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		line = strings.TrimSpace(line)
		if line != "" {
			c.note("%s", line)
		}
	}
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
	root.SetVersionTemplate("echoctl {{.Version}}\n")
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

func versionCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if c.json {
				return c.printJSON(map[string]string{"version": app.Version(), "go": runtime.Version(), "platform": platform})
			}
			c.printf("echoctl %s (%s, %s)\n", app.Version(), runtime.Version(), platform)
			return nil
		},
	}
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
