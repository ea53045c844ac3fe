package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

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
