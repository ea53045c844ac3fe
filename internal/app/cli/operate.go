package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/pkg/events"
)

func statusCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each stage's backlog, and which role has no worker",
		Long:  "Show each stage's workers and backlog. Fail if a role has no worker, or a worker cannot do its work.",
		Args:  arguments(0, 0),
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, _ []string) error {
		status, err := r.Status(ctx)
		if err != nil {
			return err
		}
		if c.json {
			err = c.printJSON(status)
		} else {
			c.printStatus(status)
		}
		if len(status.Missing) > 0 {
			err = errors.Join(err, fmt.Errorf("no worker answers for %s; start one with the prefix %s", strings.Join(status.Missing, ", "), r.prefix))
		}
		warnings, failures := troubles(status.Workers)
		for _, warning := range warnings {
			c.note("warning: %s", warning)
		}
		return errors.Join(append(failures, err)...)
	})
}

// troubles says each warning and each failure once, however many workers have it.
func troubles(workers []events.Worker) (warnings []string, failures []error) {
	roles := map[string][]string{}
	for _, w := range workers {
		warnings = append(warnings, w.Warnings...)
		if w.Error != "" {
			roles[w.Error] = append(roles[w.Error], w.Role)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(roles)) {
		failures = append(failures, fmt.Errorf("%s: %s", strings.Join(slices.Compact(roles[cause]), ", "), cause))
	}
	slices.Sort(warnings)
	return slices.Compact(warnings), failures
}

func (c *console) printStatus(status events.Status) {
	backlog := func(stage string) string {
		if status.Backlog == nil {
			return "unknown"
		}
		return count(status.Backlog[stage], "record")
	}
	const layout = "%-15s %s %-16s %s"
	c.printf("%s\n", c.paint(faint, fmt.Sprintf(layout, "ROLE", "WORKERS ", "BACKLOG", "VERSION")))
	for _, row := range [][2]string{
		{"ingest", count(status.Commands, "command")}, {"topic-worker", backlog("topic")},
		{"archive-worker", backlog("archive")}, {"agent-worker", backlog("agent")}, {"gateway", "-"},
	} {
		var versions []string
		for _, w := range status.Workers {
			if w.Role == row[0] {
				versions = append(versions, w.Version)
			}
		}
		workers := pad(strconv.Itoa(len(versions)), 8)
		if slices.Contains(status.Missing, row[0]) {
			workers = c.paint(bad, pad("none", 8))
		}
		slices.Sort(versions)
		c.printf(layout+"\n", row[0], workers, row[1], cmp.Or(oneLine(strings.Join(slices.Compact(versions), ", "), widest), "-"))
	}
	c.printf("\nUnpublished events: %s\n", backlog("outbox"))
}

func rejectedCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rejected [RECORD]",
		Short: "List the rejected commands, with their causes",
		Long: "List the rejected commands that Echo still keeps, oldest first, without their secrets.\n" +
			"Those that named no valid record are under " + events.InvalidRecord + ". --json has each payload whole.",
		Args: arguments(0, 1),
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		all, err := r.Rejections(ctx, recordOrAll(args))
		if err == nil && len(all) == 0 {
			c.note("no command was rejected")
		}
		for _, one := range all {
			if c.json {
				err = errors.Join(err, c.printJSON(one))
				continue
			}
			c.printf("%s  %s  %s\n  %s\n  %s\n", c.paint(faint, describeTime(one.Time)), c.paint(bold, oneLine(one.Subject, widest)),
				c.paint(bad, oneLine(one.Code, widest)), c.wrapped(one.Error, 2), c.paint(faint, oneLine(one.Payload, c.width-2)))
		}
		return err
	})
}

func pruneCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune --idle DURATION",
		Short: "Delete the records that have been idle for a time",
		Long: "Delete for good each record that has had no command for a time, by this machine's clock.\n" +
			"A record with a run in progress, or with messages that have not settled, is not idle.\n" +
			"Nor is one whose command still waits for ingest.",
		Example: "  echoctl prune --idle 30d --dry-run\n  echoctl prune --idle 30d",
		Args:    arguments(0, 0),
	}
	idleFor := durationFlag(cmd.Flags(), "idle", 0, "how long, such as 12h or 30d")
	dryRun := cmd.Flags().Bool("dry-run", false, "list the records, and delete nothing")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *idleFor == 0 {
			return errors.New("prune needs --idle, such as --idle 30d; add --dry-run to see what would go")
		}
		return nil
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, _ []string) error {
		cutoff := time.Now().Add(-*idleFor)
		var seen int
		var pruned atomic.Int64
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(recordsAtOnce)
		listed := r.eachRecord(ctx, events.Query{}, func(record events.Record) error {
			seen++
			if idle(record, cutoff) {
				group.Go(func() error {
					gone, err := c.prune(ctx, r, record.Record, cutoff, *dryRun)
					if gone {
						pruned.Add(1)
					}
					return err
				})
			}
			return nil
		})
		err := group.Wait()
		if err == nil {
			err = listed
		}
		outcome := fmt.Sprintf("%d of %s", pruned.Load(), count(seen, "record"))
		if *dryRun {
			c.note("would delete %s", outcome)
		} else {
			c.note("deleted %s", outcome)
		}
		return err
	})
}

func idle(r events.Record, cutoff time.Time) bool {
	return r.UpdatedAt.Before(cutoff) && r.Run == nil && r.Settled == r.Messages
}

// prune looks at the record again, since it may have been listed a while ago. Ingest
// looks once more, after the commands that wait before the delete.
func (c *console) prune(ctx context.Context, r *remote, name string, cutoff time.Time, dryRun bool) (gone bool, err error) {
	record, err := r.Record(ctx, name)
	if hasCode(err, events.CodeNotFound) || err == nil && !idle(record, cutoff) {
		return false, nil
	}
	if err == nil && !dryRun {
		_, err = r.do(ctx, defaultPatience, name, events.Command{Type: events.CommandDelete, IdleSince: events.Time{Time: record.UpdatedAt}})
	}
	switch {
	case hasCode(err, events.CodeNotIdle):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("delete %s: %w", name, err)
	case c.json:
		return true, c.printJSON(map[string]any{"record": name, "messages": record.Messages, "updated_at": record.UpdatedAt, "deleted": !dryRun})
	}
	c.printf("%s  %s, last updated %s\n", name, count(record.Messages, "message"), describeTime(record.UpdatedAt))
	return true, nil
}
