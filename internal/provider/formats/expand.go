package formats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// MaxIDBytes is the limit of a message's id, and of a record's.
const MaxIDBytes = 128

// Expand derives the role, the text and the tool traffic of a message that has
// Format and Raw. Any other message comes back as it is.
//
// A message that holds several tool results, or results and text, becomes one
// piece for each. Every piece has its own Raw and expands to itself. The error
// is an [*events.Error].
func Expand(m events.Message) ([]events.Message, error) {
	if m.Format == "" && !rawjson.Has(gjson.ParseBytes(m.Raw)) {
		return []events.Message{m}, nil
	}
	if err := (events.Command{Message: m}).Validate(); err != nil {
		return nil, err
	}
	pieces, err := Named(m.Format).Derive(gjson.Parse(LowerRole(string(m.Raw))))
	if err != nil {
		return nil, provider.Within(m.Format+" message", err)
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
			return nil, provider.Within(m.Format+" message", err)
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

// LowerRole returns a message's JSON with its role in lower case.
func LowerRole(object string) string {
	return rawjson.SetText(object, "role", strings.ToLower(strings.TrimSpace(gjson.Get(object, "role").Str)))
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
	return provider.SafeID(fmt.Sprintf("%s_part%d", id, i+1), MaxIDBytes)
}

// checkDerived holds a piece to the rules of a message without Raw, except
// that its text may be empty.
func checkDerived(p events.Message) error {
	p.Format, p.Raw, p.Text = "", nil, cmp.Or(p.Text, " ")
	return events.Command{Message: p}.Validate()
}
