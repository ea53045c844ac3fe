package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

func replayCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Run a transcript through Echo, and show what it keeps",
		Long: "Run a transcript (- is standard input) through the whole pipeline, in this process.\n" +
			"Show each verdict, the topics, the stubs, the final window and the tokens saved.\n" +
			"With --json, print the events instead.",
		Example: "  echoctl replay examples/conversation.jsonl\n  echoctl replay chat.json --topic SNMT2 --capacity 10\n" +
			"  echoctl replay chat.json --provider gemini --model gemini-3.5-flash-lite",
		Args: arguments(1, 1),
	}
	how := sourceFlags(cmd.Flags())
	recall := cmd.Flags().String("recall", "", "print only the recalled original of this `message`: its position, its id or an archive id")
	start := c.embeddedFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		s, err := c.openTranscript(args[0], *how)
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
			return e.play(ctx, s, func(transcript.Item) {}, func(event events.Event) error { return c.printJSON(event) })
		}
		r := &replay{console: c, embedded: e, stories: map[string]*story{}}
		err = e.play(ctx, s, r.sent, r.see)
		return errors.Join(err, r.finish(ctx))
	}
	return cmd
}

// replayToRecall prints an original from the first record that has it.
func (c *console) replayToRecall(ctx context.Context, e *embedded, s *source, wanted string) error {
	var record, id string
	err := e.play(ctx, s, func(transcript.Item) {}, func(event events.Event) error {
		var m events.Stored
		if event.Type == events.MessageAccepted || event.Type == events.MessageArchived {
			m = dataOf[events.Stored](event)
		}
		if record == "" && (m.ID == wanted || m.ArchiveID == wanted || m.N > 0 && strconv.Itoa(m.N) == wanted) {
			record, id = event.Record, m.ID
		}
		return nil
	})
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

// printOriginal writes a message's text byte for byte, unless to a terminal.
func (c *console) printOriginal(m events.Stored) error {
	switch {
	case c.json:
		return c.printJSON(m)
	case c.out.terminal:
		c.printf("%s\n", safe(m.Text))
	default:
		c.printf("%s", m.Text)
	}
	return nil
}

// A replay tells each record's story in one piece, however the file interleaves
// them: the first as it happens, the others at the end.
type replay struct {
	*console
	*embedded
	order   []*story
	stories map[string]*story
}

// A story is one record's part of a replay.
type story struct {
	*narrator
	record string
	held   bytes.Buffer
	// digests are those of the texts in the file, by message id.
	digests map[string][sha256.Size]byte
	stubs   []events.Archived
	// tally counts events by their type.
	tally     map[string]int
	fallbacks int
}

func (r *replay) sent(item transcript.Item) {
	s := r.stories[item.Record]
	if s == nil {
		s = &story{record: item.Record, digests: map[string][sha256.Size]byte{}, tally: map[string]int{}}
		if s.narrator = newNarrator(r.console, &s.held); len(r.order) == 0 {
			s.to = r.out
		}
		r.stories[item.Record], r.order = s, append(r.order, s)
		s.printf("%s  %s\n\n", r.paint(bold, s.record), r.paint(faint, describeSettings(r.inline.Defaults)+" · "+r.judge+" judge"))
	}
	if _, repeated := s.digests[item.Message.ID]; !repeated && item.Message.Text != "" {
		s.digests[item.Message.ID] = sha256.Sum256([]byte(item.Message.Text))
	}
	s.expect(item.Message)
}

func (r *replay) see(e events.Event) error {
	s := r.stories[e.Record]
	s.tally[e.Type]++
	switch e.Type {
	case events.CommandRejected:
		return nil // reported with its line
	case events.MessageArchived:
		s.stubs = append(s.stubs, dataOf[events.Archived](e))
	case events.MessageIncluded, events.MessageExcluded:
		if dataOf[events.Verdict](e).Fallback {
			s.fallbacks++
		}
	}
	s.tell(e)
	return r.out.err
}

func (r *replay) finish(ctx context.Context) error {
	var messages, before, after int
	var usage events.RecordUsage
	for i, s := range r.order {
		if i > 0 {
			r.console.printf("\n%s", &s.held)
		}
		record, err := r.reader.Record(ctx, s.record)
		if hasCode(err, events.CodeNotFound) {
			continue // all of its messages were rejected
		} else if err != nil {
			return err
		}
		tokens, err := r.conclude(ctx, s, record)
		if err != nil {
			return err
		}
		messages, before, after = messages+record.Messages, before+record.Tokens.History, after+tokens
		usage = addUsage(usage, record.Usage)
	}
	if len(r.order) > 1 {
		r.console.printf("\n%s\n", r.paint(bold, "All "+count(len(r.order), "record")))
		r.field("Messages", strconv.Itoa(messages))
		r.field("Tokens", describeSaving(before, after))
		r.field("Model", describeUsage(usage))
	}
	return nil
}

// conclude prints a record's final window and totals, and returns the window's
// tokens.
func (r *replay) conclude(ctx context.Context, s *story, record events.Record) (tokens int, err error) {
	r.console.printf("\n%s  %s\n\n", r.paint(bold, "Final window"), r.paint(faint, "what a model would be sent"))
	window, err := r.reader.Context(ctx, s.record, events.Query{}, 0)
	switch {
	case hasCode(err, events.CodeOverBudget):
		window.Tokens = record.Tokens.Window
		r.console.printf("  %s\n", r.paint(bad, safe(err.Error())))
	case err != nil:
		return 0, err
	}
	for _, m := range window.Messages {
		r.printContextMessage(m, false, s.excluded(m.ID))
	}
	r.console.printf("\n")
	r.field("Topic", describeTopic(record))
	r.field("Messages", fmt.Sprintf("%d in all: %d excluded, %d archived, %d evicted",
		record.Messages, s.strays(), len(s.stubs), s.tally[events.MessageEvicted]))
	if len(s.stubs) > 0 {
		if err := r.checkStubs(ctx, s); err != nil {
			return 0, err
		}
		r.field("Archive", count(len(s.stubs), "original")+" recalled byte for byte")
	}
	r.field("Tokens", describeSaving(record.Tokens.History, window.Tokens))
	spent := describeUsage(record.Usage)
	if s.fallbacks > 0 {
		spent += "; it failed on " + count(s.fallbacks, "verdict") + ", and the local judge stood in"
	}
	r.field("Model", spent)
	return window.Tokens, nil
}

func (r *replay) checkStubs(ctx context.Context, s *story) error {
	for _, stub := range s.stubs {
		original, err := r.reader.Recall(ctx, s.record, stub.ArchiveID)
		if err != nil {
			return err
		}
		if sent, known := s.digests[stub.ID]; known && sent != sha256.Sum256([]byte(original.Text)) {
			return fmt.Errorf("archive %s of record %s differs from message %s in the file", stub.ArchiveID, s.record, stub.ID)
		}
	}
	return nil
}
