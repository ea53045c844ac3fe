package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/echo/echo/pkg/events"
)

// Columns of a line such as "  12 ✓ assistant  text".
const (
	markColumn = 5
	whoWidth   = 9
	textColumn = markColumn + 2 + whoWidth + 2
)

// A narrator tells one record's events to a person.
type narrator struct {
	console *console
	// messages are by id.
	messages map[string]*told
}

// told is what a narrator remembers of a message.
type told struct {
	n, tokens                  int
	who, text                  string
	judged, excluded, archived bool
}

func newNarrator(c *console) *narrator { return &narrator{console: c, messages: map[string]*told{}} }

// dataOf returns the zero value for an event that is not Echo's.
func dataOf[T any](e events.Event) T {
	data, _ := events.DataOf[T](e)
	return data
}

func (n *narrator) message(id string) *told {
	if n.messages[id] == nil {
		n.messages[id] = &told{}
	}
	return n.messages[id]
}

// expect notes a message's tool calls, which its events do not show.
func (n *narrator) expect(m events.Message) {
	if t := n.message(m.ID); t.text == "" {
		t.text = oneLine(contentOf(m), n.console.width)
	}
}

// name returns "#3", or the id of a message whose position is not known.
func (n *narrator) name(id string) string {
	if m := n.messages[id]; m != nil && m.n > 0 {
		return fmt.Sprint("#", m.n)
	}
	return id
}

func (n *narrator) excluded(id string) bool { return n.messages[id] != nil && n.messages[id].excluded }

func (n *narrator) strays() (total int) {
	for _, m := range n.messages {
		if m.excluded {
			total++
		}
	}
	return total
}

func (n *narrator) tell(e events.Event) {
	switch e.Type {
	case events.MessageAccepted:
		a := dataOf[events.Accepted](e)
		m := n.message(a.ID)
		*m = told{n: a.N, tokens: a.Tokens, who: cmp.Or(a.Author, a.Role), text: cmp.Or(m.text, oneLine(a.Text, n.console.width))}
	case events.MessageIncluded, events.MessageExcluded:
		n.verdict(dataOf[events.Verdict](e), e.Type == events.MessageExcluded)
	case events.TopicSet:
		n.remark(accent, "◆", "topic: %s", cmp.Or(dataOf[events.Topic](e).Topic, "no subject yet"))
	case events.TopicChanged:
		t := dataOf[events.Topic](e)
		n.remark(accent, "◆", "topic changed at %s: %s → %s", n.name(t.Since), t.Previous, t.Topic)
	case events.MessageArchived:
		n.stub(dataOf[events.Archived](e))
	case events.ContextCompacted:
		n.remark(accent, "▼", "compacted %s", describeCompaction(dataOf[events.Compacted](e)))
	case events.RecordRewound:
		n.remark(accent, "↶", "%s rewound", describeRewound(dataOf[events.Rewound](e)))
	case events.MessageEvicted:
		n.remark(faint, "−", "%s evicted", n.name(dataOf[events.Ref](e).ID))
	case events.MessageDuplicate:
		n.remark(faint, "=", "%s came again, and changed nothing", n.name(dataOf[events.Ref](e).ID))
	}
}

func (n *narrator) stub(a events.Archived) {
	m := n.message(a.ID)
	if m.archived {
		n.remark(aside, "▸", "%s shortened further: %s", n.name(a.ID), describeStub(a))
		return
	}
	m.archived = true
	n.remark(aside, "▸", "%s archived, %s: %s", n.name(a.ID), count(m.tokens, "token"), describeStub(a))
}

func (n *narrator) verdict(v events.Verdict, excluded bool) {
	c, m := n.console, n.message(v.ID)
	first, changed := !m.judged, m.excluded != excluded
	m.judged, m.excluded = true, excluded
	reason := strings.ReplaceAll(v.Reason, "_", " ")
	if v.Judge == "llm" {
		reason += " (llm)"
	}
	switch {
	case first:
		const reasonWidth = 15
		width := c.width - textColumn - reasonWidth - 1
		mark, text, why := c.paint(good, "✓"), pad(oneLine(m.text, width), width), c.paint(faint, reason)
		if excluded {
			mark, text, why = c.paint(bad, "✗"), c.paint(faint, text), c.paint(bad, reason)
		}
		c.printf("%s %s\n", c.row(m.n, mark, m.who, text), why)
	case changed && excluded:
		n.remark(bad, "✗", "%s excluded: %s", n.name(v.ID), reason)
	case changed:
		n.remark(good, "↺", "%s included again: %s", n.name(v.ID), oneLine(m.text, c.width-textColumn-len("included again: ")))
	}
}

func (n *narrator) remark(style ansi.Style, mark, format string, args ...any) {
	text := mark + " " + n.console.wrapped(strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "), markColumn+2)
	n.console.printf("%s\n", n.console.paint(style, strings.Repeat(" ", markColumn)+text))
}
