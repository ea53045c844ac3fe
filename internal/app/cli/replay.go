package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
)

func replayCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Run transcripts through Echo, and show what it keeps",
		Long: "Run transcripts through the whole pipeline, in this process. " + filesHelp + "\n" +
			"Show each verdict, the topics, the stubs, the final window and the tokens saved.\n" +
			"With --json, print the events instead.",
		Example: "  echoctl replay examples/conversation.jsonl\n  echoctl replay chat.json --topic SNMT2 --capacity 10\n" +
			"  echoctl replay chat.json --provider gemini --model gemini-3.5-flash-lite",
		Args: arguments(1, unlimited),
	}
	how := sourceFlags(cmd.Flags())
	recall := cmd.Flags().String("recall", "", "print only the recalled original of this `message`: its position, its id or an archive id")
	start := c.embeddedFlags(cmd.Flags(), "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		s, err := c.openTranscripts(ctx, args, *how)
		if err != nil {
			return err
		}
		defer s.close()
		e, err := start(ctx)
		switch {
		case err != nil:
			return err
		case *recall != "":
			return c.replayToRecall(ctx, e, s, *recall)
		case c.json:
			return e.play(ctx, s, audience{see: func(event events.Event) error { return c.printJSON(event) }, ended: func(string) error { return nil }})
		}
		r := &replay{console: c, embedded: e, stories: map[string]*story{}}
		err = e.play(ctx, s, audience{sent: r.sent, see: r.see, ended: func(record string) error { return r.end(ctx, record) }})
		return errors.Join(err, r.finish(ctx))
	}
	return cmd
}

// replayToRecall prints an original from the first record that has it.
func (c *console) replayToRecall(ctx context.Context, e *embedded, s *source, wanted string) error {
	var record, id string
	err := e.play(ctx, s, audience{see: func(event events.Event) error {
		var m events.Stored
		if event.Type == events.MessageAccepted || event.Type == events.MessageArchived {
			m = dataOf[events.Stored](event)
		}
		if record == "" && (m.ID == wanted || m.ArchiveID == wanted || m.N > 0 && strconv.Itoa(m.N) == wanted) {
			record, id = event.Record, m.ID
		}
		return nil
	}})
	if err != nil {
		return err
	}
	if record == "" {
		return fmt.Errorf("%s has no message with the position, id or archive id %q", s.name, wanted)
	}
	original, err := e.reader.Recall(ctx, record, id)
	if err != nil {
		return err
	}
	return c.printOriginal(original)
}
