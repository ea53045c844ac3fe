package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/bill"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

func estimateCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "estimate FILE...",
		Short: "Tell what Echo would have saved, and lost, on your transcripts",
		Long: "Run transcripts through Echo, in this process, and read the context before each\n" +
			"of the model's replies. Price those contexts against the whole history, with a prompt cache and without,\n" +
			"and count the replies that used something which the context no longer had.\n" + filesHelp,
		Example: "  echoctl estimate ~/.claude/projects --price 3\n  echoctl estimate logs/*.json --cache-read 0.5 --cache-write 1\n" +
			"  echoctl estimate runs.jsonl --max-tokens 30000 --losses",
		Args: arguments(1, unlimited),
	}
	set := cmd.Flags()
	perMillion := priceFlag(set, "price", "the `price` of a million tokens of plain input, to have the costs in money")
	minimum := set.Int("cache-minimum", bill.CommonMinimum, "the fewest `tokens` that the provider caches")
	losses := set.Bool("losses", false, "list each reply that used something which its context lacked")
	how := sourceFlags(set)
	start := c.embeddedFlags(set, events.PresetThrifty)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		ctx := cmd.Context()
		if *minimum < 0 {
			return fmt.Errorf("--cache-minimum %d: want a number of tokens, 0 or more", *minimum)
		}
		s, err := c.openTranscripts(ctx, paths, *how)
		if err != nil {
			return err
		}
		defer s.close()
		e, err := start(ctx)
		if err != nil {
			return err
		}
		x := &estimator{embedded: e, source: s, prices: bill.Prices{Cache: e.inline.Defaults.Cache, Minimum: *minimum}, listsLosses: *losses}
		if err := x.addAll(ctx); err != nil {
			return err
		}
		if x.total.Steps == 0 {
			return cmp.Or(s.failures(), errors.New("nothing to price: want a conversation in which the assistant replies to something"))
		}
		c.progress.end()
		return errors.Join(c.printEstimate(x, *perMillion), s.failures())
	}
	return cmd
}

// An estimator sums the bills of conversations.
type estimator struct {
	*embedded
	source      *source
	prices      bill.Prices
	listsLosses bool

	total bill.Tally
	// runs are the conversations that have a step.
	runs                    []run
	losses                  []loss
	compactions, overBudget int
	usage                   events.RecordUsage
}

type run struct {
	file, record string
	line         int
	bill.Tally
}

// A loss is a reply, and what it used that its context lacked.
type loss struct {
	File    string   `json:"file"`
	Line    int      `json:"line"`
	Record  string   `json:"record"`
	N       int      `json:"n"`
	Missing []string `json:"missing"`
}

// addAll holds a conversation until it is whole. That of single messages is so at the end of
// its file.
func (x *estimator) addAll(ctx context.Context) error {
	var order []string
	held := map[string][]transcript.Item{}
	finish := func(record string) error {
		items := held[record]
		delete(held, record)
		return x.addConversation(ctx, items)
	}
	x.source.fileEnded = func() error {
		for ; len(order) > 0; order = order[1:] {
			if err := finish(order[0]); err != nil {
				return err
			}
		}
		return nil
	}
	return x.source.each(func(item transcript.Item) error {
		if held[item.Record] == nil {
			order = append(order, item.Record)
		}
		if !item.Rewound {
			held[item.Record] = append(held[item.Record], item)
		}
		if item.Last {
			return finish(item.Record)
		}
		return nil
	})
}

// addConversation plays one record, and then erases it.
func (x *estimator) addConversation(ctx context.Context, items []transcript.Item) error {
	if len(items) == 0 {
		return nil
	}
	fillTimes(items, time.Now())
	s := x.source
	p := &playback{estimator: x, record: items[0].Record, meter: bill.NewMeter(x.prices)}
	for _, turn := range turnsOf(items) {
		s.console.progress.show(count(x.total.Steps+p.meter.Steps, "step"), s.bytesRead, s.size)
		if err := p.play(ctx, turn); err != nil {
			return err
		}
	}
	if len(p.history) == 0 {
		return nil // all were refused, so there is no record
	}
	if p.meter.Steps > 0 {
		x.total = x.total.Plus(p.meter.Tally)
		x.runs = append(x.runs, run{file: items[0].File, record: p.record, line: items[0].Line, Tally: p.meter.Tally})
	}
	described, err := x.reader.Record(ctx, p.record)
	x.usage = addUsage(x.usage, described.Usage)
	return errors.Join(err, x.forget(ctx, p.record))
}

