package provider

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A Turn is one Anthropic message or Gemini content in the making.
type Turn struct {
	// Role is [events.RoleUser] or [events.RoleAssistant].
	Role string
	// Parts are the JSON of its blocks or parts.
	Parts []string
	// Own says that the provider's message is its source, and not Echo's text.
	Own bool
	// Results says that it starts with a tool's result.
	Results bool
	// Bare says that its one part came as a string, and goes back as one.
	Bare bool
	// Stamp is the [StampField] of its Raw.
	Stamp string
}

// NewTurn returns a turn for m, without parts.
func NewTurn(m events.ContextMessage) Turn {
	if m.Role == events.RoleAssistant {
		return Turn{Role: events.RoleAssistant}
	}
	return Turn{Role: events.RoleUser, Results: m.Role == events.RoleTool}
}

// Join appends the parts of next.
func (t *Turn) Join(next Turn) {
	t.Parts = append(t.Parts, next.Parts...)
	t.Bare = false
}

// Completes reports whether t, made from m, must be part of the turn before it:
// all results of one turn's calls come in one turn, and the pieces of a message
// are one again.
func (t Turn) Completes(before Turn, m events.ContextMessage) bool {
	if t.Results {
		return before.Results
	}
	return m.Continues && t.Own && before.Results && before.Own
}

// WithOpener returns the turns with the user's first. Part is [Opener] as one part.
func WithOpener(turns []Turn, part string) []Turn {
	if len(turns) == 0 || turns[0].Role == events.RoleUser {
		return turns
	}
	return slices.Insert(turns, 0, Turn{Role: events.RoleUser, Parts: []string{part}})
}

// JoinContents returns one content for several, each of which is a string or a
// list of parts. It is a string if they hold nothing but plain text, since some
// templates take nothing else. TextType is the type of a part of text.
func JoinContents(contents []gjson.Result, textType string) string {
	var texts, parts []string
	onlyText := true
	for _, content := range contents {
		for _, part := range content.Array() { // a string is its own only element
			if part.Type == gjson.String {
				texts = append(texts, part.Str)
				parts = append(parts, `{"type":"`+textType+`","text":`+part.Raw+"}")
				continue
			}
			onlyText = onlyText && part.Get("type").Str == textType && len(part.Map()) == 2
			texts = append(texts, part.Get("text").Str)
			parts = append(parts, part.Raw)
		}
	}
	if onlyText {
		return rawjson.Quote(strings.Join(slices.DeleteFunc(texts, Blank), "\n\n"))
	}
	return rawjson.List(parts)
}
