package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// savings is what estimate prints. Its figures, but for Complete, are ratios of Echo to Whole.
type savings struct {
	Bill         figure `json:"bill"`
	BillUncached figure `json:"bill_uncached"`
	Tokens       figure `json:"tokens"`
	WorstRun     figure `json:"worst_run"`
	Complete     figure `json:"complete"`
	Unseen       int    `json:"unseen"`
	OverBudget   int    `json:"over_budget"`

	Whole amounts `json:"whole"`
	Echo  amounts `json:"echo"`
	Price price   `json:"price,omitempty"`

	Records     int                `json:"records"`
	Steps       int                `json:"steps"`
	Dependent   int                `json:"dependent"`
	Incomplete  int                `json:"incomplete"`
	Compactions int                `json:"compactions"`
	WorstFile   string             `json:"worst_file"`
	WorstLine   int                `json:"worst_line"`
	WorstRecord string             `json:"worst_record"`
	Options     events.Settings    `json:"options"`
	Usage       events.RecordUsage `json:"usage"`
	Losses      []loss             `json:"losses,omitempty"`
}

// amounts have their costs in money if there is a price, and else in tokens of plain input.
type amounts struct {
	Tokens   float64 `json:"tokens"`
	Cached   float64 `json:"cached"`
	Uncached float64 `json:"uncached"`
}

// of returns the cost of so many tokens: to a millionth in money, and else to a token.
func (p price) of(tokens float64) float64 {
	if p == 0 {
		return math.Round(tokens)
	}
	return math.Round(tokens*float64(p)) / 1e6
}

func (r run) ratio() figure { return figure(r.Sent.Cached / r.Whole.Cached) }

func (x *estimator) savings(p price) savings {
	whole, sent := x.total.Whole, x.total.Sent
	worst := slices.MaxFunc(x.runs, func(a, b run) int { return cmp.Compare(a.ratio(), b.ratio()) })
	return savings{
		Bill: figure(sent.Cached / whole.Cached), BillUncached: figure(sent.Uncached / whole.Uncached), Tokens: figure(sent.Tokens / whole.Tokens),
		WorstRun: worst.ratio(), WorstFile: worst.file, WorstLine: worst.line, WorstRecord: worst.record,
		Complete: 1 - share(x.total.Incomplete, x.total.Dependent), Unseen: x.total.Unseen, OverBudget: x.overBudget,
		Whole:   amounts{math.Round(whole.Tokens), p.of(whole.Cached), p.of(whole.Uncached)},
		Echo:    amounts{math.Round(sent.Tokens), p.of(sent.Cached), p.of(sent.Uncached)},
		Records: len(x.runs), Steps: x.total.Steps, Dependent: x.total.Dependent, Incomplete: x.total.Incomplete, Compactions: x.compactions,
		Price: p, Options: x.inline.Defaults, Usage: x.usage, Losses: x.losses,
	}
}

func (c *console) printEstimate(x *estimator, p price) error {
	s := x.savings(p)
	if c.json {
		return c.printJSON(s)
	}
	c.printf("%s  %s\n\n", c.paint(bold, count(s.Steps, "step")+" in "+count(s.Records, "conversation")), c.paint(faint, x.describe()))
	c.printLosses(s.Losses)
	c.printCosts(s)
	c.field("Complete", describeCompleteness(s))
	if s.Unseen > 0 {
		c.field("Unseen", "in "+count(s.Unseen, "step")+" the newest message did not reach the model whole; raise --max-tokens")
	}
	if s.OverBudget > 0 {
		c.field("Refused", "in "+count(s.OverBudget, "step")+" no context fitted the budget, and the whole history is counted; raise --max-tokens")
	}
	if s.Records > 1 {
		c.field("Worst", fmt.Sprintf("%s with a cache: record %s, on line %d of %s", s.WorstRun, s.WorstRecord, s.WorstLine, s.WorstFile))
	}
	if s.Options.Compaction == events.CompactionStepped {
		c.field("Compacted", count(s.Compactions, "time"))
	}
	c.field("Cache", fmt.Sprintf("reads cost %v and writes %v of plain input; from %s, for %s",
		x.prices.Read, x.prices.Write, count(x.prices.Minimum, "token"), x.prices.Lifetime))
	if p == 0 {
		c.field("Costs", "of input, in tokens at the plain price; --price turns them into money")
	} else {
		c.field("Costs", fmt.Sprintf("of input, at %v for a million tokens", float64(p)))
	}
	if s.Usage != (events.RecordUsage{}) {
		c.field("Model", describeUsage(s.Usage)+"; the costs leave these out")
	}
	return nil
}

func (c *console) printLosses(losses []loss) {
	for i, l := range losses {
		if i == 0 || l.File != losses[i-1].File || l.Record != losses[i-1].Record {
			c.printf("  %s\n", c.paint(faint, safe(fmt.Sprintf("record %s of %s", l.Record, l.File))))
		}
		c.printf("%s\n", c.row(l.N, c.paint(bad, "✗"), "lacked", oneLine(strings.Join(l.Missing, " · "), c.width-textColumn)))
	}
	if len(losses) > 0 {
		c.printf("\n")
	}
}

func (c *console) printCosts(s savings) {
	const columns = "  %-20s %14s %14s  %s"
	line := func(name string, whole, echo float64, decimals int, ratio figure) {
		c.printf(columns+"  %s\n", name, grouped(whole, decimals), grouped(echo, decimals), c.paint(bold, ratio.String()), describeRatio(ratio))
	}
	decimals := 0
	if s.Price > 0 && s.Whole.Cached < 1 {
		decimals = 4
	} else if s.Price > 0 {
		decimals = 2
	}
	c.printf("%s\n", c.paint(faint, fmt.Sprintf(columns, "", "whole history", "with Echo", "ratio")))
	line("Cost with a cache", s.Whole.Cached, s.Echo.Cached, decimals, s.Bill)
	line("Cost without one", s.Whole.Uncached, s.Echo.Uncached, decimals, s.BillUncached)
	line("Tokens sent", s.Whole.Tokens, s.Echo.Tokens, 0, s.Tokens)
	c.printf("\n")
}

func describeRatio(ratio figure) string {
	switch percent := math.Round(100 * float64(ratio-1)); {
	case percent < 0:
		return fmt.Sprintf("%.0f%% less", -percent)
	case percent > 0:
		return fmt.Sprintf("%.0f%% more", percent)
	}
	return "the same"
}

func describeCompleteness(s savings) string {
	if s.Dependent == 0 {
		return "not known: no reply used an identifier or a line from its history"
	}
	text := fmt.Sprintf("%s: where a reply used an identifier or a line from its history, the context had them all in %d of %s",
		s.Complete, s.Dependent-s.Incomplete, count(s.Dependent, "step"))
	if s.Incomplete > 0 {
		text += ". Each other step pays for a recall"
	}
	if s.Incomplete > 0 && s.Losses == nil {
		text += "; --losses lists them"
	}
	return text
}

// grouped writes a number that is not negative, with commas between the thousands.
func grouped(number float64, decimals int) string {
	text := strconv.FormatFloat(number, 'f', decimals, 64)
	whole, _, _ := strings.Cut(text, ".")
	for at := len(whole) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}
