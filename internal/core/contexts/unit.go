package contexts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const placeholderText = "[no result]"

// A message is one on its way into a context. Until it is finished, its Tokens count the
// text, the calls and the framing, and its Raw is as it was sent.
type message struct {
	events.ContextMessage
	// weight is what Raw holds beyond that, as far as the context's format sends it.
	weight provider.Weight
	// turn is the user message that it follows.
	turn int
	// recallID is what to recall for the whole of it.
	recallID string
	// source is that of a memory.
	source events.Source
	// lead is what Echo has put before the text.
	lead string
	// edited says that the text or the calls are no longer Raw's. The attachments are gone then.
	edited bool
	// withReasoning says that the reasoning is sent.
	withReasoning bool
}

// content counts the text and the attachments.
func (m message) content() int { return m.size() - core.MessageOverhead - core.CallTokens(m.ToolCalls) }

// size is the cost without the reasoning.
func (m message) size() int {
	if m.edited {
		return m.Tokens
	}
	return m.Tokens + m.weight.Attached
}

func (m message) cost() int {
	if m.withReasoning {
		return m.size() + m.weight.Reasoning
	}
	return m.size()
}

// shorten notes that the message has lost some of its content to the budget.
func (m *message) shorten() {
	m.edited = true
	m.Kind = cmp.Or(m.Kind, events.KindShortened)
	m.Tokens = tokenizer.Count(m.Text) + core.CallTokens(m.ToolCalls) + core.MessageOverhead
}

// finished makes Raw agree with what has become of the message.
func (m message) finished() events.ContextMessage {
	m.Tokens = m.cost()
	if m.edited {
		m.Message = formats.Rewritten(m.Message)
	}
	if m.weight.Reasoning > 0 && !m.withReasoning {
		m.Message = formats.WithoutReasoning(m.Message)
	}
	return m.ContextMessage
}

// written returns a message of Echo's own making.
func written(kind, role, text string) message {
	return message{ContextMessage: events.ContextMessage{
		Message: events.Message{Role: role, Text: text}, Kind: kind, Tokens: tokenizer.Count(text) + core.MessageOverhead,
	}}
}

func costOf(messages []message) int {
	total := 0
	for _, m := range messages {
		total += m.cost()
	}
	return total
}

// A unit is a message and the results of its calls, which stay or go together.
type unit struct {
	// Units are in the order of their places, and then of their leaders.
	place, leader int
	// leads says that it may stand before the summary: it is pinned, and in a stepped context,
	// where a pin must move nothing, one of the system messages at the start.
	leads bool
	// slots is what it takes of the capacity.
	slots    int
	messages []message
	// shortened says that this read has taken some of its content.
	shortened bool
}

func (u unit) cost() int { return costOf(u.messages) }

func costOfUnits(units []unit) int {
	total := 0
	for _, u := range units {
		total += u.cost()
	}
	return total
}

// with returns a copy in which each message is changed.
func (u unit) with(change func(*message)) unit {
	u.messages = slices.Clone(u.messages)
	for i := range u.messages {
		change(&u.messages[i])
	}
	return u
}

func (u unit) withReasoning() unit {
	return u.with(func(m *message) { m.withReasoning = true })
}

func (u unit) withoutReasoning() unit {
	return u.with(func(m *message) { m.withReasoning = false })
}

func (u unit) withoutAttachments() unit {
	u.shortened = true
	return u.with(func(m *message) {
		if m.weight.Attached > 0 && !m.edited {
			m.shorten()
		}
	})
}

// newUnit gives each call of members[0] its result or a placeholder, in the order of
// the calls. If stubs are wanted, it shows those that the window does.
func (b *builder) newUnit(members []core.Entry, stubs bool) unit {
	first := b.newMessage(members[0], stubs)
	if first.Role == events.RoleTool {
		first = asUserText(first, events.KindOrphan, fmt.Sprintf("Result of the tool %s:\n", cmp.Or(first.Name, "call")))
	}
	u := unit{place: b.place(members[0]), leader: first.N, slots: len(members), messages: append(b.prefaceOf(members[0]), first)}
	for i, call := range first.ToolCalls {
		at := slices.IndexFunc(members, func(e core.Entry) bool { return e.IsResult() && e.Call == i })
		var result message
		if at >= 0 {
			result = b.newMessage(members[at], stubs)
		} else {
			result = written(events.KindPlaceholder, events.RoleTool, placeholderText)
		}
		result.Name = call.Name
		u.messages = append(u.messages, result)
	}
	return u
}

// asUserText is for a message whose own role cannot stand in its place.
func asUserText(original message, kind, lead string) message {
	m := written(kind, events.RoleUser, lead+original.Text)
	m.ID, m.N, m.Time, m.ArchiveID = original.ID, original.N, original.Time, original.ArchiveID
	m.recallID, m.lead = original.recallID, lead
	return m
}

func (b *builder) newMessage(e core.Entry, stubs bool) message {
	m := message{turn: e.Turn, recallID: e.ID}
	m.Message, m.N, m.Tokens = b.Messages.Original(e), e.N, e.Tokens+core.MessageOverhead
	if e.Recalled {
		b.fillMemories(&m)
	}
	if b.sendsRawOf(m.Format) {
		m.weight = formats.Weigh(m.Message)
	}
	if m.weight.Reasoning > 0 && !b.hasExtra(e) {
		m.Message, m.weight = formats.WithoutReasoning(m.Message), provider.Weight{Attached: m.weight.Attached}
	}
	// A provider needs the reasoning of the turn that it is answering. What is bound can go
	// from the front without harm, and is left to addReasoning.
	m.withReasoning = e.N > b.turn && !m.weight.Bound
	if !b.mayHaveStub(e) {
		return m
	}
	stub, exists := b.Stubs.Get(e.N)
	if exists {
		m.recallID = stub.ArchiveID
	}
	if exists && stubs {
		m.Text, m.Kind, m.ArchiveID = stub.Text, events.KindStub, stub.ArchiveID
		m.ToolCalls, m.Tokens = stub.Calls(m.ToolCalls), stub.Cost(e)
		m.edited = true
	}
	return m
}

// sendsRawOf says whether the context has the Raw of a message in a format. Echo's own
// format has every Raw.
func (b *builder) sendsRawOf(format string) bool {
	return b.Format == format || b.Format == "" || b.Format == events.FormatEcho
}
