package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/app/up"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/gateway"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
)

func upCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run NATS, the store, every worker and the gateway in one process",
		Long: "Run NATS, the store, every worker and the gateway in one process, until it is interrupted.\n" +
			"A line that starts with \"ready\" gives the addresses. Port 0 takes a free one.",
		Args: arguments(0, 0),
	}
	var o up.Options
	cmd.Flags().StringVar(&o.Dir, "dir", "", "`folder` for the data (default echo in $XDG_DATA_HOME or ~/.local/share)")
	cmd.Flags().StringVar(&o.Listen, "listen", "127.0.0.1:4222", "`address` of NATS")
	noAgent := cmd.Flags().Bool("no-agent", false, "leave out the agent-worker, for a program of your own to take its place; needs --redis")
	load := app.Flags(cmd.Flags(), "http", "origins", "upstream", "metrics", "redis", "prefix", "judge", "provider", "model", "base-url", "table", "hub", "log-level", "log-format")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		if o.Config, err = load(); err != nil {
			return err
		}
		if *noAgent && o.Config.Redis == "" {
			return errors.New("--no-agent needs --redis, since another program cannot reach the embedded store")
		}
		if err := gateway.Role.Check(o.Config); err != nil {
			return err
		}
		if o.Dir, err = dataDir(o.Dir); err != nil {
			return err
		}
		if o.Log, err = o.Config.Logger(); err != nil {
			return err
		}
		if o.Tables, err = c.loadTables(ctx, o.Config); err != nil {
			return err
		}
		var httpURL string
		o.Roles = []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, gateway.With(func(url string) { httpURL = url })}
		if !*noAgent {
			o.Roles = append(o.Roles, agentworker.Role)
		}
		o.Ready = func(natsURL string) { c.printReady(natsURL, httpURL, o.Dir) }
		err = up.Run(ctx, o)
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return nil
		}
		return err
	}
	return cmd
}

func (c *console) printReady(natsURL, httpURL, dir string) {
	if c.json {
		_ = c.printJSON(map[string]any{"ready": true, "nats": natsURL, "http": httpURL, "dir": dir}) // the output keeps its error
		return
	}
	c.printf("ready nats=%s http=%s dir=%s\n", natsURL, httpURL, safe(dir))
}

func dataDir(given string) (string, error) {
	if dir := cmp.Or(given, os.Getenv("ECHO_DIR")); dir != "" {
		return dir, nil
	}
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "echo"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; pass --dir", err)
	}
	return filepath.Join(home, ".local", "share", "echo"), nil
}
