package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
)

var errEnough = errors.New("enough events")

func watchCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch [RECORD]",
		Short: "Print events as they happen",
		Long: "Print a record's stored events, and then new ones as they happen. The record need not exist yet.\n" +
			"Without a record, print the new events of all, or with --after 0 the stored ones too.",
		Example: "  echoctl watch\n  echoctl watch demo --json --until run.finished",
		Args:    arguments(0, 1),
	}
	after := cmd.Flags().Uint64("after", 0, "skip a record's events up to this `seq`")
	onlyNew := cmd.Flags().Bool("new", false, "skip the stored events")
	until := cmd.Flags().String("until", "", "stop after an event of this `type`")
	most := cmd.Flags().Uint("count", 0, "stop after so many events")
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		var shown uint
		show := func(e events.Event) error {
			err := errors.Join(c.printEvent(e), c.out.err)
			shown++
			if err == nil && (shown == *most || e.Type == *until) {
				return errEnough
			}
			return err
		}
		var err error
		if record := recordOrAll(args); *onlyNew || record == "*" && !cmd.Flags().Changed("after") {
			err = c.watchNew(ctx, r, record, show)
		} else {
			err = r.Follow(ctx, record, *after, show)
		}
		if errors.Is(err, errEnough) || ctx.Err() != nil {
			return nil //nolint:nilerr // an interrupt is how a watch ends
		}
		return err
	})
}

func recordOrAll(args []string) string {
	if len(args) == 0 {
		return "*"
	}
	return args[0]
}

func (c *console) watchNew(ctx context.Context, r *remote, record string, show func(events.Event) error) error {
	live, err := r.Subscribe(record)
	if err != nil {
		return err
	}
	defer live.Close()
	if err := r.conn.Flush(); err != nil {
		return err
	}
	c.note("waiting for events; Ctrl-C stops")
	for {
		update, err := live.Next(ctx)
		if err == nil && update.Event != nil {
			err = show(*update.Event)
		}
		if err != nil {
			return err
		}
	}
}

// printEvent shows an event on one line.
func (c *console) printEvent(e events.Event) error {
	if c.json {
		return c.printJSON(e)
	}
	const typeWidth, leastText = 21, 40
	style := bold
	switch e.Type {
	case events.MessageIncluded, events.RunFinished:
		style = good
	case events.MessageExcluded, events.CommandRejected, events.RunFailed, events.RecordReset:
		style = bad
	case events.TopicSet, events.TopicChanged, events.ContextCompacted, events.RecordRewound:
		style = accent
	case events.RecordSettled, events.MessageEvicted:
		style = faint
	}
	place := oneLine(fmt.Sprintf("%s %s", e.Time.Local().Format(time.TimeOnly), e.Record), widest) + fmt.Sprintf(" %3d", e.Seq)
	width := max(leastText, c.width-len(place)-typeWidth-3)
	if !c.out.terminal || e.Type == events.CommandRejected || e.Type == events.RunFailed || e.Type == events.MessageArchived {
		width = 4 * widest
	}
	line := fmt.Sprintf("%s  %s %s", c.paint(faint, place), c.paint(style, pad(oneLine(e.Type, 2*typeWidth), typeWidth)), oneLine(describeEvent(e), width))
	c.printf("%s\n", strings.TrimRight(line, " "))
	return nil
}

func describeEvent(e events.Event) string {
	switch e.Type {
	case events.MessageAccepted:
		a := dataOf[events.Accepted](e)
		return fmt.Sprintf("%s #%d %s: %s", a.ID, a.N, strings.TrimSpace(a.Role+" "+a.Author), a.Text)
	case events.MessageIncluded, events.MessageExcluded:
		v := dataOf[events.Verdict](e)
		return fmt.Sprintf("%s %s (%s)", v.ID, v.Reason, v.Judge)
	case events.TopicSet:
		return dataOf[events.Topic](e).Topic
	case events.TopicChanged:
		t := dataOf[events.Topic](e)
		return fmt.Sprintf("%s → %s, since %s", t.Previous, t.Topic, t.Since)
	case events.MessageArchived:
		a := dataOf[events.Archived](e)
		return a.ID + " " + describeStub(a)
	case events.ContextCompacted:
		return describeCompaction(dataOf[events.Compacted](e))
	case events.RecordRewound:
		r := dataOf[events.Rewound](e)
		return r.ID + " " + describeRewound(r)
	case events.ExchangeRecorded:
		return describeExchange(dataOf[events.Exchanged](e))
	case events.SummaryUpdated:
		return dataOf[events.Summary](e).Text
	case events.RecordSettled:
		return fmt.Sprint("through #", dataOf[events.Settled](e).Through)
	case events.RecordConfigured:
		return describeSettings(dataOf[events.Configured](e).Options)
	case events.CommandRejected, events.RunFailed:
		return new(dataOf[events.Error](e)).Error()
	case events.RecordReset:
		lost := dataOf[events.Reset](e)
		return fmt.Sprintf("the store has lost what events %d to %d told", lost.From, lost.Through)
	case events.RunStarted:
		return "answers " + dataOf[events.Run](e).Message
	case events.RunFinished:
		result := dataOf[events.RunResult](e)
		return result.Stop + ": " + result.Text
	case events.ToolStarted:
		call := dataOf[events.Tool](e)
		return fmt.Sprintf("%s(%s)", call.Name, call.Arguments)
	case events.ToolFinished:
		result := dataOf[events.ToolResult](e)
		return fmt.Sprintf("%s %s: %s", result.Name, result.Outcome, result.Result)
	case events.ElicitationRequested:
		q := dataOf[events.Elicitation](e)
		return fmt.Sprintf("%s %s: %s", q.ID, q.Component, q.Input)
	case events.ElicitationClosed:
		closed := dataOf[events.Closed](e)
		return closed.ID + " " + closed.Outcome
	}
	return dataOf[events.Ref](e).ID
}
