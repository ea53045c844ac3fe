package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

func importCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Send transcripts, and wait until they have settled",
		Long: "Send transcripts to a running Echo, and wait until they have settled.\n" + filesHelp + "\n" +
			"Importing a file again adds only what is new, so an import that was cut short can be repeated.\n" +
			"Options such as --topic configure each record before its messages.\n" +
			"--user and --title win over those of the file.",
		Example: "  echoctl import examples/conversation.jsonl --record demo\n  echoctl import chatgpt-export.zip --topic none\n  echoctl import ~/.claude/projects ~/.codex/sessions",
		Args:    arguments(1, unlimited),
	}
	how := sourceFlags(cmd.Flags())
	patience := durationFlag(cmd.Flags(), "timeout", time.Minute, "give up when nothing has settled for so long")
	tenant := cmd.Flags().String("tenant", "", "put the records into the tenant of this `name`")
	given := optionFlags(cmd.Flags())
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		options, err := given()
		if err == nil && *tenant != "" {
			err = events.CheckTenant(*tenant)
		}
		if err != nil {
			return err
		}
		s, err := c.openTranscripts(ctx, args, *how)
		if err != nil {
			return err
		}
		defer s.close()
		s.namer.tenant = *tenant
		im := &importer{remote: r, source: s, options: options, patience: *patience}
		err = im.run(ctx)
		if im.added+im.present > 0 {
			err = errors.Join(err, c.printImported(im))
		}
		return errors.Join(err, s.failures())
	})
}

func (c *console) printImported(im *importer) error {
	var names []string
	for _, t := range im.targets {
		names = append(names, t.record)
	}
	if c.json {
		return c.printJSON(map[string]any{
			"records": names, "messages": im.source.messages, "added": im.added, "present": im.present, "rejected": im.source.rejected.Load(),
		})
	}
	where := count(len(names), "record")
	if len(names) == 1 {
		where = "record " + names[0]
	}
	c.printf("added %s to %s", count(im.added, "message"), where)
	if im.present > 0 {
		c.printf("; %d there already", im.present)
	}
	c.printf("\n")
	return nil
}

func exportCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [RECORD...]",
		Short: "Write records as a transcript that import reads",
		Long: "Write the named records, or all, as JSON Lines that import reads.\n" +
			"Every message is whole, also an excluded, archived or evicted one. A rewound one is marked,\n" +
			"and import rewinds it again.",
		Example: "  echoctl export demo > demo.jsonl",
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, records []string) error {
		w := c.transcriptWriter()
		// One record that cannot be read must not keep the others from being written.
		var failures []error
		export := func(record string, named bool) error {
			described, err := r.Record(ctx, record)
			if err == nil {
				err = r.eachMessage(ctx, record, 0, func(m events.Stored) error { return w.Write(described, m) })
			}
			if err == nil || !named && hasCode(err, events.CodeNotFound) { // deleted just now
				return nil
			}
			err = fmt.Errorf("export %s: %w", record, err)
			if !refused(err) {
				return err
			}
			failures = append(failures, err)
			return nil
		}
		var err error
		for i := 0; i < len(records) && err == nil; i++ {
			err = export(records[i], true)
		}
		if len(records) == 0 {
			err = r.eachRecord(ctx, events.Query{}, func(record events.Record) error { return export(record.Record, false) })
		}
		return errors.Join(append(failures, err)...)
	})
}

func (c *console) transcriptWriter() *transcript.Writer {
	if c.out.terminal {
		return transcript.NewWriter(safeWriter{c.out})
	}
	return transcript.NewWriter(c.out)
}

// A safeWriter takes whole lines of JSON.
type safeWriter struct{ to io.Writer }

func (w safeWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.to, safeJSON(string(line)))
	return len(line), err
}