// fillTimes gives a message that has no time that of the one before. So a cache lapses
// by the file's times alone, and never because this program is slow.
func fillTimes(items []transcript.Item, now time.Time) {
	latest := events.Time{Time: now}
	if first := slices.IndexFunc(items, func(item transcript.Item) bool { return !item.Message.Time.IsZero() }); first >= 0 {
		latest = items[first].Message.Time
	}
	for i := range items {
		m := &items[i].Message
		if m.Time.IsZero() {
			m.Time = latest
		}
		latest = m.Time
	}
}

func isReply(item transcript.Item) bool { return item.Message.Role == events.RoleAssistant }

// turnsOf cuts a conversation into the model's replies, each of which may be several
// messages, and what stands between them.
func turnsOf(items []transcript.Item) (turns [][]transcript.Item) {
	start := 0
	for end := 1; end <= len(items); end++ {
		if end == len(items) || isReply(items[end]) != isReply(items[start]) {
			turns, start = append(turns, items[start:end]), end
		}
	}
	return turns
}

// A playback is one conversation on its way through the pipeline.
type playback struct {
	*estimator
	record string
	meter  *bill.Meter
	// history has the option system, and then what the record has taken.
	history []events.Message
}

func (p *playback) play(ctx context.Context, turn []transcript.Item) (err error) {
	var sent []events.Message
	isStep := isReply(turn[0]) && len(p.history) > 0
	if isStep {
		if sent, err = p.context(ctx); err != nil {
			return err
		}
	}
	taken, n, err := p.send(ctx, turn)
	if err != nil || len(taken) == 0 {
		return err
	}
	if isStep {
		missing := p.meter.Step(sent, taken)
		if len(missing) > 0 && p.listsLosses {
			p.losses = append(p.losses, loss{File: turn[0].File, Line: turn[0].Line, Record: p.record, N: n, Missing: missing})
		}
	}
	if system := p.inline.Defaults.System; system != "" && len(p.history) == 0 {
		taken = slices.Insert(taken, 0, events.Message{Role: events.RoleSystem, Text: system})
	}
	p.history = append(p.history, taken...)
	p.meter.Add(taken...)
	return nil
}

// context returns the whole history where Echo has no context that fits, so that a
// refusal never passes for a saving.
func (p *playback) context(ctx context.Context) ([]events.Message, error) {
	c, err := p.reader.Context(ctx, p.record, events.Query{})
	if hasCode(err, events.CodeOverBudget) {
		p.overBudget++
		return p.history, nil
	}
	messages := make([]events.Message, len(c.Messages))
	for i, m := range c.Messages {
		messages[i] = m.Message
	}
	return messages, err
}

// send returns the messages that the record took, as it has them, and the first one's position.
func (p *playback) send(ctx context.Context, turn []transcript.Item) (taken []events.Message, first int, _ error) {
	var accepted []events.Accepted
	batches := p.batcher(ctx, p.source, func(event events.Event) error {
		switch event.Type {
		case events.MessageAccepted:
			accepted = append(accepted, dataOf[events.Accepted](event))
		case events.ContextCompacted:
			p.compactions++
		}
		return nil
	})
	for _, item := range turn {
		if err := batches.add(item); err != nil {
			return nil, 0, err
		}
	}
	if err := batches.flush(); err != nil || len(accepted) == 0 {
		return nil, 0, err
	}
	for _, a := range accepted {
		stored, err := p.reader.Recall(ctx, p.record, a.ID)
		if err != nil {
			return nil, 0, err
		}
		taken = append(taken, stored.Message)
	}
	return taken, accepted[0].N, nil
}
