package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// Labels of a message. Nothing reads the subject.
const labelOffTopic, labelShift, labelSubject = "off_topic", "shift", "subject"

func evalCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval FILE",
		Short: "Score a judge on labelled conversations",
		Long: "Run labelled conversations through Echo, in this process, and score the verdicts and the topic changes.\n" +
			"FILE (- is standard input) is a transcript in JSON Lines. \"off_topic\": true marks a stray, and\n" +
			"\"shift\": true the first message of a new topic. A message without a label counts as false.",
		Example: "  echoctl eval labelled.jsonl --mistakes\n  echoctl eval labelled.jsonl --sensitivity 0.7\n" +
			"  echoctl eval labelled.jsonl --judge llm --provider gemini --model gemini-3.5-flash-lite",
		Args: arguments(1, 1),
	}
	mistakes := cmd.Flags().Bool("mistakes", false, "list each message on which the judge and the labels disagree")
	start := c.embeddedFlags(cmd.Flags(), "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		s, err := c.openTranscripts(ctx, args, transcript.Options{Labels: []string{labelOffTopic, labelShift, labelSubject}})
		if err != nil {
			return err
		}
		defer s.close()
		// All labels are checked before a model is paid for any verdict.
		x := &exam{places: map[string]int{}, byID: map[[2]string]*trial{}, labelled: map[string]bool{}}
		if err := errors.Join(s.each(x.add), s.failures()); err != nil {
			return err
		}
		if len(x.labelled) == 0 {
			return fmt.Errorf(`%s has no labels; add "off_topic": true to each stray, or "shift": true to the first message of each new topic`, s.name)
		}
		e, err := start(ctx)
		if err != nil {
			return err
		}
		report, err := x.sit(ctx, e, s)
		if err != nil {
			return err
		}
		if *mistakes {
			report.Mistakes = x.mistakes()
		}
		if c.json {
			return c.printJSON(report)
		}
		c.printf("%s  %s\n\n", c.paint(bold, safe(s.name)), c.paint(faint, e.describe()))
		c.printReport(report)
		return nil
	}
	return cmd
}

// An exam is a labelled file.
type exam struct {
	// records are in the order of the file.
	records [][]*trial
	places  map[string]int
	// byID is by record and message id.
	byID map[[2]string]*trial
	// labelled says which labels the file has.
	labelled map[string]bool
}

// A trial is a message, its labels, and what Echo made of it.
type trial struct {
	transcript.Item
	stray, shift     bool
	excluded, opened bool
}

func (x *exam) add(item transcript.Item) error {
	t := &trial{Item: item}
	for _, label := range []struct {
		name  string
		value *bool
	}{{labelOffTopic, &t.stray}, {labelShift, &t.shift}} {
		switch text := item.Labels[label.name]; text {
		case "", "null":
		case "true", "false", "1", "0":
			*label.value, x.labelled[label.name] = text == "true" || text == "1", true
		default:
			return fmt.Errorf("%s: line %d: %s is %.40s; want true or false, without quotes", item.File, item.Line, label.name, text)
		}
	}
	t.Labels = nil
	key := [2]string{item.Record, item.Message.ID}
	if other := x.byID[key]; other != nil {
		return fmt.Errorf("%s: line %d: record %s has the id %s on line %d too", item.File, item.Line, item.Record, item.Message.ID, other.Line)
	}
	if _, known := x.places[item.Record]; !known {
		x.places[item.Record], x.records = len(x.records), append(x.records, nil)
	}
	x.byID[key], x.records[x.places[item.Record]] = t, append(x.records[x.places[item.Record]], t)
	return nil
}

// sit plays each record, and scores the outcome.
func (x *exam) sit(ctx context.Context, e *embedded, s *source) (report, error) {
	r := report{Judge: e.judge, Options: e.inline.Defaults, Records: len(x.records), Messages: len(x.byID)}
	batches := e.batcher(ctx, s, func(event events.Event) error {
		switch event.Type {
		case events.MessageIncluded, events.MessageExcluded:
			v := dataOf[events.Verdict](event)
			x.byID[[2]string{event.Record, v.ID}].excluded = event.Type == events.MessageExcluded
			if v.Fallback {
				r.Fallbacks++
			}
		case events.TopicChanged:
			x.byID[[2]string{event.Record, dataOf[events.Topic](event).Since}].opened = true
		}
		return nil
	})
	var played int64
	for _, trials := range x.records {
		for _, t := range trials {
			played++
			s.console.progress.show(count(int(played), "message"), played, int64(r.Messages))
			if err := batches.add(t.Item); err != nil {
				return r, err
			}
		}
		if err := cmp.Or(batches.flush(), s.failures()); err != nil {
			return r, err
		}
		record, err := e.reader.Record(ctx, trials[0].Record)
		if err = errors.Join(err, e.forget(ctx, trials[0].Record)); err != nil {
			return r, err
		}
		r.Usage = addUsage(r.Usage, record.Usage)
	}
	if x.labelled[labelOffTopic] {
		r.Pertinence = scorePertinence(x.records)
	}
	if x.labelled[labelShift] {
		r.Shifts = scoreShifts(x.records)
	}
	return r, nil
}

func (x *exam) mistakes() (all []mistake) {
	for _, trials := range x.records {
		for _, t := range trials {
			note := func(wrong bool, kind string) {
				if wrong {
					all = append(all, mistake{Kind: kind, Line: t.Line, Record: t.Record, ID: t.Message.ID, Text: t.Message.Text})
				}
			}
			if x.labelled[labelOffTopic] && t.byUser() {
				note(t.stray && !t.excluded, "stray_kept")
				note(!t.stray && t.excluded, "on_topic_excluded")
			}
			if x.labelled[labelShift] {
				note(t.shift && !t.opened, "shift_missed")
				note(!t.shift && t.opened, "false_shift")
			}
		}
	}
	return all
}

func (t *trial) byUser() bool { return cmp.Or(t.Message.Role, events.RoleUser) == events.RoleUser }
