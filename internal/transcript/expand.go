package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
)

const maxIDBytes = 128

// Expand derives the role, the text and the tool traffic of a message that has
// Format and Raw. Any other message comes back as it is.
//
// A message that holds several tool results, or results and text, becomes one
// piece for each. Every piece has its own Raw and expands to itself. The error
// is an [*events.Error].
func Expand(m events.Message) ([]events.Message, error) {
	if m.Format == "" && !has(gjson.ParseBytes(m.Raw)) {
		return []events.Message{m}, nil
	}
	if err := (events.Command{Message: m}).Validate(); err != nil {
		return nil, err
	}
	pieces, err := derive(m.Format, lowerRole(string(m.Raw)))
	if err != nil {
		return nil, within(m.Format+" message", err)
	}
	for i := range pieces {
		p := &pieces[i]
		if len(pieces) == 1 {
			keepGiven(p, m)
		}
		p.ID, p.Author = pieceID(m.ID, i), cmp.Or(m.Author, p.Author)
		p.Time, p.Pinned, p.Metadata = m.Time, m.Pinned, m.Metadata
		p.Format, p.Continues = m.Format, m.Continues || i > 0
		if err := checkDerived(*p); err != nil {
			return nil, within(m.Format+" message", err)
		}
	}
	last := &pieces[len(pieces)-1]
	last.Reply, last.ToolContext = m.Reply, m.ToolContext
	return pieces, nil
}

// Bare returns m without the text and the arguments that Expand derives from its Raw.
// With them, a message that Echo took once may be too large to send again.
func Bare(m events.Message) events.Message {
	if m.Format == "" {
		return m
	}
	m.Text, m.ToolCalls = "", slices.Clone(m.ToolCalls)
	for i := range m.ToolCalls {
		m.ToolCalls[i].Arguments = nil
	}
	return m
}

func derive(format, raw string) ([]events.Message, error) {
	switch v := gjson.Parse(raw); format {
	case events.FormatOpenAI:
		m, err := deriveOpenAI(v)
		return []events.Message{m}, err
	case events.FormatAnthropic:
		return deriveAnthropic(v)
	default:
		return deriveGemini(v)
	}
}

func lowerRole(object string) string {
	return setText(object, "role", strings.ToLower(strings.TrimSpace(gjson.Get(object, "role").Str)))
}

// keepGiven keeps what the sender knows and Raw cannot say: that a Gemini
// content is the system instruction, and the ids of calls that came without.
func keepGiven(p *events.Message, given events.Message) {
	if given.Format == events.FormatGemini && given.Role == events.RoleSystem && p.Role == events.RoleUser {
		p.Role = events.RoleSystem
	}
	if p.Role == events.RoleTool {
		p.ToolCallID, p.Name = cmp.Or(p.ToolCallID, given.ToolCallID), cmp.Or(p.Name, given.Name)
		p.IsError = p.IsError || given.IsError
	}
	if len(given.ToolCalls) == len(p.ToolCalls) {
		for i := range p.ToolCalls {
			p.ToolCalls[i].ID = cmp.Or(p.ToolCalls[i].ID, given.ToolCalls[i].ID)
		}
	}
}

func pieceID(id string, i int) string {
	if id == "" || i == 0 {
		return id
	}
	return safeID(fmt.Sprintf("%s_part%d", id, i+1), maxIDBytes)
}

// checkDerived holds a piece to the rules of a message without Raw, except
// that its text may be empty.
func checkDerived(p events.Message) error {
	p.Format, p.Raw, p.Text = "", nil, cmp.Or(p.Text, " ")
	return events.Command{Message: p}.Validate()
}

// A part is one block of an Anthropic message or one part of a Gemini content.
type part struct {
	raw  string
	text string
	call *events.ToolCall
	// result is the tool message that the part stands for, if it is a result.
	result *events.Message
}

// split makes a piece of each result and of each run of other parts. The parts
// are those under key in message.
func split(message gjson.Result, key, role string, parts []part) ([]events.Message, error) {
	var groups [][]part
	for i, p := range parts {
		switch {
		case p.result != nil && role != events.RoleUser:
			return nil, invalid("%s[%d]: a tool's result belongs in a user message", key, i)
		case p.call != nil && role != events.RoleAssistant:
			return nil, invalid("%s[%d]: only the model can call a tool", key, i)
		case i == 0 || p.result != nil || parts[i-1].result != nil:
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], p)
	}
	if len(groups) > events.MaxBatch {
		return nil, events.Errorf(events.CodeLimit, "it makes %d messages; the limit is %d", len(groups), events.MaxBatch)
	}
	if len(groups) <= 1 {
		whole, _ := gather(role, parts)
		whole.Raw = json.RawMessage(message.Raw)
		return []events.Message{whole}, nil
	}
	// The first piece alone keeps the message's other fields.
	frame, bare := message.Raw, `{"role":`+quote(cmp.Or(message.Get("role").Str, events.RoleUser))+"}"
	pieces := make([]events.Message, len(groups))
	for i, group := range groups {
		piece, raws := gather(role, group)
		piece.Raw = json.RawMessage(set(frame, key, list(raws)))
		pieces[i], frame = piece, bare
	}
	return pieces, nil
}

func gather(role string, parts []part) (m events.Message, raws []string) {
	m.Role = role
	var texts []string
	for _, p := range parts {
		if p.result != nil {
			return *p.result, []string{p.raw}
		}
		if p.call != nil {
			m.ToolCalls = append(m.ToolCalls, *p.call)
		}
		texts, raws = append(texts, p.text), append(raws, p.raw)
	}
	m.Text = joinTexts(texts)
	return m, raws
}
