package compact

import (
	"encoding/json"
	"strings"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// A depth is how much of a text is left out. At 0, nothing is.
type depth int

const (
	// captioned keeps the text, and leaves out the media that came with it.
	captioned depth = iota + 1
	// trimmed leaves out only the passages that a later message repeats.
	trimmed
	// outlined keeps the ends, the errors, the main lines and the names that are nowhere else.
	outlined
	// minimal keeps a few lines' worth of the outline.
	minimal
)

// depths are those of a message's text and of its calls' arguments.
type depths struct{ text, arguments depth }

func (d depths) keepsMedia() bool { return d.text == trimmed }

// byQuiet returns how far a message is shortened while no limit is near.
func byQuiet(e *entry) depths {
	after := func(quiet int) depth {
		if e.quiet >= quiet {
			return outlined
		}
		return trimmed
	}
	isUsers := kindOf(e.Original) == asked
	switch {
	case isUsers && e.Attached > 0 && e.quiet >= quietReply:
		return depths{text: captioned}
	case isUsers:
		return depths{}
	case e.Original.Role == events.RoleTool:
		return depths{text: after(quietResult)}
	case len(e.Original.ToolCalls) > 0:
		return depths{text: after(quietRemark), arguments: after(quietArguments)}
	}
	return depths{text: after(quietReply)}
}

// argumentNote leads a shortened value. A model takes its earlier calls as examples, so it
// must be plain that it did not write the call this way.
const argumentNote = "[Shortened in this history only. The call was sent in full.]\n"

// stub returns what is left of an entry. The plan's names must be without the entry's own.
func (p *plan) stub(e *entry, d depths) *Stub {
	c := cutter{plan: p, entry: e, told: map[string]bool{}}
	var arguments []json.RawMessage
	isShortened := false
	for _, call := range e.Original.ToolCalls {
		values := object(call.Arguments)
		c.twins = twinsOf(appendValues(nil, values, 0))
		short := shortenValues(values, 0, func(value string) string {
			short := argumentNote + c.cut(value, d.arguments, written)
			if !isClearlyLess(len(short), len(value)) {
				short = value
			}
			isShortened = isShortened || short != value
			c.tell(short)
			return short
		})
		arguments = append(arguments, json.RawMessage(short))
	}
	if !isShortened {
		arguments = nil
	}
	text := c.cut(e.Original.Text, d.text, kindOf(e.Original))
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return &Stub{Text: text + note(e, d.text, text) + "(Archived " + e.ArchiveID + ")", Arguments: arguments}
}

// note says what has become of a message's text.
func note(e *entry, d depth, text string) string {
	note := ""
	switch {
	case !strings.Contains(text, gapStart):
	case d == trimmed:
		note = "[Passages that came again later are left out] "
	default:
		note = "[Outline only] "
	}
	// An earlier stub has no media left, so its note is all that tells of them.
	if e.Attached > 0 || e.Stub != nil && strings.Contains(e.Stub.Text, mediaNote) {
		note += mediaNote
	}
	return note
}

const mediaNote = "[Attachments are left out] "

// texts returns the text and the values of the calls of a message, or of its stub if it has one.
func texts(m events.Message, stub *Stub) []string {
	all := []string{m.Text}
	if stub != nil {
		all[0] = stub.Text
	}
	for i := range m.ToolCalls {
		all = appendValues(all, object(argumentsOf(m, stub, i)), 0)
	}
	return all
}

func argumentsOf(m events.Message, stub *Stub, call int) json.RawMessage {
	if stub != nil && call < len(stub.Arguments) {
		return stub.Arguments[call]
	}
	return m.ToolCalls[call].Arguments
}

// frameTokens is about what a provider adds around a message or a call.
const frameTokens = 4

func bytesOf(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text)
	}
	return bytes
}

func tokensOf(m events.Message, stub *Stub) int {
	tokens := frameTokens + tokenizer.Count(stub.Text)
	for i := range m.ToolCalls {
		tokens += frameTokens + tokenizer.Count(string(argumentsOf(m, stub, i)))
	}
	return tokens
}
