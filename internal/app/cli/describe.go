package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/echo/echo/pkg/events"
)

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// row lays out a message. The text is safe already, and position 0 is not shown.
func (c *console) row(n int, mark, who, text string) string {
	position := ""
	if n > 0 {
		position = strconv.Itoa(n)
	}
	return fmt.Sprintf("%s %s %s  %s", c.paint(faint, fmt.Sprintf("%4s", position)), mark, c.paint(bold, pad(oneLine(who, whoWidth), whoWidth)), text)
}

// field prints a named value.
func (c *console) field(name, value string) {
	const width = 10
	c.printf("  %s %s\n", c.paint(faint, pad(name, width)), c.wrapped(value, width+3))
}

// contentOf returns a message's text and its tool calls.
func contentOf(m events.Message) string {
	parts := []string{m.Text}
	for _, call := range m.ToolCalls {
		parts = append(parts, fmt.Sprintf("→ %s(%s)", call.Name, call.Arguments))
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

// printContextMessage shows a message whole or on one line. What Echo wrote is
// always whole. For a stray, until says how long it is still sent.
func (c *console) printContextMessage(m events.ContextMessage, whole bool, until string) {
	mark, who, text := " ", cmp.Or(m.Author, m.Role), contentOf(m.Message)
	switch {
	case m.Kind == events.KindStub:
		mark, whole = c.paint(aside, "▸"), true
	case m.Kind == events.KindSummary:
		who, whole = "summary", true
	case m.Kind == events.KindMemory:
		who, whole = "memory", true
	case until != "":
		mark, text = c.paint(bad, "✗"), "(until "+until+") "+text
	}
	if whole {
		text = c.wrapped(text, textColumn)
	} else {
		text = oneLine(text, c.width-textColumn)
	}
	c.printf("%s\n", c.row(m.N, mark, who, text))
}

func describeSettings(s events.Settings) string {
	limit := func(n int) string {
		if n == 0 {
			return "unlimited"
		}
		return strconv.Itoa(n)
	}
	text := fmt.Sprintf("topic %s · capacity %s · max tokens %s", s.Topic, limit(s.Capacity), limit(s.MaxTokens))
	if s.Compaction == events.CompactionStepped {
		text += " · stepped"
	}
	if s.Memory {
		text += " · memory"
	}
	return text
}

func describeCompaction(c events.Compacted) string {
	return fmt.Sprintf("after #%d (%s): %d → %s", c.Through, c.Reason, c.TokensBefore, count(c.TokensAfter, "token"))
}

func describeRewound(r events.Rewound) string {
	if r.Through == r.N {
		return fmt.Sprint("#", r.N)
	}
	return fmt.Sprintf("#%d to #%d", r.N, r.Through)
}

// describeStub also has words for a stub that is all in a call's arguments.
func describeStub(a events.Archived) string {
	return cmp.Or(a.Text, "its calls are shortened (Archived "+a.ArchiveID+")")
}

func describeTopic(r events.Record) string {
	if r.Anchor != r.Topic && r.Anchor != "" {
		return fmt.Sprintf("%s (began as: %s)", r.Topic, r.Anchor)
	}
	return cmp.Or(r.Topic, "none")
}

func describeSaving(before, after int) string {
	text := fmt.Sprintf("%d before, %d after", before, after)
	if after < before {
		text += fmt.Sprintf(": %d%% saved", 100*(before-after)/before)
	}
	return text
}

func addUsage(a, b events.RecordUsage) events.RecordUsage {
	return events.RecordUsage{
		Verdicts: a.Verdicts.Plus(b.Verdicts), Labels: a.Labels.Plus(b.Labels),
		Summaries: a.Summaries.Plus(b.Summaries), Agent: a.Agent.Plus(b.Agent),
	}
}

func describeUsage(u events.RecordUsage) string {
	all := u.Verdicts.Plus(u.Labels).Plus(u.Summaries).Plus(u.Agent)
	if all.Calls == 0 {
		return "no calls"
	}
	return fmt.Sprintf("%s (verdicts %d, labels %d, summaries %d, agent %d), %d tokens in, %d out", count(all.Calls, "call"),
		u.Verdicts.Calls, u.Labels.Calls, u.Summaries.Calls, u.Agent.Calls, all.InputTokens, all.OutputTokens)
}

func describeFallbacks(n int) string {
	if n == 0 {
		return ""
	}
	return "; it failed on " + count(n, "verdict") + ", and the local judge stood in"
}

// printStored shows an original on one line, and where it stands.
func (c *console) printStored(m events.Stored) {
	const stateWidth = 18
	mark, state := c.paint(good, "✓"), []string{m.Status}
	switch m.Status {
	case events.StatusExcluded:
		mark = c.paint(bad, "✗")
	case events.StatusEvicted:
		mark = c.paint(faint, "−")
	case events.StatusRewound:
		mark = c.paint(faint, "↶")
	case events.StatusPending:
		mark = c.paint(faint, "?")
	}
	if m.Pinned {
		state = append(state, "pinned")
	} else if m.Stub != "" {
		state = append(state, "archived")
	}
	width := c.width - textColumn - stateWidth - 1
	c.printf("%s %s\n", c.row(m.N, mark, cmp.Or(m.Author, m.Role), pad(oneLine(contentOf(m.Message), width), width)), c.paint(faint, strings.Join(state, ", ")))
}

func describeTime(t time.Time) string { return t.Local().Format(time.DateTime) }
